"""What a line of the prediction log holds, and how it is encoded."""

from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct

from service.engine.answers import Answer
from service.http.messages import Outcome, PredictRequest, predictions_of
from service.http.routes.route import REQUEST_ID, Call, Exchange

_LINE_BYTES, _PREDICTION_BYTES = 500, 250  # in memory, roughly
# JSON allows these raw, but Python's `splitlines` and some editors end a line at them.
_LINE_ENDS = {end.encode(): b"\\u%04x" % ord(end) for end in "\x85\u2028\u2029"}

_encode = msgspec.json.Encoder().encode


class Line(Struct, gc=False):
    time: datetime
    request_id: str | None
    id: str | None
    key: str | None
    model: str
    model_id: str
    catalogue_id: str | None
    text: str | None
    predictions: Any  # an `Answer`, until it is encoded


def lines_of(call: Call, outcomes: list[Outcome], exchange: Exchange) -> list[Line]:
    """A row that got an error has no line."""
    now, given, lines = datetime.now(UTC), exchange.headers.get(REQUEST_ID), []
    request_id = None if given is None else given.strip().decode(errors="replace")
    name, model_id, catalogue_id = exchange.answered_by
    for i, answer in enumerate(outcomes):
        if isinstance(answer, Answer) and isinstance(row := call.requests[i], PredictRequest):
            key = call.key if row.key is None else row.key
            by = exchange.model_ids[i] if exchange.model_ids else model_id
            lines.append(
                Line(now, request_id, row.id, key, name, by, catalogue_id, row.text, answer)
            )
    return lines


def estimate_bytes(line: Line) -> int:
    texts = line.request_id, line.id, line.key, line.text
    n_predictions = len(line.predictions.labels)
    return _LINE_BYTES + _PREDICTION_BYTES * n_predictions + sum(map(len, filter(None, texts)))


def encode_line(line: Line) -> bytes:
    line.predictions = predictions_of(line.predictions)
    try:
        return _encode(line)
    except UnicodeError:  # half of a surrogate pair
        line.text = (line.text or "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return _encode(line)


def join_lines(lines: list[bytes]) -> bytes:
    data = b"\n".join([*lines, b""])
    if not data.isascii():
        for raw, escaped in _LINE_ENDS.items():
            data = data.replace(raw, escaped)
    return data
