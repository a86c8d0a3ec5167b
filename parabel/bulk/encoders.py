"""Answers as lines of JSON, or of a table."""

import functools
import itertools
import re
from collections.abc import Callable, Sequence

import msgspec

from service.answers import Answer
from service.http.messages import make_reply
from service.http.options import DEFAULT_NAME

# From the number of the first row, and each row's id and answer.
Encoder = Callable[[int, Sequence[str | None], list[Answer]], bytes]

# What a spreadsheet would run. A number with a sign is only a number.
_FORMULA = re.compile(r"[\t\r\n]|\s*[-+=@＝＋－＠](?<![-+](?=\d))|\s*[-+](?!\d+(?:\.\d+)?\Z)")
_NEEDS_QUOTES = {",": re.compile(r'[",;\t\r\n]|\A |\ \Z'), "\t": re.compile(r'["\t\r\n]|\A | \Z')}
_N_REMEMBERED = 2**15


def json_encoder(model_id: str) -> Encoder:
    """A line for each row, in the form of the HTTP reply."""
    encode_lines = msgspec.json.Encoder().encode_lines
    reply = functools.partial(make_reply, DEFAULT_NAME, model_id)
    return lambda _, ids, answers: encode_lines(map(reply, answers, ids))


def table_columns(has_names: bool, explain: bool) -> list[str]:
    details = ["name"] * has_names + ["because", "unknown_words"] * explain
    return ["row", "id", "rank", "label", "score", "reason", *details]


def table_encoder(columns: list[str], separator: str, for_spreadsheets: bool) -> Encoder:
    """A line for each prediction, and one for each row that has none.

    The csv module would take a third as long as the search.
    """
    s, needs_quotes = separator, _NEEDS_QUOTES[separator].search
    encode_scores = msgspec.json.Encoder().encode  # several times as fast as `repr`

    def cell(text: str | None) -> str:
        if not text:
            return ""
        if for_spreadsheets and _FORMULA.match(text):
            text = f"'{text}"
        return '"' + text.replace('"', '""') + '"' if needs_quotes(text) else text

    label_cell = functools.lru_cache(_N_REMEMBERED)(cell)

    def details(answer: Answer) -> list[str]:
        blank = [None] * max(len(answer.labels), 1)
        cells: list[Sequence[str | None]] = [answer.names or blank] * ("name" in columns)
        if "because" in columns:
            cells.append([", ".join(words) for words in answer.because or []] or blank)
            cells.append([", ".join(answer.unknown_words or [])] * len(blank))
        return [s + s.join(map(label_cell, line)) for line in zip(*cells, strict=True)]

    def encode(first_row: int, ids: Sequence[str | None], answers: list[Answer]) -> bytes:
        lines = []
        for row, id, answer in zip(itertools.count(first_row), ids, answers, strict=False):
            start = f"{row}{s}{cell(id)}{s}"
            ends = iter(details(answer)) if columns[-1] != "reason" else itertools.repeat("")
            if answer.reason:
                lines.append(f"{start}{s}{s}{s}{answer.reason}{next(ends)}\n")
                continue
            scores = encode_scores(answer.scores).decode()[1:-1].split(",")
            fields = zip(itertools.count(1), map(label_cell, answer.labels), scores, ends)
            lines += [
                f"{start}{n}{s}{label}{s}{score}{s}{end}\n" for n, label, score, end in fields
            ]
        return "".join(lines).encode()

    return encode
