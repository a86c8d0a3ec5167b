"""Telling a column's type from its cells, or taking it from `--types`."""

import re
from collections.abc import Callable, Mapping
from typing import Any, get_args

from model_store.catalogue.values import ColumnType, fold_column
from model_store.errors import OptionError
from model_store.kernels.arrays import Longs
from trainer.catalogue.scalars import BOOLEAN_WORDS, is_number, read_boolean
from trainer.readers.row_labels import is_written_list
from trainer.readers.weights import DECIMAL_MARKS

BAR = "|"

# Leading zeros, or more digits than a float keeps: a postcode or an id.
_CODE = re.compile(r"0\d+|\d{16,}", re.ASCII)
_FRACTION = re.compile(r"-?\d*[.,]\d+", re.ASCII)
_NO_VALUE = re.compile(r"(?i)#?n/?a|null|none|nan|-|\\N")


def parse_types(given: str | None) -> dict[str, ColumnType]:
    """By each column's folded name."""
    types: dict[str, Any] = {}
    for item in filter(str.strip, (given or "").split(",")):
        name, _, kind = map(fold_column, item.rpartition("="))
        if not name or kind not in get_args(ColumnType):
            kinds = ", ".join(get_args(ColumnType))
            raise OptionError(f"--types: {item.strip()!r} is not COLUMN=TYPE; a type is {kinds}")
        types[name] = kind
    return types


def looks_like_list(cell: Any) -> bool:
    return type(cell) is tuple or (type(cell) is str and (BAR in cell or is_written_list(cell)))


def infer_type(cells: Mapping[int, Any], counts: Longs, has_types: bool) -> ColumnType:
    """What most rows hold, so that a stray cell is an error and does not change the type.

    `cells` are the distinct ones that are not empty, and `counts` says how many rows have each. If
    the format `has_types`, a whole number that it gives as a string is taken to be meant as one.
    """
    if any(map(looks_like_list, cells.values())):
        return "list"
    cells = {i: cell for i, cell in cells.items() if not _NO_VALUE.fullmatch(str(cell))}

    def are_most(holds: Callable[[Any], object]) -> bool:
        return bool(
            2 * counts[[i for i in cells if holds(cells[i])]].sum() > counts[[*cells]].sum()
        )

    has_word = any(map(_is_boolean_word, cells.values()))
    if are_most(_is_boolean_word) or (has_word and None not in map(read_boolean, cells.values())):
        return "boolean"
    if not are_most(_is_any_number):
        return "string"
    texts = [cell for cell in cells.values() if type(cell) is str]
    if any(map(_FRACTION.fullmatch, texts)):
        return "number"
    wholes = (str(cell) for cell in cells.values() if type(cell) in (str, int))
    is_quoted = has_types and not are_most(lambda cell: type(cell) is not str)
    return "string" if is_quoted or any(map(_CODE.fullmatch, wholes)) else "number"


def _is_boolean_word(cell: Any) -> bool:
    return str(cell).casefold() in BOOLEAN_WORDS


def _is_any_number(cell: Any) -> bool:
    if type(cell) is str:
        return any(is_number(cell, mark) for mark in DECIMAL_MARKS)
    return type(cell) in (int, float)
