"""A table's column of weights or counts, whose numbers may be written 1,234.5 or 1.234,5.

A click log's lines never pass through Python one by one. So DuckDB lists the column's distinct
cells, which are few, and each of those is read once.
"""

import re
from array import array
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Reals
from trainer.readers.click_cells import describe_bad_count
from trainer.readers.reading import Report
from trainer.readers.tables.database import Database
from trainer.readers.tables.table import Table
from trainer.readers.weights import (
    DECIMAL_MARKS,
    DecimalMark,
    describe_bad_weight,
    read_amount,
    read_weight,
)

CELLS = "weight_cells"  # DuckDB's table of each distinct `cell` of the last column that was read

_SAMPLE_LINES = 1000
# A number whose last mark must be the decimal one, since it is not followed by just three digits.
_DECIMAL = re.compile(r"\D{0,4}[\d.,\s]*\d([.,])(\d\d?|\d{4,})\D{0,4}")
_COUNTED = re.compile(r"(?i)click|klick|clic|impr|count|views|visits|sessions")


class WeightColumn(NamedTuple):
    mark: DecimalMark
    weights: Reals  # by the `rowid` of each cell, which is the order in which they first appear


def read_weight_column(
    database: Database, table: Table, place: int, report: Report, noun: str | None = None
) -> WeightColumn:
    """The whole column decides what a comma is. A line with no label may hold anything there.

    With a `noun`, such as "clicks", it holds counts of those.
    """
    lines = table.select(
        "row_number() OVER () - 1 AS n",
        f"{table.cell(place)} AS cell",
        f"{table.cell(table.columns.label)} AS label",
    )
    database.run(
        f"""CREATE OR REPLACE TABLE {CELLS} AS SELECT min(n) AS first, cell FROM ({lines})
        WHERE cell NOTNULL AND label NOTNULL GROUP BY cell ORDER BY first""",
        table.parameters,
    )
    by_mark = {mark: array("d") for mark in DECIMAL_MARKS}  # those that fit so far
    differing, read = [], read_weight if noun else read_amount
    for row, cell in database.stream(f"SELECT first, cell FROM {CELLS} ORDER BY first"):
        for mark in list(by_mark):
            if (weight := read(cell, mark)) is None:
                del by_mark[mark]
            else:
                by_mark[mark].append(weight)
        if not by_mark:
            raise table.error(row, describe_bad_count(noun, cell) if noun else _describe(cell))
        if len(by_mark) > 1 and by_mark["."][-1] != by_mark[","][-1]:
            differing.append((row, cell))
    mark = next(iter(by_mark))
    if len(by_mark) > 1 and differing and table.is_delimited:
        are_counts = bool(noun or _COUNTED.search(table.names[place]))
        cells, n_cells = [cell for _, cell in differing], len(by_mark["."])
        mark, is_sure = _choose_mark(database, table, place, cells, n_cells, are_counts)
        if not is_sure:
            (row, cell), name = differing[0], "comma" if mark == "," else "point"
            note = f"the weight {cell!r} is read with a {name} as the decimal mark, as"
            cure = "if that is wrong, save the numbers with no mark between their thousands"
            where = f"{table.path}, {table.place(row)}"
            report.note(where, f"{note} {read(cell, mark):.15g}; {cure}")
    return WeightColumn(mark, np.array(by_mark[mark]))


def _choose_mark(
    database: Database, table: Table, place: int, cells: list[str], n_cells: int, are_counts: bool
) -> tuple[DecimalMark, bool]:
    """The decimal mark, and whether the table leaves no doubt of it.

    Of the column's `n_cells` distinct cells, `cells` are the ambiguous ones, like 1.234 or 1,234.
    """
    dotted = [cell for cell in cells if "." in cell]
    if any("e" in cell.lower() for cell in dotted):
        return ".", True
    others = [cell for i, cell in enumerate(table.cells) if i not in table.columns.places]
    query = f"{table.select(*others or ['NULL'])} LIMIT {_SAMPLE_LINES}"
    sample = (cell or "" for row in database.stream(query, table.parameters) for cell in row)
    shown = {match[1] for match in map(_DECIMAL.fullmatch, sample) if match and "," in match[0]}
    if shown == {","} and table.separator != ",":
        return ",", True
    if table.separator == ";":  # which spreadsheets use where decimals have commas
        return ",", False
    if not dotted:
        return ".", table.separator == ","
    if len(dotted) == n_cells:  # as a program writes numbers with three decimals
        return ".", not are_counts
    # A program that writes 3 for 3.000 would write 40.31 for 40.310.
    has_last_zero = any(re.search(r"\.\d\d0", cell) for cell in dotted)
    return "," if are_counts or has_last_zero else ".", False


def _describe(cell: str) -> str:
    grades = f"if it is a grade, give --grades '{cell[:40]}=1,...'; " * cell[:1].isalpha()
    return f"{describe_bad_weight(cell)}; {grades}to use no weights, give --weight-column ''"
