"""A DuckDB that keeps to a bound on memory, spills to a scratch folder, and downloads nothing."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from trainer.scratch import no_room, scratch_folder

_MEMORY = "640MB"
_MOST_THREADS = 4  # each needs about 125 MB of it
_BATCH_ROWS = 2048
_SPACES = "".join(c for c in map(chr, range(0x3001)) if c.isspace())  # those of `str.strip`


class Database(NamedTuple):
    connection: duckdb.DuckDBPyConnection
    folder: Path

    def run(self, query: str, parameters: dict[str, Any] | None = None) -> tuple[Any, ...]:
        """Gives the first row, if there is one."""
        rows = self.connection.execute(query, parameters).fetchall()
        return rows[0] if rows else ()

    def stream(self, query: str, parameters: dict[str, Any] | None = None) -> Iterator[Any]:
        """Every row, holding few at a time. Other queries may run meanwhile."""
        with self.connection.cursor() as cursor:
            cursor.execute(query, parameters)
            while rows := cursor.fetchmany(_BATCH_ROWS):
                yield from rows


@contextlib.contextmanager
def open_database(threads: int) -> Iterator[Database]:
    """Its macro `tidy` strips a string, and gives NULL for a blank one."""
    with scratch_folder() as folder:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": _MEMORY,
            "temp_directory": str(folder / "spill"),
            "threads": min(threads, _MOST_THREADS),
        }
        try:
            with duckdb.connect(config=config) as connection:
                connection.execute("SET enable_progress_bar = false")
                connection.execute(f"CREATE MACRO tidy(x) AS nullif(trim(x, '{_SPACES}'), '')")
                yield Database(connection, folder)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise no_room(first_line(error)) from None


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]
