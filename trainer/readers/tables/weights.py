"""A column of weights, whose numbers may be written 1,234.5 or 1.234,5.

It is read in SQL, since a click log's lines never pass through Python one by one.
"""

from model_store.inputs.rows import LARGEST_VALUE
from trainer.readers.reading import Report
from trainer.readers.row_labels import describe_bad_weight
from trainer.readers.tables.database import Database
from trainer.readers.tables.table import Table

# Each is SQL for the number in a cell, or NULL if the cell is not written that way.
_GAPS = "[ '’\xa0\u202f]".replace("'", "''")
_POINT = rf"""coalesce(try_cast({{0}} AS DOUBLE), CASE
    WHEN regexp_full_match({{0}}, '[1-9]\d?\d?((,|{_GAPS})\d\d\d)+(\.\d*)?')
    THEN regexp_replace({{0}}, ',|{_GAPS}', '', 'g')::DOUBLE END)"""
_COMMA = rf"""CASE
    WHEN NOT contains({{0}}, '.') AND NOT contains({{0}}, ',') THEN {_POINT}
    WHEN regexp_full_match({{0}}, '-?(\d+|[1-9]\d?\d?((\.|{_GAPS})\d\d\d)+)(,\d+)?([eE][-+]?\d+)?')
    THEN try_cast(replace(regexp_replace({{0}}, '\.|{_GAPS}', '', 'g'), ',', '.') AS DOUBLE) END"""


def weight_of(database: Database, table: Table, report: Report) -> str:
    """SQL for a line's weight, after checking all. The whole column decides what a comma is."""
    cell = table.cell(table.columns.weight)
    if table.columns.weight is None:
        return "1.0"
    cells = table.select(
        "row_number() OVER () - 1 AS n", f"{cell} AS w", f"{table.cell(table.columns.label)} AS l"
    )
    checks = [
        f"NOT coalesce(point BETWEEN 0 AND {LARGEST_VALUE}, false)",
        f"NOT coalesce(comma BETWEEN 0 AND {LARGEST_VALUE}, false)",
        "point != comma AND contains(w, ',')",
        "point != comma",
    ]
    not_point, not_comma, doubtful_comma, doubtful = database.run(
        f"""SELECT {", ".join(f"min((n, w)) FILTER ({check})" for check in checks)} FROM (
            SELECT n, w, {_POINT.format("w")} AS point, {_COMMA.format("w")} AS comma FROM ({cells})
            WHERE w IS NOT NULL AND l IS NOT NULL)""",
        table.parameters,
    )
    if not_point and not_comma:
        row, given = max(not_point, not_comma)
        cure = "to use no weights, give --weight-column ''"
        raise table.error(row, f"{describe_bad_weight(given)}; {cure}")
    has_comma = bool(not_point)
    if not not_point and not not_comma:  # spreadsheets use semicolons where decimals have commas
        has_comma = table.separator == ";"
        if unsure := {";": doubtful, ",": None}.get(table.separator or "", doubtful_comma):
            mark = "comma" if has_comma else "point"
            note = f"the weight {unsure[1]!r} is read with a {mark} as the decimal mark"
            report.note(f"{table.path}, {table.place(unsure[0])}", note)
    return f"coalesce({(_COMMA if has_comma else _POINT).format(cell)}, 1.0)"
