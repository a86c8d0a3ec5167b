"""Reading each table as what it is: a click log, or a row a line."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from trainer.readers.header import Header
from trainer.readers.lines import Batch
from trainer.readers.reading import Chunk, Reading
from trainer.readers.row_labels import is_written_list
from trainer.readers.tables.click_log import ClickLog
from trainer.readers.tables.database import Database, open_database
from trainer.readers.tables.delimited import open_delimited
from trainer.readers.tables.grades import with_grades
from trainer.readers.tables.label_cells import (
    note_doubtful_labels,
    with_uri_lists,
    with_whole_labels,
)
from trainer.readers.tables.pairs import open_pairs
from trainer.readers.tables.parquet import open_parquet
from trainer.readers.tables.table import Table, read_rows
from trainer.readers.tables.totals import without_totals
from trainer.readers.tables.weight_column import read_weight_column
from trainer.readers.weights import DecimalMark

_BAR = "|"
_SAMPLE_CELLS = 10_000
_LEAST_SHARE = 0.05  # of cells that look like lists, for their column to be taken for lists


class Tables:
    """Each reader gives None for a click log, whose rows come from `finish_log`."""

    def __init__(self, database: Database, reading: Reading) -> None:
        self._database, self._reading = database, reading
        self._files = (database.folder / f"table-{i}" for i in itertools.count())
        self._log: ClickLog | None = None
        self._are_lists: dict[str, bool] = {}  # by a column's name: its first file decides

    def read_parquet(self, path: Path, reading: Reading) -> Iterator[Chunk] | None:
        return self._read(open_parquet(self._database, path, next(self._files), reading), reading)

    def read_delimited(
        self, path: Path, header: Header, batches: Iterable[Batch], reading: Reading, is_sheet: bool
    ) -> Iterator[Chunk] | None:
        copy = next(self._files)
        table = open_delimited(self._database, path, header, batches, copy, reading.report)
        if reading.labelled:
            table = without_totals(self._database, table, reading.report)
        return self._read(table._replace(separator=None) if is_sheet else table, reading)

    def read_pairs(self, path: Path, batches: Iterable[Batch], reading: Reading) -> None:
        table = open_pairs(path, batches, next(self._files), reading)
        self._add_to_log(self._with_grades(table, reading), reading)

    def finish_log(self) -> Iterator[tuple[Path, Chunk]]:
        log, self._log = self._log, None
        return log.chunks() if log else iter([])

    def _read(self, table: Table, reading: Reading) -> Iterator[Chunk] | None:
        if table.n_rows == 0:
            return None
        label, separator = table.columns.label, reading.options.label_separator
        if label is not None and not table.has_lists:
            cells = self._sample(table, label)
            table = with_uri_lists(table, cells) if separator is None else table
            if separator is None and not table.has_lists:
                separator = self._list_separator(table, cells)
            if reading.labelled:
                note_doubtful_labels(table, cells, reading.report)
                table = with_whole_labels(self._database, table, cells, reading.report)
        table = self._with_grades(table, reading)
        if reading.clicks:
            return read_rows(
                self._database, self._with_counts(table, separator), separator, reading
            )
        if separator or table.has_lists or label is None:
            return read_rows(
                self._database, self._with_row_weights(table, separator), separator, reading
            )
        self._add_to_log(table, reading)
        return None

    def _add_to_log(self, table: Table, reading: Reading) -> None:
        self._log = self._log or ClickLog(self._database, self._reading)
        self._log.add(table, reading)

    def _with_grades(self, table: Table, reading: Reading) -> Table:
        place, is_unused = table.columns.weight, not reading.labelled or reading.clicks
        if place is None or table.has_lists or is_unused:
            return table
        if table.columns.is_weight_doubtful and table.columns.label_name == "labels":
            return table
        return with_grades(table, self._sample(table, place), reading)

    def _sample(self, table: Table, place: int) -> list[str]:
        query = f"{table.select(table.cell(place))} LIMIT {_SAMPLE_CELLS}"
        with table.scanning():
            return [cell for (cell,) in self._database.stream(query, table.parameters) if cell]

    def _list_separator(self, table: Table, cells: list[str]) -> str | None:
        """What to split the labels' cells at, if they hold lists."""
        name, least = table.columns.label_name, _LEAST_SHARE * len(cells)
        if sum(map(is_written_list, cells)) > len(cells) / 2:
            return _BAR
        n_barred, note = sum(_BAR in cell for cell in cells), None
        if name == "labels":
            other = max(",;", key=lambda mark: sum(mark in cell for cell in cells))
            if n_barred == 0 and sum(other in cell for cell in cells) > least:
                note = f"labels that hold {other} are kept whole; to split them, "
                note += f"--label-separator '{other}'"
        elif name != "label" and self._are_lists.setdefault(name, n_barred > least):
            note = "cells of labels are split at |; to keep them whole, --label-separator ''"
        else:
            return None
        if note and self._reading.labelled:
            self._reading.report.note(table.path, note)
        return _BAR

    def _with_row_weights(self, table: Table, separator: str | None) -> Table:
        """A named column with one weight for each list is read as a log's would be."""
        place, reading = table.columns.weight, self._reading
        if place is None or table.has_lists or not reading.labelled:
            return table
        if not reading.options.weight_column or not separator:
            return table
        if self._holds_lists(table, place, separator):
            return table
        with table.scanning():
            column = read_weight_column(self._database, table, place, reading.report)
        return table._replace(decimal_marks=(column.mark, None))

    def _with_counts(self, table: Table, separator: str | None) -> Table:
        def find_mark(place: int | None, noun: str) -> DecimalMark | None:
            if place is None or table.has_lists:
                return None
            if separator and self._holds_lists(table, place, separator):
                return None
            report = self._reading.report
            with table.scanning():
                return read_weight_column(self._database, table, place, report, noun).mark

        clicks = None if table.columns.is_weight_doubtful else table.columns.weight
        if clicks is not None and not table.has_lists:  # as a column such as `clicked` has them
            cell = table.cell(clicks)
            counts = (
                f"CASE lower({cell}) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE {cell} END"
            )
            table = table.with_cell(clicks, counts)
        marks = find_mark(clicks, "clicks"), find_mark(table.columns.impressions, "impressions")
        return table._replace(decimal_marks=marks)

    def _holds_lists(self, table: Table, place: int, separator: str) -> bool:
        return any(
            separator in cell or is_written_list(cell) for cell in self._sample(table, place)
        )


@contextlib.contextmanager
def open_tables(reading: Reading) -> Iterator[Tables]:
    with open_database(reading.threads, reading.folder) as database:
        yield Tables(database, reading)
