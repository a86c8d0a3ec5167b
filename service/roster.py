"""Which model each worker serves, in memory that the workers and their supervisor share.

A worker that replaces another looks here for the model to fall back on. The metrics only report it.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from service.shared_memory import map_shared

_ENTRY = struct.Struct("QdQ")  # a model's id, or 0; when it was published; whether it is served now
_IS_SERVED = slice(_ENTRY.size - 8, _ENTRY.size)


class Serving(NamedTuple):
    model_id: str
    published_at: float


class Roster:
    """An entry for each worker and name. Its worker writes it, or the supervisor once that ends."""

    def __init__(self, descriptor: int, names: Sequence[str], n_workers: int) -> None:
        self._names, self._n_workers = list(names), n_workers
        self._memory = map_shared(descriptor, _ENTRY.size * len(names) * n_workers)

    def set_serving(self, worker: int, name: str, serving: Serving) -> None:
        entry = _ENTRY.pack(int(serving.model_id, 16), serving.published_at, True)
        self._entry(worker, name)[:] = entry

    def mark_dead(self, worker: int) -> None:
        """What it served is kept for its replacement."""
        for name in self._names:
            self._entry(worker, name)[_IS_SERVED] = bytes(8)

    def serving(self, name: str) -> dict[int, Serving]:
        """By each worker that has this model warm."""
        entries = {worker: self._read(worker, name) for worker in range(self._n_workers)}
        return {worker: last for worker, (last, is_served) in entries.items() if last and is_served}

    def last_served(self, worker: int, name: str) -> Serving | None:
        """What this worker's predecessor had, or else another worker. None in a new server."""
        workers = (worker, *range(self._n_workers))
        return next(filter(None, (self._read(one, name)[0] for one in workers)), None)

    def _read(self, worker: int, name: str) -> tuple[Serving | None, bool]:
        model_id, published_at, is_served = _ENTRY.unpack(self._entry(worker, name))
        return Serving(f"{model_id:016x}", published_at) if model_id else None, bool(is_served)

    def _entry(self, worker: int, name: str) -> memoryview:
        start = _ENTRY.size * (worker * len(self._names) + self._names.index(name))
        return self._memory[start : start + _ENTRY.size]
