"""Predictions as lines of JSON, or of a table."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from model_store.catalogue.live_model import catalogue_of
from model_store.kernels.arrays import Longs, Mask, offsets_of
from model_store.model.model_file import ModelFile
from parabel.bulk.fields import spell_field
from parabel.bulk.lines import Column, escaped, join_lines, spell_numbers, texts, where
from parabel.bulk.results import Results
from service.engine.answers import Answer
from service.engine.options import SearchOptions
from service.http.options import DEFAULT_NAME

# It takes the number of the first row, each row's id, and what was found.
Encoder = Callable[[int, Sequence[str | None], Results], bytes]

_TYPES = {"number": "DOUBLE", "boolean": "BOOLEAN"}
_FORMULA = re.compile(r"[\t\r\n]|\s*[-+=@＝＋－＠]")
_SIGNED_NUMBER = re.compile(r"[-+]\d+(\.\d+)?", re.ASCII)
# Where decimals have commas, a spreadsheet splits a CSV's lines at semicolons.
_NEEDS_QUOTES = {",": re.compile(r'[",;\t\r\n]|\A | \Z'), "\t": re.compile(r'["\t\r\n]|\A | \Z')}


class _Entries(NamedTuple):
    """One for each prediction, and one for each row that has none."""

    rows: Longs
    ranks: Longs  # from 0
    predictions: Longs  # -1 where there is none
    is_found: Mask


def json_encoder(model_id: str, catalogue_id: str | None) -> Encoder:
    """A line for each row, in the form of the HTTP reply."""
    opening = f'{{"model":"{DEFAULT_NAME}","model_id":"{model_id}","predictions":['
    ending = _field("catalogue_id", catalogue_id)

    def encode(_: int, ids: Sequence[str | None], results: Results) -> bytes:
        rows, ranks, predictions, is_found = _entries(results)
        columns = [
            texts([opening, ","], np.minimum(ranks, 1)),
            where(is_found, '{"label":"'),
            escaped(results.labels, predictions, _in_json_string),
            where(is_found, '","score":'),
            Column(spell_numbers(results.scores), predictions),
        ]
        if results.names is not None:
            is_named = np.append(np.diff(results.names.offsets) > 0, False)[predictions]
            name = escaped(results.names, predictions, _in_json_string)
            columns += [where(is_named, ',"name":"'), name, where(is_named, '"')]
        explained = [""] * len(ids)
        if (answers := results.explained) is not None:
            pieces = (
                _field("because", words) + _field("found_by", by)
                for words, by in _explanations(answers)
            )
            columns.append(texts(pieces, predictions))
            explained = [
                _field("unknown_words", answer.unknown_words) + _field("read_as", answer.read_as)
                for answer in answers
            ]
        if results.fields is not None:
            pieces = (_field("fields", fields) for fields in results.fields)
            columns.append(texts(pieces, _fields_at(results, predictions)))
        closings = (
            f"]{_field('reason', reason)}{_field('id', id)}{rest}{ending}}}\n"
            for reason, id, rest in zip(results.reasons, ids, explained, strict=True)
        )
        is_last = np.diff(rows, append=-1) != 0
        return join_lines(
            [*columns, where(is_found, "}"), texts(closings, np.where(is_last, rows, -1))]
        )

    return encode


def table_columns(model: ModelFile, options: SearchOptions) -> dict[str, str]:
    """Each column's name and Parquet type. A field takes a prefix if its name is taken."""
    details = ["name"] * model.labels.has_names
    details += ["because", "unknown_words", "found_by", "read_as"] * options.explain
    names = ["row", "id", "rank", "label", "score", "reason", *details]
    columns = dict.fromkeys(names, "VARCHAR") | {
        "row": "BIGINT",
        "rank": "INTEGER",
        "score": "DOUBLE",
    }
    if catalogue := catalogue_of(model):
        for field in dict.fromkeys(options.fields or ()):
            name, column = field, catalogue.column(field)
            while name.casefold() in map(str.casefold, columns):
                name = f"fields.{name}"
            columns[name] = _TYPES.get("" if column is None else catalogue.types[column], "VARCHAR")
    return columns


def table_cell(separator: str, for_spreadsheets: bool) -> Callable[[str], str]:
    needs_quotes = _NEEDS_QUOTES[separator].search

    def cell(text: str) -> str:
        if for_spreadsheets and _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text):
            text = f"'{text}"
        return '"' + text.replace('"', '""') + '"' if needs_quotes(text) else text

    return cell


def table_encoder(separator: str, n_fields: int, for_spreadsheets: bool) -> Encoder:
    """A line for each prediction, and one for each row that has none, with the `table_columns`."""
    s, cell = separator, table_cell(separator, for_spreadsheets)

    def encode(first_row: int, ids: Sequence[str | None], results: Results) -> bytes:
        rows, ranks, predictions, is_found = _entries(results)
        numbered = zip(itertools.count(first_row), ids, strict=False)
        between = where(rows >= 0, s)
        columns = [
            texts((f"{row}{s}{cell(id or '')}{s}" for row, id in numbered), rows),
            Column(spell_numbers(np.arange(ranks.max() + 1) + 1), np.where(is_found, ranks, -1)),
            between,
            escaped(results.labels, predictions, cell),
            between,
            Column(spell_numbers(results.scores), predictions),
            texts((f"{s}{reason or ''}" for reason in results.reasons), rows),
        ]
        if results.names is not None:
            columns += [between, escaped(results.names, predictions, cell)]
        if (answers := results.explained) is not None:
            mended = (map(" → ".join, (answer.read_as or {}).items()) for answer in answers)
            for lists, which in (
                ((words for words, _ in _explanations(answers)), predictions),
                ((answer.unknown_words or [] for answer in answers), rows),
                ((sources for _, sources in _explanations(answers)), predictions),
                (mended, rows),
            ):
                columns += [between, texts((cell(", ".join(one)) for one in lists), which)]
        if results.fields is not None:
            cells = (map(cell, map(spell_field, fields.values())) for fields in results.fields)
            lines = [*(s + s.join(own) for own in cells), s * n_fields]
            at = np.where(is_found, _fields_at(results, predictions), len(results.fields))
            columns.append(texts(lines, at))
        return join_lines([*columns, where(rows >= 0, "\n")])

    return encode


def _explanations(answers: Sequence[Answer]) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
    """`because` and `found_by`, for each prediction."""
    for answer in answers:
        yield from zip(answer.because or [], answer.found_by or [], strict=True)


def _fields_at(results: Results, predictions: Longs) -> Longs:
    assert results.which is not None
    return np.append(results.which, -1)[predictions]


def _entries(results: Results) -> _Entries:
    sizes = np.maximum(results.counts, 1)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    ranks, is_found = np.arange(len(rows)) - offsets_of(sizes)[rows], results.counts[rows] > 0
    predictions = np.where(is_found, offsets_of(results.counts)[rows] + ranks, -1)
    return _Entries(rows, ranks, predictions, is_found)


def _field(name: str, value: object) -> str:
    return "" if value is None else f',"{name}":{msgspec.json.encode(value).decode()}'


def _in_json_string(text: str) -> str:
    return msgspec.json.encode(text)[1:-1].decode()
