"""The model's arrays for the trees, the path from each label to its root, and the labels."""

import numpy as np

from model_store.inputs.strings import Strings
from model_store.kernels.arrays import Floats, Indices, SparseRows, offsets_of
from model_store.model.forest import Forest, Paths, number_blocks
from model_store.model.label_table import NO_STRINGS, LabelArrays, LabelTable
from model_store.model.reranker import TEXT_INPUTS, Reranker
from trainer.prepare.examples import Examples
from trainer.prepare.matrices import Matrices
from trainer.solving.merging import Columns
from trainer.tree.shape import Shape


def pack_forest(shape: Shape, orders: Indices, columns: Columns, edge_cost: int) -> Forest:
    """`orders` holds the labels' numbers in the model."""
    n_trees, n_nodes = len(orders), len(shape.starts)
    roots = np.arange(n_trees, dtype=np.uint32) * np.uint32(n_nodes)
    widths, is_leaf = shape.widths, shape.is_leaf
    firsts = np.where(is_leaf, shape.starts, shape.children[:-1])
    places = np.arange(widths.sum()) + np.repeat(firsts - offsets_of(widths)[:-1], widths)
    in_leaf = np.repeat(is_leaf, widths)
    targets = np.empty((n_trees, len(places)), np.uint32)
    targets[:, in_leaf] = orders[:, places[in_leaf]]
    targets[:, ~in_leaf] = roots[:, None] + places[~in_leaf]
    node_columns = offsets_of(np.tile(widths, n_trees))
    return Forest(
        roots,
        np.tile(is_leaf, n_trees).astype(np.uint8),
        node_columns,
        number_blocks(node_columns),
        targets.ravel(),
        columns.biases,
        columns.scales,
        edge_cost,
    )


def trace_paths(forest: Forest) -> Paths:
    n_trees = len(forest.roots)
    in_leaf = np.repeat(forest.is_leaf == 1, np.diff(forest.node_columns))
    edges = np.full(len(forest.is_leaf), -1)
    edges[forest.targets[~in_leaf]] = np.flatnonzero(~in_leaf)
    columns = np.flatnonzero(in_leaf[: len(in_leaf) // n_trees])  # every tree has the same shape
    label_columns = np.empty((n_trees, len(columns)), np.uint32)
    for homes, targets in zip(label_columns, forest.targets.reshape(n_trees, -1), strict=True):
        homes[:] = columns[np.argsort(targets[columns])]
    return Paths(label_columns.ravel(), edges)


def pack_labels(examples: Examples, matrices: Matrices, reranker: Reranker | None) -> LabelTable:
    strings, names = examples.labels.strings or NO_STRINGS, examples.names or NO_STRINGS
    arrays = LabelArrays(examples.numbers, examples.counts.astype(np.uint32), strings, names)
    if reranker is not None:
        if not np.isin(reranker.inputs, TEXT_INPUTS).any():
            examples = examples._replace(texts=None)
        texts, vectors = _label_texts(examples, matrices)
        arrays = arrays._replace(priors=_priors(examples), texts=texts, vectors=vectors)
    return LabelTable(len(examples.labels), arrays)


def _priors(examples: Examples) -> Floats:
    n_labels, counts = len(examples.numbers), examples.counts
    labels = np.repeat(np.arange(n_labels), counts)
    log_weights = np.bincount(labels, np.log(examples.label_rows.values), n_labels)
    priors = np.column_stack([np.log1p(counts), log_weights / np.maximum(counts, 1)])
    return priors.astype(np.float32).ravel()


def _label_texts(examples: Examples, matrices: Matrices) -> tuple[Strings, SparseRows]:
    """Each label's text, and its row, which are the last rows of the matrix. Both may be empty."""
    n_labels = len(examples.numbers)
    if examples.texts is None:
        offsets = np.zeros(n_labels + 1, np.int64)
        no_rows = SparseRows(offsets, np.empty(0, np.uint32), np.empty(0, np.float32))
        return Strings(offsets, np.empty(0, np.uint8)), no_rows
    assert isinstance(matrices.rows, SparseRows)
    offsets, features, values = matrices.rows
    first = offsets[-n_labels - 1]
    own = SparseRows(offsets[-n_labels - 1 :] - first, features[first:], values[first:])
    return examples.texts, own
