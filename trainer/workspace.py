"""The folder through which tasks share arrays, so that a task carries a path and not a matrix."""

from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from model_store.arrays import DenseRows, SparseRows, VectorRows
from model_store.container import Arrays, map_container, write_container

ROWS, LABEL_ROWS, LABEL_VECTORS = "rows", "label-rows", "label-vectors"
SHAPE, ORDERS = "shape", "orders"

Record = TypeVar("Record", bound=NamedTuple)


class Workspace(NamedTuple):
    folder: Path

    def write(self, name: str, record: NamedTuple) -> None:
        """Store a named tuple of arrays. It appears whole or not at all."""
        write_container(self.folder / name, record._asdict(), {})

    def read(self, name: str, kind: type[Record]) -> Record:
        """Map a stored tuple. Its arrays are read-only."""
        arrays: Any = self._map(name)
        return kind._make(arrays[field] for field in kind._fields)

    def read_rows(self, name: str) -> VectorRows:
        """In whichever layout they were stored."""
        arrays = self._map(name)
        return SparseRows(**arrays) if "indices" in arrays else DenseRows(**arrays)

    def _map(self, name: str) -> Arrays:
        with (self.folder / name).open("rb") as file:
            return map_container(file, verify=False).arrays
