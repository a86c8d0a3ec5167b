"""A report's lines of totals, which are neither texts nor labels."""

from trainer.readers.reading import Report
from trainer.readers.tables.database import Database
from trainer.readers.tables.table import Table

_WORDS = "totals?|totale|totaal|totalt|gesamt(summe)?|summe|suma|итого|всего|合計|总计|總計|합계"
TOTAL = rf"(?i)^(grand |sub-?)?({_WORDS})( (general|général|geral))?(\s*[:：(].*|\s[-–—].*)?$"
_WORDLESS = r"^[^\pL\pN]*$"


def without_totals(database: Database, table: Table, report: Report) -> Table:
    """Take the label from each line whose text and label both say "total" or have no word.

    If only one says so, that may be a brand or a title, and the line is kept. It gets a note if it
    stands where totals do, at the start or the end.
    """
    columns = table.columns
    if columns.label is None or not columns.text or table.has_lists:
        return table
    label, text, first = map(table.cell, (columns.label, columns.text[0], 0))
    cells = dict.fromkeys([label, text, first])
    says = " OR ".join(f"regexp_matches({cell}, '{TOTAL}')" for cell in cells)
    are_bare = (
        f"coalesce(regexp_matches({c}, '{TOTAL}|{_WORDLESS}'), true)" for c in (label, text)
    )
    is_total = f"({says}) AND {' AND '.join(are_bare)}"
    lines = table.select("row_number() OVER () - 1 AS n", "*")
    with table.scanning():
        total, doubt = database.run(
            f"""SELECT min(n) FILTER (is_total),
            min(n) FILTER (NOT is_total AND (n = 0 OR n >= {table.n_rows - 3}))
            FROM (SELECT n, {is_total} AS is_total FROM ({lines})
            WHERE ({says}) AND {label} NOTNULL)""",
            table.parameters,
        )
    if doubt is not None:
        note = 'a line that says "Total" is read as any other; if it has totals, remove it'
        report.note(f"{table.path}, {table.place(doubt)}", note)
    if total is None:
        return table
    report.note(
        f"{table.path}, {table.place(total)}", 'lines of totals, such as this "Total", are skipped'
    )
    return table.with_cell(columns.label, f"CASE WHEN {is_total} THEN NULL ELSE {label} END")
