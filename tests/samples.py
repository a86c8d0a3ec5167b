"""Small synthetic inputs."""

import numpy as np
import scipy.sparse

from model_store.kernels.arrays import DenseRows, SparseRows


def topic_matrices(n_rows, n_features, n_labels, seed=0):
    """X and Y, where each label brings a few features of its own, and every label has a row."""
    rng = np.random.default_rng(seed)
    y = np.zeros((n_rows, n_labels))
    y[np.arange(max(n_rows, n_labels)) % n_rows, np.arange(max(n_rows, n_labels)) % n_labels] = 1
    y[np.arange(n_rows), rng.integers(n_labels, size=n_rows)] = 1
    topics = np.zeros((n_labels, n_features))
    for topic in topics:
        topic[rng.choice(n_features, 3, replace=False)] = rng.uniform(0.5, 2, 3)
    noise = rng.normal(size=(n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.04)
    return scipy.sparse.csr_array((y @ topics + noise).astype(np.float32)), scipy.sparse.csr_array(
        y
    )


def embeddings(n_rows, width, n_labels, seed=0):
    """A dense X and label lists, where a row is near the mean of its two labels' own vectors."""
    rng = np.random.default_rng(seed)
    labels = np.column_stack([np.arange(n_rows) % n_labels, rng.integers(n_labels, size=n_rows)])
    x = rng.normal(size=(n_labels, width))[labels].sum(axis=1) + rng.normal(size=(n_rows, width))
    return x.astype(np.float32), [sorted({str(label) for label in row}) for row in labels]


def unit(matrix):
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix / np.where(lengths > 0, lengths, 1)


def sparse_rows(matrix):
    matrix = scipy.sparse.csr_array(np.asarray(matrix, np.float32))
    return SparseRows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data)


def dense_rows(matrix):
    matrix = np.asarray(matrix, np.float32)
    return DenseRows(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel())


def dense(rows, width):
    if isinstance(rows, DenseRows):
        return rows.values.reshape(-1, width)
    shape = (len(rows.offsets) - 1, width)
    return scipy.sparse.csr_array((rows.values, rows.indices, rows.offsets), shape).toarray()
