"""Algorithm 1's label vectors: the weighted sum of a label's rows, scaled to unit length."""

import math
from concurrent.futures import Executor
from pathlib import Path

import numpy as np

from model_store.arrays import DenseRows, Longs, SparseRows, VectorRows, offsets_of
from model_store.features import count_features
from model_store.jit import kernel
from model_store.layouts import as_matrix, from_matrix
from trainer.batches import SPAN_SIZE, split_by_size
from trainer.problem import Problem
from trainer.sparse import as_scipy, new_sparse_rows
from trainer.spill import join_parts
from trainer.unit_rows import unit_dense_rows


def label_vectors(problem: Problem, executor: Executor, folder: Path | None) -> VectorRows:
    """A vector's features are in no order. Rows that cancel out give a vector of zeros."""
    space, rows, label_rows = problem
    n_features, work = count_features(space), summed_entries(problem)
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


def summed_entries(problem: Problem) -> Longs:
    """As offsets: how many entries the rows of each label have."""
    _, rows, label_rows = problem
    return offsets_of(np.diff(rows.offsets)[label_rows.indices])[label_rows.offsets]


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
