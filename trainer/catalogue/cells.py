"""Reading a column's cells as values of one type, and saying where that is in doubt."""

import re
import reprlib
from collections.abc import Callable
from typing import Any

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
from trainer.catalogue.inference import BAR, infer_type, looks_like_list
from trainer.catalogue.keywords import split_keywords
from trainer.catalogue.scalars import (
    is_number,
    read_boolean,
    read_number,
    read_string,
    split_amount,
)
from trainer.catalogue.sheet import ABSENT, Odd, Sheet
from trainer.catalogue.table import EMPTY, UNCHANGED, Column
from trainer.readers.row_labels import split_cell
from trainer.readers.weights import DECIMAL_MARKS, DecimalMark

_OTHER_SEPARATOR = re.compile(r"\s*[,;]\s*")
_PLAIN_ITEM = re.compile(r"[^\W\d][\w -]*")  # and not part of a number such as 25,000
_FEW_CELLS = 10  # one distinct cell in so many may look like a date by chance
_OTHER_DATE = re.compile(
    r"(\d\d?[./-]\d\d?[./-](\d\d){1,2}|20\d\d[./]\d\d?[./]\d\d?)( \d\d?:.*)?"
    r"|(\d\d? )?\w{3,9}\.? (\d\d?, )?20\d\d"
)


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
        is_inferred, has_types = kind is None, self._sheet.separator is None
        kind = "list" if self._is_keywords else kind
        if kind in (None, "number"):
            kind = self._drop_currency(kind)
        kind = kind or infer_type(self._cells, np.bincount(self._codes), has_types)
        if kind == "list" and is_named and not self._is_keywords:
            self._split_without_bars()
        read = self._reader(kind, is_named)
        values, codes = list[bytes](), np.full(self._codes.max(initial=0) + 1, EMPTY)
        for i, cell in self._cells.items():
            try:
                value = read(cell)
            except DataError as error:
                raise self._error(i, str(error)) from None
            if value is None:
                raise self._error(i, self._describe_misfit(cell, kind, is_inferred))
            if value != []:
                codes[i] = len(values)
                values.append(encode_value(value))
        if not self._is_keywords and (kind == "list" or (kind == "string" and not is_named)):
            self._note_doubtful_texts(kind)
        distinct, places = unique_strings(pack_strings(values))
        codes[codes >= 0], codes[0] = places, UNCHANGED
        return Column(kind, codes[self._codes], distinct)

    def _drop_currency(self, kind: ColumnType | None) -> ColumnType | None:
        """A column of amounts in one currency, as a spreadsheet saves them, is of numbers."""
        amounts = {i: parts for i, cell in self._cells.items() if (parts := split_amount(cell))}
        if not amounts or (kind is None and 2 * len(amounts) <= len(self._cells)):
            return kind
        sign = next(iter(amounts.values()))[0]
        for i, (own, number) in amounts.items():
            if own != sign:
                cure = f"use one currency, or give --types {self._name}=string"
                raise self._error(i, f"{self._cells[i]!r} is beside amounts in {sign}; {cure}")
            self._cells[i] = number
        return "number"

    def _split_without_bars(self) -> None:
        """A column that is said to be of lists, and has no bar, has commas or semicolons."""
        if not any(map(looks_like_list, self._cells.values())):
            for i, cell in self._cells.items():
                self._cells[i] = tuple(re.split("[,;]", cell)) if type(cell) is str else cell

    def _reader(self, kind: ColumnType, is_named: bool) -> Callable[[Any], Value | None]:
        if kind == "number":
            mark = self._decimal_mark()
            return lambda cell: read_number(cell, mark)
        if kind == "string":
            return read_string if is_named else self._read_lone_string
        return read_boolean if kind == "boolean" else self._read_list

    def _describe_misfit(self, cell: Any, kind: ColumnType, is_inferred: bool) -> str:
        if isinstance(cell, Odd) or (kind == "list" and type(cell) is tuple):
            return "a cell must be a number, a boolean, a string or a list of strings"
        cure = "write a plain number, with no unit" if kind == "number" else "correct the cell"
        cure += f", leave it empty, or give --types {self._name}=string" * is_inferred
        return f"this is a {kind} column, and {reprlib.repr(cell)} is no {kind}; {cure}"

    def _decimal_mark(self) -> DecimalMark:
        """The whole column decides. `1,250` alone could be either, and a bid is never guessed."""
        texts = {i: c for i, c in self._cells.items() if type(c) is str and not c.isdecimal()}
        fits = {
            mark: sum(is_number(cell, mark) for cell in texts.values()) for mark in DECIMAL_MARKS
        }
        mark = max(DECIMAL_MARKS, key=fits.__getitem__)
        for i, cell in texts.items():
            own, other = (read_number(cell, m) for m in sorted(DECIMAL_MARKS, key=mark.__ne__))
            if own is None or other is None or own == other:
                continue
            if fits["."] == fits[","] and (own > other or self._sheet.separator == ";"):
                both = f"{min(own, other):g} or {max(own, other):g}"
                raise self._error(i, f"{cell!r} could be {both}; give it more decimals, or none")
            if own > other:
                self._note(i, f"{cell!r} is read as {own:g}, to fit the column's other cells")
                break
        return mark

    def _read_lone_string(self, cell: Any) -> str | None:
        if looks_like_list(cell):
            raise DataError(
                f"{reprlib.repr(cell)} looks like a list, in a string column; --set with --types "
                f"{self._name}=list makes it one, and --types {self._name}=string keeps it whole"
            )
        return read_string(cell)

    def _read_list(self, cell: Any) -> list[str] | None:
        if type(cell) is str and self._is_keywords:
            return split_keywords(cell)
        items = (
            cell if type(cell) is tuple else split_cell(cell, BAR) if type(cell) is str else [cell]
        )
        strings = [read_string(item) for item in items if item is not None]
        if None in strings:
            return None
        kept = list(dict.fromkeys(filter(None, strings)))
        return [e for item in kept for e in split_keywords(item)] if self._is_keywords else kept

    def _note_doubtful_texts(self, kind: ColumnType) -> None:
        """Those that `where` would not match as their writer expects."""
        texts = {i: c for i, c in self._cells.items() if type(c) is str and not looks_like_list(c)}
        whole = set(texts.values())
        for i, cell in texts.items():
            parts = _OTHER_SEPARATOR.split(cell)
            are_values = not whole.isdisjoint(parts) and all(map(_PLAIN_ITEM.fullmatch, parts))
            if len(parts) > 1 and (kind == "list" or are_values):
                cure = f"write | between the items, or give --types {self._name}=list"
                self._note(i, f"{reprlib.repr(cell)} is kept whole; to make it a list, {cure}")
                break
        dates = [i for i, cell in texts.items() if _OTHER_DATE.fullmatch(cell)]
        if len(dates) > len(texts) / _FEW_CELLS:
            self._note(dates[0], f"{texts[dates[0]]!r} is compared as text; write it as 2030-12-31")

    def _note(self, code: int, note: str) -> None:
        place = f"{self._sheet.title}, {self._sheet.place(self._first_row(code))}"
        self._sheet.report.note(place, f"{self._name}: {note}")

    def _error(self, code: int, problem: str) -> DataError:
        return self._sheet.error(self._first_row(code), f"{self._name}: {problem}")

    def _first_row(self, code: int) -> int:
        return int(np.argmax(self._codes == code))
