"""Reading a column's cells as numbers, booleans, strings or lists, and telling which they are."""

import math
import re
import reprlib
from collections.abc import Callable
from typing import Any, get_args

import numpy as np

from model_store.catalogue.values import (
    NEGATIVE_KEYWORDS,
    ColumnType,
    Value,
    encode_value,
    fold_column,
)
from model_store.errors import DataError, OptionError
from model_store.inputs.strings import pack_strings, unique_strings
from trainer.catalogue.keywords import split_keywords
from trainer.catalogue.sheet import ABSENT, Sheet
from trainer.catalogue.table import EMPTY, UNCHANGED, Column
from trainer.readers.row_labels import is_written_list, spell_label, split_cell
from trainer.readers.weights import DecimalMark, plain_number

_TRUE = "true", "yes", "wahr", "vrai", "verdadero", "vero", "waar"  # as spreadsheets write them
_FALSE = "false", "no", "falsch", "faux", "falso", "onwaar"
_BOOLEANS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
_MORE_BOOLEANS = {"1": True, "y": True, "t": True, "0": False, "n": False, "f": False}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
# Leading zeros, or more digits than a float keeps: a postcode or an id.
_CODE = re.compile(r"0\d+|\d{16,}", re.ASCII)
_MARKS: tuple[DecimalMark, ...] = get_args(DecimalMark)
_BAR = "|"


def parse_types(given: str | None) -> dict[str, ColumnType]:
    """By each column's folded name."""
    types: dict[str, Any] = {}
    for item in filter(str.strip, (given or "").split(",")):
        name, _, kind = item.rpartition("=")
        if not name.strip() or fold_column(kind) not in get_args(ColumnType):
            kinds = ", ".join(get_args(ColumnType))
            raise OptionError(
                f"--types: {item.strip()!r} is not COLUMN=TYPE; the types are {kinds}"
            )
        types[fold_column(name)] = fold_column(kind)
    return types


