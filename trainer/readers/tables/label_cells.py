"""Labels that an export may have changed, going by a sample of their column."""

import re

from trainer.readers.columns import URIS
from trainer.readers.reading import Report
from trainer.readers.tables.database import Database
from trainer.readers.tables.table import Table

_WHOLE_FLOAT = re.compile(r"-?[0-9]+\.0")
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d\d")  # a long id, once it has been held as a float
_URIS = re.compile(r"(<\w+:[^\s<>]+>\s*)+")
_NO_VALUES = {"NA", "NaN", "NULL", r"\N", "#N/A"}  # of R, databases and spreadsheets


def note_doubtful_labels(table: Table, sample: list[str], report: Report) -> None:
    if any(map(_ROUNDED.fullmatch, sample)):
        note = "labels written like 1.2E+17 may have lost digits; export them as text"
        report.note(table.path, note)
    if table.is_delimited and (marks := _NO_VALUES.intersection(sample)):
        note = f"{min(marks)} is read as a label; where there is none, leave the cell empty"
        report.note(table.path, note)


def with_whole_labels(database: Database, table: Table, sample: list[str], report: Report) -> Table:
    """pandas writes 14 as 14.0 in a column where any is missing. The whole column decides."""
    place = table.columns.label
    if place is None or not (table.is_delimited and sample):
        return table
    if not all(map(_WHOLE_FLOAT.fullmatch, sample)):
        return table
    cell = table.cell(place)
    are_whole = table.select(f"bool_and(regexp_full_match({cell}, '{_WHOLE_FLOAT.pattern}'))")
    if not database.run(are_whole, table.parameters)[0]:
        return table
    note = "every label ends in .0, which is dropped; to keep it, use JSON Lines or Parquet"
    report.note(table.path, note)
    return table.with_cell(place, f"({cell})[:-3]")


def with_uri_lists(table: Table, sample: list[str]) -> Table:
    """As in Annif's CSV corpus: `<uri> <uri>`. Under another name, some cell must have two."""
    place, are_uris = table.columns.label, all(map(_URIS.fullmatch, sample))
    is_annifs = table.columns.label_name == URIS
    if place is None or not (is_annifs or (are_uris and any(c.count("<") > 1 for c in sample))):
        return table
    lists = rf"regexp_extract_all({table.cell(place)}, '[^\s\pZ<>]+')"
    return table.with_cell(place, lists)._replace(has_lists=True)
