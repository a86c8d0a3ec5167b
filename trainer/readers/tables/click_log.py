"""Grouping click logs, which have one pair a line, into rows.

DuckDB groups by a digest of the id, the text or the vector, so long rows cost it nothing. A second
scan then picks out the first line of each row, which also keeps rows in their order of first
appearance.
"""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from model_store.inputs.strings import pack_stream
from model_store.kernels.arrays import Longs
from model_store.model.labels import Labels
from model_store.wording import counted
from trainer.readers.dataset import LabelLists
from trainer.readers.reading import Chunk, Reading
from trainer.readers.tables.database import Database
from trainer.readers.tables.table import Table, read_rows
from trainer.readers.tables.weight_column import CELLS, read_weight_column

_MANY = 0.1  # repeated lines for each distinct one


class ClickLog:
    """The lines of one or more tables, which DuckDB keeps in its table `lines`.

    There, `n` numbers them from 0, and lines with the same `key` make one row. `text` is a hash of
    the text, or 0 if the line has no id, or NULL if it has no text. `weight` is a place in
    `_weights`.
    """

    def __init__(self, database: Database, reading: Reading) -> None:
        self._database, self._reading = database, reading
        self._parts: list[tuple[int, Table, Reading]] = []  # each with its first line
        self._n_lines = 0
        self._weights = [np.ones(1)]  # first the weight of a line that gives none
        database.run(
            """CREATE OR REPLACE TABLE lines
            (n BIGINT, key UHUGEINT, text UBIGINT, label VARCHAR, weight BIGINT)"""
        )

    def add(self, table: Table, reading: Reading) -> None:
        columns, labelled = table.columns, reading.labelled
        texts = ", ".join(map(table.cell, columns.text or [None]))
        text = f"coalesce(nullif(concat_ws(' ', {texts}), ''), {table.cell(columns.html)})"
        if columns.vector is not None:
            text = f"nullif({table.cell(columns.vector)}::VARCHAR, '[]')"
        with table.scanning():
            weight, join = "0", ""
            if labelled and columns.weight is not None:
                weight = f"coalesce({CELLS}.rowid + {sum(map(len, self._weights))}, 0)"
                join = f"LEFT JOIN {CELLS} USING (cell)"
                column = read_weight_column(self._database, table, columns.weight, reading.report)
                self._weights.append(column.weights)
            cells = table.select(
                f"row_number() OVER () - 1 + {self._n_lines} AS n",
                f"{table.cell(columns.id)} AS id",
                f"{text} AS text",
                f"{table.cell(columns.label if labelled else None)} AS label",
                f"{table.cell(columns.weight if join else None)} AS cell",
            )
            self._database.run(
                f"""INSERT INTO lines SELECT
                n, md5_number(CASE WHEN id IS NOT NULL THEN 'i' || id
                    WHEN text IS NOT NULL THEN 't' || text ELSE 'n' || n END),
                CASE WHEN text IS NULL THEN NULL WHEN id IS NULL THEN 0 ELSE hash(lower(text)) END,
                label, {weight}
                FROM ({cells}) {join}""",
                table.parameters,
            )
        self._parts.append((self._n_lines, table, reading))
        self._n_lines += table.n_rows

    def chunks(self) -> Iterator[tuple[Path, Chunk]]:
        self._reading.progress("Grouping", 0.0)
        self._database.run(
            """CREATE OR REPLACE TABLE rows AS SELECT
            key, coalesce(min(n) FILTER (text IS NOT NULL), min(n)) AS first,
            min(text) != max(text) AS is_mixed, count(*) AS n_lines, count(label) AS n_labels
            FROM lines GROUP BY key"""
        )
        self._report()
        lists = self._label_lists() if self._reading.labelled else None
        self._database.run("DROP TABLE lines")
        self._reading.progress("Grouping", 1.0)
        start = 0
        for path, chunk in self._texts():
            stop = start + chunk.dataset.n_rows
            if lists is not None:
                part = _slice(lists, start, stop)
                chunk = Chunk(chunk.dataset._replace(label_lists=part))
            yield path, chunk
            start = stop

    def _texts(self) -> Iterator[tuple[Path, Chunk]]:
        firsts = (n for (n,) in self._database.stream("SELECT first FROM rows ORDER BY first"))
        first = next(firsts, self._n_lines)

        def pick(start: int, stop: int, lines: Iterator[Any]) -> Iterator[tuple[int, Any]]:
            nonlocal first
            at = start
            while first < stop:
                yield first - start, next(itertools.islice(lines, first - at, None))
                at, first = first + 1, next(firsts, self._n_lines)

        for start, table, reading in self._parts:
            columns = table.columns
            if columns.id is None and columns.text and not reading.labelled:
                table = table._replace(columns=columns._replace(id=columns.text[0]))
            wanted = functools.partial(pick, start, start + table.n_rows)
            unlabelled = reading._replace(labelled=False)
            for chunk in read_rows(self._database, table, None, unlabelled, wanted):
                yield table.path, chunk

    def _label_lists(self) -> LabelLists:
        """Equal weights are counted, and the rest left for numpy to add up in a stated order,
        since the order of DuckDB's sums depends on its threads.
        """
        run = self._database.run
        run(
            "CREATE OR REPLACE TABLE labels AS SELECT DISTINCT label FROM lines WHERE label NOTNULL"
        )
        pair_firsts, numbers, places, counts = self._database.arrays(
            """SELECT first, labels.rowid::UINTEGER AS number, weight, count(*)
            FROM lines JOIN rows USING (key) JOIN labels USING (label)
            GROUP BY first, number, weight ORDER BY first, weight"""
        )
        (firsts,) = self._database.arrays("SELECT first FROM rows ORDER BY first")
        offsets: Longs = np.searchsorted(pair_firsts, np.append(firsts, self._n_lines))
        totals = np.concatenate(self._weights)[places] * counts
        is_weighted = any(table.columns.weight is not None for _, table, _ in self._parts)
        if not is_weighted and (n_repeats := int(counts.sum()) - len(counts)) > _MANY * len(counts):
            self._reading.report.n_repeats += n_repeats
        return LabelLists(offsets, numbers, self._labels(), totals if is_weighted else None)

    def _labels(self) -> Labels:
        rows = self._database.stream("SELECT encode(label) FROM labels ORDER BY rowid")
        strings = pack_stream(label for (label,) in rows)
        return Labels(len(strings.offsets) - 1, strings)

    def _report(self) -> None:
        run, report = self._database.run, self._reading.report
        n_rows, n_mixed, mixed, n_blank = run(
            """SELECT count(*), count(*) FILTER (is_mixed), min(first) FILTER (is_mixed),
            coalesce(sum(n_lines - n_labels) FILTER (n_labels > 0), 0) FROM rows"""
        )
        report.skipped["lines with no label"] += n_blank
        if n_rows < self._n_lines and not self._reading.labelled:
            note = f"a click log, whose {self._n_lines:,} lines are grouped into "
            note += counted(n_rows, "row")
            report.note(self._parts[0][1].path, f"{note}; for a row a line, --label-column ''")
        by_text = "to group by text, give --id-column ''"
        if n_mixed:
            note = f"ids with more than one text, of which the first is used: {n_mixed:,}"
            report.note(self._place(mixed), f"{note}; {by_text}")
        if n_rows == self._n_lines:
            n_texts, n_distinct = run(
                "SELECT count(*), count(DISTINCT text) FROM lines WHERE text > 0"
            )
            if n_distinct < 0.9 * n_texts:
                note = f"texts repeat but no id does, so each line is a row; {by_text}"
                report.note(self._parts[0][1].path, note)
        if self._reading.options.label_separator is None:
            (barred,) = run("SELECT min(n) FROM lines WHERE contains(label, '|')")
            if barred is not None:
                note = "labels that hold | are kept whole; to split them, --label-separator '|'"
                report.note(self._place(barred), note)

    def _place(self, n: int) -> str:
        start, table, _ = next(part for part in reversed(self._parts) if part[0] <= n)
        return f"{table.path}, {table.place(n - start)}"


def _slice(lists: LabelLists, start: int, stop: int) -> LabelLists:
    offsets = lists.offsets[start : stop + 1]
    span = slice(offsets[0], offsets[-1])
    weights = None if lists.weights is None else lists.weights[span]
    return LabelLists(offsets - offsets[0], lists.numbers[span], lists.labels, weights)