class ColumnReader:
    """Each distinct cell is read once."""

    def __init__(self, sheet: Sheet, name: str) -> None:
        self._sheet, self._name, cells = sheet, name, sheet.columns[name]
        self._codes, self._is_keywords = cells.codes, fold_column(name) == NEGATIVE_KEYWORDS
        stripped = (cell.strip() if type(cell) is str else cell for cell in cells.distinct)
        self._cells = {i: c for i, c in enumerate(stripped) if c not in (ABSENT, None, "", ())}

    def read(self, kind: ColumnType | None, is_named: bool) -> Column:
        """`is_named` says that `--types` gave the kind, and not an earlier catalogue."""
        if self._is_keywords and kind not in (None, "list"):
            raise OptionError(f"--types: {self._name} is always a list")
        cure = "mend the cell" if kind else f"mend it, or give --types {self._name}=string"
        kind = kind or self._infer()
        read = self._reader(kind, is_named)
        values, codes = list[bytes](), np.full(self._codes.max(initial=0) + 1, EMPTY)
        for i, cell in self._cells.items():
            try:
                value = read(cell)
            except DataError as error:
                raise self._error(i, f"{self._name}: {error}") from None
            if value is None:
                problem = f"{self._name} is a {kind} column, and {reprlib.repr(cell)} is no {kind}"
                raise self._error(i, f"{problem}; {cure}")
            if value != []:
                codes[i] = len(values)
                values.append(encode_value(value))
        distinct, places = unique_strings(pack_strings(values))
        codes[codes >= 0], codes[0] = places, UNCHANGED
        return Column(kind, codes[self._codes], distinct)

    def _infer(self) -> ColumnType:
        """What most of the rows hold, so that a stray cell is an error, and changes no type."""
        cells, counts = self._cells, np.bincount(self._codes)
        texts = [cell for cell in cells.values() if type(cell) is str]
        has_lists = any(type(cell) is tuple for cell in cells.values())
        if self._is_keywords or has_lists or any(_BAR in t or is_written_list(t) for t in texts):
            return "list"

        def are_most(holds: Callable[[Any], bool]) -> bool:
            return bool(
                2 * counts[[i for i in cells if holds(cells[i])]].sum() > counts[[*cells]].sum()
            )

        if are_most(lambda cell: type(cell) is bool or str(cell).casefold() in _BOOLEANS):
            return "boolean"
        is_text = self._sheet.separator is not None
        whole = (str(cell) for cell in cells.values() if type(cell) is int)
        if any(map(_CODE.fullmatch, [*texts, *whole] if is_text else whole)):
            return "string"
        if is_text:
            return (
                "number" if are_most(lambda c: any(_is_number(c, m) for m in _MARKS)) else "string"
            )
        return "number" if are_most(lambda cell: type(cell) in (int, float)) else "string"

    def _reader(self, kind: ColumnType, is_named: bool) -> Callable[[Any], Value | None]:
        if kind == "number":
            mark = self._decimal_mark()
            return lambda cell: _read_number(cell, mark)
        if kind == "string":
            return _read_string if is_named else self._read_lone_string
        return _read_boolean if kind == "boolean" else self._read_list

    def _decimal_mark(self) -> DecimalMark:
        """The whole column decides. `1,250` alone could be either, and a bid is never guessed."""
        texts = {i: c for i, c in self._cells.items() if type(c) is str and not c.isdecimal()}
        fits = {mark: sum(_is_number(cell, mark) for cell in texts.values()) for mark in _MARKS}
        if fits["."] != fits[","]:
            return max(_MARKS, key=fits.__getitem__)
        for i, cell in texts.items():
            one, other = (_read_number(cell, mark) for mark in _MARKS)
            is_doubtful = "," in cell or self._sheet.separator == ";"
            if one is not None and other is not None and one != other and is_doubtful:
                problem = (
                    f"{self._name}: {cell!r} could be {min(one, other):g} or {max(one, other):g}"
                )
                raise self._error(
                    i, f"{problem}; write it with another number of decimals, or none"
                )
        return "."

    def _read_lone_string(self, cell: Any) -> str | None:
        if type(cell) is str and (_BAR in cell or is_written_list(cell)):
            raise DataError(
                f"{reprlib.repr(cell)} looks like a list, in a string column; --set with --types "
                f"{self._name}=list makes it one, and --types {self._name}=string keeps it whole"
            )
        return _read_string(cell)

    def _read_list(self, cell: Any) -> list[str] | None:
        if type(cell) is str and self._is_keywords:
            return split_keywords(cell)
        if type(cell) is str and _BAR not in cell and "," in cell and not is_written_list(cell):
            note = f"items of {self._name} that hold a comma are kept whole; only | separates them"
            self._sheet.report.note(self._sheet.title, note)
        items = (
            cell if type(cell) is tuple else split_cell(cell, _BAR) if type(cell) is str else [cell]
        )
        strings = [_read_string(item) for item in items if item is not None]
        if None in strings:
            return None
        kept = list(dict.fromkeys(filter(None, strings)))
        return [e for item in kept for e in split_keywords(item)] if self._is_keywords else kept

    def _error(self, code: int, problem: str) -> DataError:
        return self._sheet.error(int(np.argmax(self._codes == code)), problem)


def _is_number(cell: str, mark: DecimalMark) -> bool:
    return _NUMBER.fullmatch(plain_number(cell, mark)) is not None


def _read_number(cell: Any, mark: DecimalMark) -> float | None:
    if type(cell) is str:
        cell = float(plain_number(cell, mark)) if _is_number(cell, mark) else None
    is_finite = type(cell) in (int, float) and abs(cell) < 1e308 and math.isfinite(cell)
    return float(cell) if is_finite else None


def _read_boolean(cell: Any) -> bool | None:
    word = str(cell).casefold().removesuffix(".0")
    return _BOOLEANS.get(word, _MORE_BOOLEANS.get(word))


def _read_string(cell: Any) -> str | None:
    if type(cell) is str:
        return cell.strip().encode(errors="replace").decode()
    if type(cell) in (int, float):
        return spell_label(cell) if abs(cell) < 2**53 and cell % 1 == 0 else str(cell)
    return str(cell).lower() if type(cell) is bool else None
