"""A DuckDB that keeps to a bound on memory, spills to a scratch folder, and downloads nothing."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from trainer.runtime.scratch import no_room, scratch_folder, writing_scratch

_FIRST_MEMORY, _MOST_MEMORY = 256, 16_384  # MB
_MOST_THREADS = 2  # each needs about 125 MB
_BATCH_ROWS = 256
SPILL = "spill"  # in the scratch folder
_SPACES = r"[\t-\r\x1c-\x1f\x85\pZ]+"  # those of `str.strip`
# DuckDB's `trim` leaves tabs and line ends, or if told of them takes ten times as long as a scan.
_TIDY = f"""CREATE MACRO tidy(x) AS CASE
    WHEN ascii(x) BETWEEN 33 AND 126 AND ascii(x[-1]) BETWEEN 33 AND 126 THEN x
    ELSE nullif(regexp_replace(x, '^{_SPACES}|{_SPACES}$', '', 'g'), '') END"""


class Database:
    """DuckDB holds 2,048 rows at a time however long they are, so a query that runs out of memory
    is run again with twice as much.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection, folder: Path) -> None:
        self._connection, self._memory, self.folder = connection, _FIRST_MEMORY, folder

    def run(self, query: str, parameters: dict[str, Any] | None = None) -> tuple[Any, ...]:
        """Gives the first row, if there is one."""
        rows = list(self.stream(query, parameters))
        return rows[0] if rows else ()

    def stream(self, query: str, parameters: dict[str, Any] | None = None) -> Iterator[Any]:
        """The rows, which must have a fixed order, a few at a time. Others may run meanwhile."""
        n_given = 0
        while True:
            with self._attempt() as cursor:
                cursor.execute(query, parameters)
                n_fetched = 0
                while rows := cursor.fetchmany(_BATCH_ROWS):
                    yield from rows[max(n_given - n_fetched, 0) :]
                    n_fetched += len(rows)
                    n_given = max(n_given, n_fetched)
                return

    def arrays(self, query: str) -> list[NDArray[Any]]:
        while True:
            with self._attempt() as cursor:
                return list(map(np.asarray, cursor.execute(query).fetchnumpy().values()))

    @contextlib.contextmanager
    def _attempt(self) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            with self._connection.cursor() as cursor:
                cursor.execute("SET enable_progress_bar = false")
                yield cursor
        except RuntimeError as error:  # how DuckDB passes on Ctrl-C
            if str(error) == "Query interrupted":
                raise KeyboardInterrupt from None
            raise
        except duckdb.Error as error:  # in mid-stream, its class is lost
            if "Out of Memory Error" not in str(error) or self._memory >= _MOST_MEMORY:
                raise
            self._memory *= 2
            self._connection.execute(f"SET memory_limit = '{self._memory}MB'")


@contextlib.contextmanager
def open_database(threads: int, parent: Path | None = None) -> Iterator[Database]:
    """Its macro `tidy` strips a string, and gives NULL for a blank one."""
    with scratch_folder(parent) as folder, writing_scratch(folder):
        if str(folder).encode(errors="replace") != os.fsencode(folder):  # DuckDB takes only UTF-8
            raise no_room(folder, "their folder's name is not text")
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "enable_external_file_cache": False,
            "memory_limit": f"{_FIRST_MEMORY}MB",
            "temp_directory": str(folder / SPILL),
            "threads": min(threads, _MOST_THREADS),
        }
        try:
            with duckdb.connect(config=config) as connection:
                connection.execute(_TIDY)
                yield Database(connection, folder)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise no_room(folder, first_line(error)) from None


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]
