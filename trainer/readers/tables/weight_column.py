"""A table's column of weights, whose numbers may be written 1,234.5 or 1.234,5.

A click log's lines never pass through Python one by one. So DuckDB lists the column's distinct
cells, which are few, and each of those is read once.
"""

from array import array
from typing import NamedTuple, get_args

import numpy as np

from model_store.kernels.arrays import Reals
from trainer.readers.reading import Report
from trainer.readers.tables.database import Database
from trainer.readers.tables.table import Table
from trainer.readers.weights import DecimalMark, describe_bad_weight, read_weight

CELLS = "weight_cells"  # DuckDB's table of each distinct `cell` of the last column that was read


class WeightColumn(NamedTuple):
    mark: DecimalMark
    weights: Reals  # by the `rowid` of each cell, which is the order in which they first appear


def read_weight_column(database: Database, table: Table, report: Report) -> WeightColumn:
    """The whole column decides what a comma is. A line with no label may hold anything there."""
    lines = table.select(
        "row_number() OVER () - 1 AS n",
        f"{table.cell(table.columns.weight)} AS cell",
        f"{table.cell(table.columns.label)} AS label",
    )
    database.run(
        f"""CREATE OR REPLACE TABLE {CELLS} AS SELECT min(n) AS first, cell FROM ({lines})
        WHERE cell NOTNULL AND label NOTNULL GROUP BY cell ORDER BY first""",
        table.parameters,
    )
    marks: tuple[DecimalMark, ...] = get_args(DecimalMark)
    by_mark = {mark: array("d") for mark in marks}  # those that fit so far
    doubt = None  # the first cell that the marks read differently, of those worth a warning
    for row, cell in database.stream(f"SELECT first, cell FROM {CELLS} ORDER BY first"):
        for mark in list(by_mark):
            if (weight := read_weight(cell, mark)) is None:
                del by_mark[mark]
            else:
                by_mark[mark].append(weight)
        if not by_mark:
            cure = "to use no weights, give --weight-column ''"
            raise table.error(row, f"{describe_bad_weight(cell)}; {cure}")
        differs = len(by_mark) > 1 and by_mark["."][-1] != by_mark[","][-1]
        if differs and doubt is None and _is_doubtful(cell, table.separator):
            doubt = row, cell
    # Spreadsheets use semicolons where decimals have commas.
    mark = next(iter(by_mark)) if len(by_mark) == 1 else "," if table.separator == ";" else "."
    if len(by_mark) > 1 and doubt:
        name = "comma" if mark == "," else "point"
        note = f"the weight {doubt[1]!r} is read with a {name} as the decimal mark"
        report.note(f"{table.path}, {table.place(doubt[0])}", note)
    return WeightColumn(mark, np.array(by_mark[mark]))


def _is_doubtful(cell: str, separator: str | None) -> bool:
    """A file with commas between its cells has decimal points, and so mostly has one with tabs."""
    return separator == ";" or (separator != "," and "," in cell)
