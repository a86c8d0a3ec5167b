"""Algorithm 1's label vectors: the weighted sum of a label's rows, scaled to unit length."""

import math
from concurrent.futures import Executor
from pathlib import Path

import numpy as np

from model_store.inputs.features import count_features
from model_store.inputs.layouts import as_matrix, from_matrix
from model_store.kernels.arrays import DenseRows, SparseRows, VectorRows
from model_store.kernels.jit import kernel
from trainer.prepare.matrices import Matrices, summed_entries
from trainer.prepare.unit_rows import unit_dense_rows
from trainer.runtime.spans import SPAN_SIZE, split_by_size
from trainer.runtime.sparse import as_scipy, new_sparse_rows
from trainer.runtime.spill import join_parts


def label_vectors(matrices: Matrices, executor: Executor, folder: Path | None) -> VectorRows:
    """A vector's features are in no order. Rows that cancel out give a vector of zeros."""
    space, rows, label_rows = matrices
    n_features, work = count_features(space), summed_entries(matrices)
    spans = split_by_size(work, max(SPAN_SIZE, n_features))  # each clears a table of features
    if isinstance(rows, DenseRows):  # scipy adds the rows in order, and calls no threaded BLAS
        pairs, matrix = as_scipy(label_rows, len(rows.offsets) - 1), as_matrix(rows, n_features)

        def sum_dense(span: range) -> DenseRows:
            sums = from_matrix(pairs[span.start : span.stop] @ matrix)
            return unit_dense_rows(sums, n_features, range(len(span)))

        return join_parts(executor.map(sum_dense, spans), folder)

    def sum_sparse(span: range) -> SparseRows:
        capacity = min(work[span.stop] - work[span.start], len(span) * n_features)
        return _sum_rows(rows, label_rows, span.start, span.stop, n_features, capacity)

    return join_parts(executor.map(sum_sparse, spans), folder)


@kernel
def _sum_rows(
    rows: SparseRows, label_rows: SparseRows, start: int, stop: int, n_features: int, capacity: int
) -> SparseRows:
    vectors = new_sparse_rows(stop - start, capacity)
    places, size = np.full(n_features, -1, np.int64), 0
    for label in range(start, stop):
        first = size
        for pair in range(label_rows.offsets[label], label_rows.offsets[label + 1]):
            row, weight = label_rows.indices[pair], label_rows.values[pair]
            for at in range(rows.offsets[row], rows.offsets[row + 1]):
                feature = rows.indices[at]
                if places[feature] < first:
                    places[feature], vectors.indices[size], vectors.values[size] = size, feature, 0
                    size += 1
                vectors.values[places[feature]] += weight * rows.values[at]
        squares = 0.0
        for at in range(first, size):
            squares += np.float64(vectors.values[at]) ** 2
        for at in range(first, size if squares > 0 else first):
            vectors.values[at] /= math.sqrt(squares)
        vectors.offsets[label - start + 1] = size
    return SparseRows(vectors.offsets, vectors.indices[:size].copy(), vectors.values[:size].copy())
