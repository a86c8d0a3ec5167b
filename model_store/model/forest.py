"""The trees and their weights, as flat arrays. `docs/format.md` describes the layout.

A *column* is one classifier: a child of an inner node, or a label of a leaf. A *block* is up to
256 adjacent columns of one node, and a *group* is 256 consecutive blocks.

Weights are stored by feature. A *segment* is one feature's weights in one block, and a *run* is
its segments in one group. A model trained on dense rows has a plain matrix instead.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Bytes, Floats, Indices, Longs, offsets_of
from model_store.kernels.simd import N_BYTES, N_LANES

BLOCK_COLUMNS = 256  # so that one byte names a column in a block
GROUP_BLOCKS = 256  # so that one byte names a block in a group
# Zeros at the ends of arrays, for vector loads that run past the last item.
ITEM_PADDING = N_LANES  # of `biases`, `scales`, `run_groups` and `run_starts`
RUN_PADDING = N_BYTES  # of `runs`

# How a margin becomes a cost, which is a negative log-likelihood.
SQUARED_HINGE, CUBED_HINGE, LOGISTIC = range(3)


class Forest(NamedTuple):
    """Trees lie one after another, each in breadth-first order."""

    roots: Indices
    is_leaf: Bytes
    node_columns: Longs  # where each node's columns start, and where all end
    node_blocks: Longs  # where each node's blocks start, and where all end
    targets: Indices  # each column's child or label
    biases: Floats
    scales: Floats  # what one step of a column's int8 weights is worth
    edge_cost: int


class Weights(NamedTuple):
    """Where each feature's runs are. `model_store.model.runs` describes their bytes."""

    feature_runs: Longs  # where each feature's runs start in `run_groups`, and where all end
    feature_bytes: Longs  # where each feature's runs start in `runs`, and where all end
    run_groups: Indices  # ascending within a feature
    run_starts: Indices  # counted from the feature's first byte
    runs: Bytes


class DenseWeights(NamedTuple):
    matrix: NDArray[np.int8]  # columns by features, flat; zeros pad each column to whole vectors


AnyWeights = Weights | DenseWeights


class Paths(NamedTuple):
    """The way up a tree, for scoring or explaining a label that is given."""

    label_columns: Indices  # trees by places: a label's column, counted from its tree's first
    node_edges: Longs  # the column that leads to each node, or -1 for a root


def number_blocks(node_columns: Longs) -> Longs:
    """`Forest.node_blocks` for nodes of these widths."""
    return offsets_of(-(-np.diff(node_columns) // BLOCK_COLUMNS))
