"""Making, joining and selecting `SparseRows`, and selecting rows of either layout."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse

from model_store.arrays import (
    DenseRows,
    Indices,
    Mask,
    SparseRows,
    VectorRows,
    join_offsets,
    offsets_of,
)
from model_store.jit import allocator, kernel
from model_store.layouts import as_sparse
from model_store.simd import prefetch

_ROWS_AHEAD = 4


def as_scipy(rows: VectorRows, width: int) -> Any:
    rows = as_sparse(rows, width)
    shape = (len(rows.offsets) - 1, width)
    return scipy.sparse.csr_matrix((rows.values, rows.indices.view(np.int32), rows.offsets), shape)


def from_scipy(matrix: Any) -> SparseRows:
    indices = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return SparseRows(matrix.indptr.astype(np.int64), indices, matrix.data)


def join_sparse_rows(parts: Sequence[SparseRows]) -> SparseRows:
    offsets, indices, values = zip(*parts, strict=True)
    return SparseRows(join_offsets(offsets), np.concatenate(indices), np.concatenate(values))


def only_entries(rows: SparseRows, is_kept: Mask) -> SparseRows:
    offsets = offsets_of(is_kept)[rows.offsets]
    return SparseRows(offsets, rows.indices[is_kept], rows.values[is_kept])


@allocator
def new_sparse_rows(n_rows: int, capacity: int) -> SparseRows:
    """Rows to be filled from the first on."""
    offsets = np.empty(n_rows + 1, np.int64)
    offsets[0] = 0
    return SparseRows(offsets, np.empty(capacity, np.uint32), np.empty(capacity, np.float32))


def gather_vectors(rows: VectorRows, which: Indices, places: Indices) -> tuple[VectorRows, Indices]:
    """As `gather`. Dense rows keep every column, and are long enough to be read where they lie."""
    if isinstance(rows, SparseRows):
        return gather(rows, which, places)
    offsets = np.append(rows.offsets[which], len(rows.values))
    return DenseRows(offsets, rows.values), np.arange(len(places), dtype=np.uint32)


@kernel
def gather(rows: SparseRows, which: Indices, places: Indices) -> tuple[SparseRows, Indices]:
    """Some rows, with their columns renumbered as they appear, and each new column's old number.

    A node uses few of all columns, so after this its work fits in cache. `places` is scratch, with
    a zero for each column before the call and after it.
    """
    size = 0
    for i in which:
        size += rows.offsets[i + 1] - rows.offsets[i]
    local = new_sparse_rows(len(which), size)
    columns = np.empty(min(size, len(places)) + 1, np.uint32)
    size = n_columns = 0
    for i in range(len(which)):
        ahead = rows.offsets[which[min(i + _ROWS_AHEAD, len(which) - 1)]]
        prefetch(rows.indices, ahead)
        prefetch(rows.values, ahead)
        for at in range(rows.offsets[which[i]], rows.offsets[which[i] + 1]):
            column = rows.indices[at]
            is_new = places[column] == 0
            columns[n_columns] = column
            n_columns += is_new
            places[column] += is_new * n_columns
            local.indices[size], local.values[size] = places[column] - 1, rows.values[at]
            size += 1
        local.offsets[i + 1] = size
    for at in range(n_columns):
        places[columns[at]] = 0
    return local, columns[:n_columns]
