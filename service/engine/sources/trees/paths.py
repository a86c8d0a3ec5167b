"""The classifiers on the way from each root to some given labels, and what they make of a row."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.features import Row
from model_store.kernels.arrays import Floats, Indices, Longs
from model_store.kernels.heap import lower_bound
from model_store.kernels.jit import helper, kernel
from model_store.kernels.simd import padded
from model_store.model.contents import Contents
from model_store.model.forest import (
    BLOCK_COLUMNS,
    CUBED_HINGE,
    GROUP_BLOCKS,
    LOGISTIC,
    DenseWeights,
    Forest,
    Weights,
)
from model_store.model.runs import find_segment

_WEIGHTS_AT_ONCE = 2**20


class Steps(NamedTuple):
    columns: Longs  # distinct and ascending
    # Levels by trees by labels, from the leaves up: places in `columns`. A path that has reached
    # its root goes on with `len(columns)`.
    places: Longs


def trace(contents: Contents, labels: NDArray[np.int32]) -> Steps:
    """There is at least one label, and each was trained."""
    forest, paths = contents.forest, contents.paths
    by_tree = paths.label_columns.reshape(len(forest.roots), -1)
    homes = by_tree[:, contents.label_counts.places(labels)]
    level, levels = forest.node_columns[forest.roots, None] + homes, []
    while level.max() >= 0:
        levels.append(level)  # node 0, which -1 is taken for, is a root
        level = paths.node_edges[np.searchsorted(forest.node_columns[1:], level, "right")]
    every = np.array(levels)
    columns = np.unique(every[every >= 0])
    return Steps(columns, np.where(every >= 0, np.searchsorted(columns, every), len(columns)))


def score_paths(contents: Contents, row: Row, labels: NDArray[np.int32]) -> Floats:
    """What Algorithm 3 would give these labels if its beam reached them in every tree."""
    forest, (columns, places) = contents.forest, trace(contents, labels)
    sums = [np.einsum("cf,f->c", part, row.values) for part in weights_of(contents, row, columns)]
    margins = np.concatenate(sums) * forest.scales[columns] + forest.biases[columns]
    if forest.edge_cost == LOGISTIC:
        costs = np.logaddexp(0, -margins)
    else:
        costs = np.maximum(1 - margins, 0) ** (3 if forest.edge_cost == CUBED_HINGE else 2)
    scores: Floats = np.exp(-np.append(costs, 0)[places].sum(axis=0)).mean(axis=0)
    return scores.astype(np.float32)


def weights_of(contents: Contents, row: Row, columns: Longs) -> Iterator[Floats]:
    """Columns by the row's features, some columns at a time, before scaling."""
    weights, step = contents.weights, _WEIGHTS_AT_ONCE // len(row.values) + 1
    for start in range(0, len(columns), step):
        some = columns[start : start + step]
        if isinstance(weights, DenseWeights):
            yield weights.matrix.reshape(-1, len(row.values))[some].astype(np.float32)
        else:
            yield _read_weights(contents.forest, weights, row.features, some)


@kernel
def _read_weights(forest: Forest, weights: Weights, features: Indices, columns: Longs) -> Floats:
    found = np.zeros((len(columns), len(features)), np.float32)
    slots = np.empty(BLOCK_COLUMNS, np.int64)  # by a block's column: its row in `found`, or -1
    done = 0
    while done < len(columns):
        node = lower_bound(forest.node_columns, 0, len(forest.is_leaf), columns[done] + 1) - 1
        n_before = (columns[done] - forest.node_columns[node]) // BLOCK_COLUMNS
        first = forest.node_columns[node] + n_before * BLOCK_COLUMNS
        width = min(forest.node_columns[node + 1] - first, BLOCK_COLUMNS)
        slots[:] = -1
        while done < len(columns) and columns[done] < first + width:
            slots[columns[done] - first] = done
            done += 1
        for i in range(len(features)):
            start, size = _segment(weights, features[i] + 0, forest.node_blocks[node] + n_before)
            is_dense = size == padded(width)
            for entry in range(width if is_dense else size // 2):
                at = start + entry if is_dense else start + 2 * entry + 1
                slot = slots[entry if is_dense else weights.runs[at - 1] + 0]
                if slot >= 0:
                    found[slot, i] += np.int8(weights.runs[at])
    return found


@helper
def _segment(weights: Weights, feature: int, block: int) -> tuple[int, int]:
    """Where a feature's weights in a block start, and their bytes, which are 0 if it has none."""
    group, stop = block // GROUP_BLOCKS, weights.feature_runs[feature + 1]
    run = lower_bound(weights.run_groups, weights.feature_runs[feature], stop, group)
    if run == stop or weights.run_groups[run] != group:
        return 0, 0
    at = weights.feature_bytes[feature] + weights.run_starts[run]
    is_there, start, size = find_segment(weights.runs, at, block % GROUP_BLOCKS)
    return start, size * is_there
