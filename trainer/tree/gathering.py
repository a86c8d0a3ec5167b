"""Copying out the rows of one node, so that its work fits in cache."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import (
    DenseRows,
    Indices,
    Longs,
    SparseRows,
    VectorRows,
)
from model_store.kernels.jit import helper, kernel
from model_store.kernels.simd import prefetch
from trainer.runtime.spill import empty_array

_ROWS_AHEAD, _ENTRIES_AHEAD = 4, 32


def gather_vectors(
    rows: VectorRows, which: Indices, places: Indices, folder: Path
) -> tuple[VectorRows, Indices]:
    """As `gather`, but dense rows keep every feature, and are not copied."""
    if isinstance(rows, SparseRows):
        return gather(rows, which, places, folder)
    offsets = np.append(rows.offsets[which], len(rows.values))
    return DenseRows(offsets, rows.values), np.arange(len(places), dtype=np.uint32)


def gather(
    rows: SparseRows, which: Indices, places: Indices, folder: Path
) -> tuple[SparseRows, Indices]:
    """Copy some rows, and renumber the indices that they use from 0, in the order they appear.

    Also gives the old index for each new one. `places` is scratch, with a zero for each old index
    before the call and after it.
    """
    given = SparseRows(_read_only(rows.offsets), _read_only(rows.indices), _read_only(rows.values))
    size = _count_entries(given.offsets, which)
    entries = (empty_array(size, dtype, folder) for dtype in (np.uint32, np.float32))
    local = SparseRows(np.zeros(len(which) + 1, np.int64), *entries)
    return local, _renumber(given, which, places, local)


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    """So that one compiled kernel serves stored rows and gathered ones."""
    view = array.view()
    view.flags.writeable = False
    return view


@kernel
def _count_entries(offsets: Longs, which: Indices) -> int:
    size = 0
    for i in which:
        size += offsets[i + 1] - offsets[i]
    return size


@kernel
def _renumber(rows: SparseRows, which: Indices, places: Indices, local: SparseRows) -> Indices:
    size = 0
    for i in range(len(which)):
        prefetch(rows.offsets, which[min(i + 2 * _ROWS_AHEAD, len(which) - 1)])
        ahead = rows.offsets[which[min(i + _ROWS_AHEAD, len(which) - 1)]]
        prefetch(rows.indices, ahead)
        prefetch(rows.values, ahead)
        start, stop = rows.offsets[which[i]], rows.offsets[which[i] + 1]
        _copy(rows.indices[start:stop], local.indices[size:])
        _copy(rows.values[start:stop], local.values[size:])
        local.offsets[i + 1] = size = size + stop - start
    columns = np.empty(min(size, len(places)) + 1, np.uint32)
    indices, n_columns = local.indices, 0
    for at in range(size):
        prefetch(places, indices[min(at + _ENTRIES_AHEAD, size - 1)])
        column = indices[at]
        place = places[column]
        is_new = place == 0
        columns[n_columns] = column
        n_columns += is_new
        place += is_new * n_columns
        places[column], indices[at] = place, place - 1
    for at in range(n_columns):
        places[columns[at]] = 0
    return columns[:n_columns]


@helper
def _copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    for at in range(len(source)):
        target[at] = source[at]
