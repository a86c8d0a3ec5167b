"""The folder through which tasks share arrays, so that a task carries a path and not a matrix.

A file appears whole or not at all, and its bytes follow from its name. So a step whose file is
there need not run again.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from model_store.kernels.arrays import DenseRows, SparseRows, VectorRows
from model_store.model.container import Pieces, map_container, write_container
from model_store.model.nested import flatten, unflatten

SPACE, ROWS, LABEL_ROWS, LABEL_VECTORS = "space", "rows", "label-rows", "label-vectors"
SHAPE, ORDERS, MODEL = "shape", "orders", "model"

Record = TypeVar("Record", bound=NamedTuple)


class ArraysOnDisk(NamedTuple):
    folder: Path

    def names(self) -> set[str]:
        """A listing, since NFS may remember that a name was missing after a worker adds it."""
        return set(os.listdir(self.folder))  # noqa: PTH208

    def inside(self, name: str) -> "ArraysOnDisk":
        (self.folder / name).mkdir(exist_ok=True)
        return ArraysOnDisk(self.folder / name)

    def write(self, name: str, record: NamedTuple) -> None:
        """Store a named tuple of arrays or `Pieces`, numbers, and other such tuples."""
        fields = dict(flatten(record))
        arrays = {key: one for key, one in fields.items() if isinstance(one, np.ndarray | Pieces)}
        facts = {key: value for key, value in fields.items() if key not in arrays}
        write_container(self.folder / name, arrays, facts)

    def read(self, name: str, *kinds: type[Record]) -> Record:
        """Map a stored tuple, as whichever of `kinds` has its fields. Its arrays are read-only."""
        with (self.folder / name).open("rb") as file:
            facts, arrays, _ = map_container(file, verify=False)
        fields: Any = {**facts, **arrays}
        own = {path.partition(".")[0] for path in fields}
        return unflatten(next(kind for kind in kinds if own == set(kind._fields)), fields.get)

    def read_rows(self, name: str) -> VectorRows:
        layouts: tuple[type[VectorRows], ...] = SparseRows, DenseRows
        return self.read(name, *layouts)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            (self.folder / name).unlink(missing_ok=True)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
