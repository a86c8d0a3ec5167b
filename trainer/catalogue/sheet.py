"""A table of ads as it was given, before its columns have types."""

import datetime
import itertools
from array import array
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from model_store.catalogue.values import fold_column
from model_store.errors import DataError, OptionError
from model_store.inputs.rows import is_missing
from model_store.inputs.strings import Strings, join_strings, pack_strings
from model_store.kernels.arrays import Longs, Mask
from trainer.catalogue.options import CatalogueOptions
from trainer.readers.columns import describe_missing
from trainer.readers.reading import Report
from trainer.readers.row_labels import spell_label

ABSENT = object()  # a field that a line of JSON lacks. An upsert leaves it as it is.

_MOST_COLUMNS = 256
_LONGEST_TEXT = 2**16  # bytes of a label or a name
_ROWS_AT_ONCE = 2**14


class Cells:
    """One column. Each distinct cell is kept once, in the order in which they come."""

    def __init__(self, n_absent: int) -> None:
        self._codes: dict[Any, int] = {(object, ABSENT): 0}
        self._rows = array("q", bytes(8 * n_absent))

    def extend(self, cells: Iterable[Any]) -> None:
        codes = self._codes
        keys = (cell if type(cell) is str else _key(cell) for cell in cells)
        self._rows.extend([codes.setdefault(key, len(codes)) for key in keys])

    @property
    def distinct(self) -> list[Any]:
        """`ABSENT` comes first. A list is a tuple."""
        return [key if type(key) is str else key[1] for key in self._codes]

    @property
    def codes(self) -> Longs:
        return np.frombuffer(self._rows, np.int64)


class Sheet:
    """It is filled a batch of rows at a time. `place` says where a row is, as in "line 7"."""

    def __init__(
        self,
        title: str,
        place: Callable[[int], str],
        options: CatalogueOptions,
        report: Report,
        separator: str | None = None,  # between cells, which are then all text
    ) -> None:
        self.title, self.place, self.report, self.separator = title, place, report, separator
        self.n_rows, self.columns = 0, dict[str, Cells]()
        self.label_column = options.label_column or "label"
        self._name_columns = options.name_column or ("name",)
        self._must_have_names = bool(options.name_column)
        self.reserved = {"", *map(fold_column, [self.label_column, *self._name_columns])}
        self._seen: dict[str, str] = {}  # each column's name, by its folded one
        self._labels, self._names = [pack_strings([])], [pack_strings([])]
        self._has_name: list[bool] = []

    def add_rows(self, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        folded, rest = self._note_columns(names), iter(rows)
        while batch := list(itertools.islice(rest, _ROWS_AT_ONCE)):
            self._add(dict(zip(folded, zip(*batch, strict=True), strict=True)), len(batch))

    def check_columns(self) -> None:
        wanted = [(self.label_column, "--label-column")]
        wanted += [(name, "--name-column") for name in self._name_columns if self._must_have_names]
        if missing := [item for item in wanted if fold_column(item[0]) not in self._seen]:
            problem = describe_missing(missing, list(self._seen.values()))
            raise DataError(f"{self.title}: no column is named {problem}")

    @property
    def labels(self) -> Strings:
        return join_strings(self._labels)

    @property
    def names(self) -> tuple[Strings, Mask]:
        """The names, and whether each row has a cell for its name, even an empty one."""
        return join_strings(self._names), np.array(self._has_name, bool)

    def error(self, row: int, problem: str) -> DataError:
        return DataError(f"{self.title}, {self.place(row)}: {problem}")

    def _note_columns(self, names: Sequence[str]) -> list[str]:
        folded = list(map(fold_column, names))
        for name, key in zip(names, folded, strict=True):
            if key and folded.count(key) > 1:
                problem = f"{folded.count(key)} columns are named {name!r}; rename all but one"
                raise DataError(f"{self.title}: {problem}")
            if key not in self._seen and key not in self.reserved:
                self.columns[_encode(name.strip()).decode()] = Cells(self.n_rows)
            self._seen.setdefault(key, _encode(name.strip()).decode())
            if len(self.columns) > _MOST_COLUMNS:
                problem = (
                    f"the limit is {_MOST_COLUMNS} columns; leave out those that are not needed"
                )
                raise OptionError(f"{self.title}: {problem}")
        return folded

    def _add(self, given: dict[str, Sequence[Any]], n_rows: int) -> None:
        absent = [ABSENT] * n_rows
        if any(cell is not ABSENT and cell for cell in map(plain, given.get("", ()))):
            self.report.note(self.title, "a column that has no name is left out")
        labels = self._texts(given.get(fold_column(self.label_column), absent), spell_label)
        parts = [given.get(fold_column(name), absent) for name in self._name_columns]
        texts = zip(*(self._texts(part, str) for part in parts), strict=True)
        self._labels.append(pack_strings(labels))
        self._names.append(pack_strings([b" ".join(filter(None, words)) for words in texts]))
        self._has_name += (
            any(c is not ABSENT for c in cells) for cells in zip(*parts, strict=True)
        )
        for name, cells in self.columns.items():
            cells.extend(given.get(fold_column(name), absent))
        self.n_rows += n_rows

    def _texts(self, cells: Sequence[Any], spell: Callable[[Any], str]) -> list[bytes]:
        texts: list[bytes] = []
        try:
            for cell in cells:
                cell = cell if type(cell) is str else plain(cell)
                if isinstance(cell, tuple | Odd):
                    raise DataError("a label or a name must be text")
                is_empty = cell is None or cell is ABSENT
                text = cell if isinstance(cell, str) else "" if is_empty else spell(cell)
                texts.append(_encode(text.strip()))
                if len(texts[-1]) > _LONGEST_TEXT:
                    texts.pop()
                    raise DataError(f"a label or a name may have {_LONGEST_TEXT:,} bytes at most")
        except DataError as error:
            raise self.error(self.n_rows + len(texts), str(error)) from None
        return texts


class Odd:
    """Stands for a cell that no column can hold."""


def plain(cell: Any, is_item: bool = False) -> Any:
    """A frame's, a Parquet file's or JSON's cell in Python's own types. A date is ISO 8601 text."""
    if isinstance(cell, np.generic | np.ndarray):
        cell = cell.tolist()
    if is_missing(cell) or type(cell).__name__ == "NaTType":
        return None
    if cell is ABSENT or isinstance(cell, bool | int | float):
        return cell
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, list | tuple | set | frozenset) and not is_item:
        items = [plain(item, is_item=True) for item in cell]
        return tuple(items if isinstance(cell, list | tuple) else sorted(items, key=repr))
    if isinstance(cell, Decimal):
        return int(cell) if cell.is_finite() and cell == int(cell) else float(cell)
    if isinstance(cell, datetime.datetime) and not cell.tzinfo and cell.time() == datetime.time():
        cell = cell.date()  # as a frame holds a date
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else Odd()


def _key(cell: Any) -> Any:
    """With its type, since True equals 1."""
    cell = plain(cell)
    return cell if type(cell) is str else (type(cell), cell)


def _encode(text: str) -> bytes:
    """JSON can spell half of a surrogate pair."""
    return text.encode(errors="replace")
