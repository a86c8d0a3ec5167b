"""Making `SparseRows`, and converting them to and from scipy."""

from typing import Any

import numpy as np
import scipy.sparse

from model_store.inputs.layouts import as_sparse
from model_store.kernels.arrays import (
    Mask,
    SparseRows,
    VectorRows,
    offsets_of,
)
from model_store.kernels.jit import allocator


def as_scipy(rows: VectorRows, width: int) -> Any:
    rows = as_sparse(rows, width)
    shape = (len(rows.offsets) - 1, width)
    return scipy.sparse.csr_matrix((rows.values, rows.indices.view(np.int32), rows.offsets), shape)


def from_scipy(matrix: Any) -> SparseRows:
    indices = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return SparseRows(matrix.indptr.astype(np.int64), indices, matrix.data)


def only_entries(rows: SparseRows, is_kept: Mask) -> SparseRows:
    offsets = offsets_of(is_kept)[rows.offsets]
    return SparseRows(offsets, rows.indices[is_kept], rows.values[is_kept])


@allocator
def new_sparse_rows(n_rows: int, capacity: int) -> SparseRows:
    """Rows to be filled from the first on."""
    offsets = np.empty(n_rows + 1, np.int64)
    offsets[0] = 0
    return SparseRows(offsets, np.empty(capacity, np.uint32), np.empty(capacity, np.float32))
