"""Parquet files."""

from pathlib import Path
from urllib.parse import unquote

import duckdb

from model_store.errors import DataError
from trainer.readers.columns import describe_missing, find_columns, fold_name
from trainer.readers.reading import Reading
from trainer.readers.tables.database import Database
from trainer.readers.tables.table import Table, damaged, sql_string

# A file's statistics leave NaN out, so DuckDB would take a column of 2 and NaN for a constant.
_SCAN = "read_parquet($file, hive_partitioning = false, can_have_nan = true)"
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def open_parquet(database: Database, path: Path, link: Path, reading: Reading) -> Table:
    """DuckDB reads it through `link`, since it would take `*` or `[` in a path for a pattern."""
    try:
        path.open("rb").close()
    except OSError as error:
        raise DataError(f"{path}: cannot read it: {error.strerror}") from None
    link.symlink_to(path.absolute())
    parameters = {"file": str(link)}
    try:
        described = list(database.stream(f"DESCRIBE FROM {_SCAN}", parameters))
        written = set(database.stream("SELECT name FROM parquet_schema($file)", parameters))
        (n_rows,) = database.run(f"SELECT count(*) FROM {_SCAN}", parameters)
    except duckdb.Error as error:
        raise damaged(path, link, error) from None
    # DuckDB adds _1 to a name that differs from an earlier one only in case.
    names = [name if (name,) in written else name.rpartition("_")[0] for name, *_ in described]
    types = [row[1] for row in described]
    source = f"{_SCAN} AS t({', '.join(f'c{i}' for i in range(len(names)))})"
    cells = [_cell(f"c{i}", kind) for i, kind in enumerate(types)]
    try:
        for name, cell in _partitions(path).items():
            if _is_needed(name, names, reading):
                names, types, cells = [*names, name], [*types, "VARCHAR"], [*cells, cell]
        columns = find_columns(names, reading)
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    if columns.missing:
        raise DataError(f"{path}: no column is named {describe_missing(columns.missing, names)}")
    for place in [*columns.text, columns.html, columns.id]:
        if place is not None and _is_nested(types[place]):
            hint = "; name a column of vectors with --vector-column" * (place in columns.text)
            raise DataError(f"{path}: the column {names[place]!r} must hold text or numbers{hint}")
    if reading.labelled and columns.label is not None and types[columns.label] == "FLOAT":
        note = (
            "its labels are 32-bit floats, which lose digits past 16,777,216; export whole numbers"
        )
        reading.report.note(path, note)
    has_lists = any(p is not None and _is_nested(types[p]) for p in (columns.label, columns.weight))
    return Table(path, link, source, names, cells, columns, has_lists, n_rows, None, _place)


def _partitions(path: Path) -> dict[str, str]:
    """SQL for the value of each column that a folder above it holds, as in `label=drill`."""
    cells = {}
    for folder in path.parent.parts:
        name, equals, value = map(unquote, folder.partition("="))
        if equals:
            is_null = value == _NO_PARTITION
            cells[name] = "NULL::VARCHAR" if is_null else f"tidy({sql_string(value)})"
    return cells


def _is_needed(name: str, names: list[str], reading: Reading) -> bool:
    """A folder such as `id=7` may be no partition, so it only stands in for a missing column."""
    lacking = {wanted for wanted, _ in find_columns(names, reading).missing}
    return fold_name(name) in map(fold_name, lacking)


def _place(row: int) -> str:
    return f"row {row + 1}"


def _is_nested(kind: str) -> bool:
    return kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "UNION"))


def _cell(column: str, kind: str) -> str:
    if kind.startswith(("BLOB", "DECIMAL", "UUID")) and kind.count("[") == 1:
        return f"list_transform({column}, lambda item: {_cell('item', kind.partition('[')[0])})"
    if _is_nested(kind):
        return column
    if kind == "BLOB":  # which older writers use for any string
        text = f"try(decode({column}))"
        is_text = rf"NOT regexp_matches({text}, '[\x00-\x08\x0e-\x1f\x7f]')"
        return f"CASE WHEN {is_text} THEN tidy({text}) ELSE lower(hex({column})) END"
    # A data frame holds whole numbers as floats if any is missing, and some databases as decimals.
    if kind in ("FLOAT", "DOUBLE") or kind.startswith("DECIMAL"):
        return rf"tidy(regexp_replace({column}::VARCHAR, '\.0+$|^-?nan$', ''))"
    return f"tidy({column}::VARCHAR)"
