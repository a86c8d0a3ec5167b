"""Parquet files."""

from pathlib import Path

import duckdb

from model_store.errors import DataError
from trainer.readers.columns import describe_missing, find_columns
from trainer.readers.reading import Reading
from trainer.readers.tables.database import Database
from trainer.readers.tables.table import Table, damaged

_SCAN = "read_parquet($file, hive_partitioning = false, binary_as_string = true)"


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
        (n_rows,) = database.run(f"SELECT count(*) FROM {_SCAN}", parameters)
    except duckdb.Error as error:
        raise damaged(path, link, error) from None
    names, types = [row[0] for row in described], [row[1] for row in described]
    try:
        columns = find_columns(names, reading)
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    if columns.missing:
        raise DataError(f"{path}: no column is named {describe_missing(columns.missing, names)}")
    for place in [*columns.text, columns.html, columns.id]:
        if place is not None and _is_nested(types[place]):
            hint = "; name a column of vectors with --vector-column" * (place in columns.text)
            raise DataError(f"{path}: the column {names[place]!r} must hold text or numbers{hint}")
    return Table(
        path,
        link,
        f"{_SCAN} AS t({', '.join(f'c{i}' for i in range(len(names)))})",
        [_cell(f"c{i}", kind) for i, kind in enumerate(types)],
        columns,
        any(p is not None and _is_nested(types[p]) for p in (columns.label, columns.weight)),
        n_rows,
        None,
        lambda row: f"row {row + 1}",
    )


def _is_nested(kind: str) -> bool:
    return kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "UNION"))


def _cell(column: str, kind: str) -> str:
    if _is_nested(kind):
        return column
    if kind in ("FLOAT", "DOUBLE"):  # a data frame holds whole numbers so where any is missing
        return rf"tidy(regexp_replace({column}::VARCHAR, '\.0$|^-?nan$', ''))"
    return f"tidy({column}::VARCHAR)"
