"""The two layouts of vectors, and the way from each to the other."""

import numpy as np

from model_store.kernels.arrays import (
    DenseRows,
    Floats,
    SparseRows,
    VectorRows,
    offsets_of,
    rows_of,
)


def is_dense(values: Floats, n_rows: int, width: int) -> bool:
    """Whether at most half of the numbers are zero, which makes the dense layout the smaller."""
    return 2 * int(np.count_nonzero(values)) >= n_rows * width > 0


def from_matrix(matrix: Floats) -> DenseRows:
    n_rows, width = matrix.shape
    return DenseRows(np.arange(n_rows + 1, dtype=np.int64) * width, matrix.ravel())


def as_matrix(rows: VectorRows, width: int) -> Floats:
    """A view, if they are dense. Repeated indices are summed, and scaled if that overflows."""
    n_rows, span = len(rows.offsets) - 1, slice(rows.offsets[0], rows.offsets[-1])
    if isinstance(rows, DenseRows):
        return rows.values[span].reshape(n_rows, width)
    matrix = np.zeros((n_rows, width), np.float32)
    places = rows_of(rows.offsets), rows.indices[span]
    with np.errstate(over="ignore"):
        np.add.at(matrix, places, rows.values[span])
    for i in np.flatnonzero(~np.isfinite(matrix).all(axis=1)):
        row = slice(*rows.offsets[i : i + 2])
        sums = np.bincount(rows.indices[row], rows.values[row], width)
        matrix[i] = sums / max(np.abs(sums).max(), 1)
    return matrix


def as_dense(rows: VectorRows, width: int) -> DenseRows:
    return rows if isinstance(rows, DenseRows) else from_matrix(as_matrix(rows, width))


def as_sparse(rows: VectorRows, width: int) -> SparseRows:
    if isinstance(rows, SparseRows):
        return rows
    matrix = as_matrix(rows, width)
    is_there = matrix != 0
    indices = np.broadcast_to(np.arange(width, dtype=np.uint32), matrix.shape)[is_there]
    return SparseRows(offsets_of(is_there.sum(axis=1)), indices, matrix[is_there])
