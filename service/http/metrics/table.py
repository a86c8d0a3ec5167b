"""The numbers of all workers, in memory that they share: a row of floats for each.

prometheus-client's multiprocess mode takes a lock and asks for the process id on every update, and
a request makes ten. Here a cell has one writer, so an update is one addition. A worker's
replacement carries on in its row, so counters never fall and the table never grows.
"""

import itertools
import mmap
import os
import tempfile
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

from service.http.metrics.families import (
    BLOCKLIST_ENTRIES,
    FAMILIES,
    IS_SERVING,
    MODEL_ID,
    NO_MODEL,
    OF_REQUESTS,
    PUBLISHED_AT,
    RESTARTS,
    STALE_BLOCKLIST,
    Family,
)

Series = tuple[object, ...]  # the model's name, and the values of the family's labels


class Serving(NamedTuple):
    model_id: str
    published_at: float


def new_shared_file() -> BinaryIO:
    """In memory where the system allows, since writing to a mapped file can wait for the disk."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("parabel"), "r+b")
    return tempfile.TemporaryFile()


class Table:
    def __init__(self, descriptor: int, names: Sequence[str], n_workers: int) -> None:
        self.names, self.n_workers = names, n_workers
        self._starts: dict[tuple[str, Series], int] = {}
        self._width = 0
        for family in FAMILIES:
            for series in self.series(family):
                self._starts[family.name, series] = self._width
                self._width += family.n_cells
        size = 8 * self._width * n_workers
        os.ftruncate(descriptor, size)
        self._cells = memoryview(mmap.mmap(descriptor, size)).cast("d")

    def series(self, family: Family) -> Iterator[Series]:
        models = [*self.names, NO_MODEL] if family in OF_REQUESTS else self.names
        return itertools.product(models, *(values for _, values in family.labels))

    def cells(self, worker: int, family: Family, *series: object) -> "memoryview[float]":
        start = worker * self._width + self._starts[family.name, series]
        return self._cells[start : start + family.n_cells]

    def set_serving(self, worker: int, name: str, serving: Serving) -> None:
        self._id_cell(worker, name)[0] = int(serving.model_id, 16)
        self.cells(worker, PUBLISHED_AT, name)[0] = serving.published_at
        self.cells(worker, IS_SERVING, name)[0] = 1

    def last_served(self, worker: int, name: str) -> Serving | None:
        """It outlasts the worker."""
        model_id = self._id_cell(worker, name)[0]
        published_at = self.cells(worker, PUBLISHED_AT, name)[0]
        return Serving(f"{model_id:016x}", published_at) if model_id else None

    def mark_dead(self, worker: int, *, is_replaced: bool) -> None:
        for name in self.names:
            self.cells(worker, IS_SERVING, name)[0] = 0
            self.cells(worker, RESTARTS, name)[0] += is_replaced

    def set_blocklist(self, *, is_stale: bool, n_entries: int | None = None) -> None:
        """For the supervisor, which uses the first row."""
        for name in self.names:
            self.cells(0, STALE_BLOCKLIST, name)[0] = is_stale
            if n_entries is not None:
                self.cells(0, BLOCKLIST_ENTRIES, name)[0] = n_entries

    def _id_cell(self, worker: int, name: str) -> memoryview:
        return self.cells(worker, MODEL_ID, name).cast("B").cast("Q")
