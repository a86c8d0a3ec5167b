"""Algorithm 1's label vectors: the weighted sum of a label's rows, scaled to unit length."""

import math
from concurrent.futures import Executor

import numpy as np

from model_store.arrays import DenseRows, SparseRows, VectorRows, offsets_of
from model_store.jit import kernel
from model_store.layouts import as_matrix, from_matrix
from trainer.batches import split_by_size
from trainer.sparse import as_scipy, join_sparse_rows, new_sparse_rows
from trainer.unit_rows import vector_rows
from trainer.workspace import LABEL_ROWS, ROWS, Workspace


def label_vectors(workspace: Workspace, n_features: int, executor: Executor) -> VectorRows:
    """A vector's features are in no order. Rows that cancel out give a vector of zeros."""
    rows, label_rows = workspace.read_rows(ROWS), workspace.read(LABEL_ROWS, SparseRows)
    if isinstance(rows, DenseRows):  # scipy adds the rows in order, and calls no threaded BLAS
        sums = as_scipy(label_rows, len(rows.offsets) - 1) @ as_matrix(rows, n_features)
        return vector_rows(from_matrix(sums), n_features, executor)
    work = offsets_of(np.diff(rows.offsets)[label_rows.indices])[label_rows.offsets]
    tasks = [
        executor.submit(_sum_span, workspace, n_features, span, work[span.stop] - work[span.start])
        for span in split_by_size(work)
    ]
    return join_sparse_rows([task.result() for task in tasks])


def _sum_span(workspace: Workspace, n_features: int, labels: range, work: int) -> SparseRows:
    rows, label_rows = workspace.read(ROWS, SparseRows), workspace.read(LABEL_ROWS, SparseRows)
    capacity = min(work, len(labels) * n_features)
    return _sum_rows(rows, label_rows, labels.start, labels.stop, n_features, capacity)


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
