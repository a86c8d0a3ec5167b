"""What each feature of a row adds to the margins on a label's paths, for `explain`."""

from typing import NamedTuple

import numpy as np

from model_store.inputs.features import Row
from model_store.kernels.arena import Arena, reset, this_thread
from model_store.kernels.arrays import Floats, Indices, Longs, Reals
from model_store.kernels.heap import lower_bound
from model_store.kernels.jit import helper, kernel
from model_store.kernels.simd import padded
from model_store.model.contents import Contents
from model_store.model.forest import BLOCK_COLUMNS, GROUP_BLOCKS, Forest, Paths, Weights
from model_store.model.runs import find_segment
from service.engine.sources.trees.paths import new_steps, node_of, trace_paths


class _Traced(NamedTuple):
    """As in `Steps`."""

    lasts: Longs
    columns: Longs
    parents: Longs


def path_gains(contents: Contents, row: Row, labels: Longs) -> Reals:
    """Labels by the row's features: value × weight, summed over each label's classifiers."""
    assert isinstance(contents.weights, Weights)
    forest, trained = contents.forest, contents.labels.arrays.numbers
    steps = _trace(forest, contents.paths, trained, labels, this_thread.arena)
    columns, places = np.unique(steps.columns, return_inverse=True)
    weights = _read_weights(forest, contents.weights, row.features, columns)
    weights *= forest.scales[columns, None]
    gains = np.zeros((len(labels), len(row.values)))
    level = steps.lasts.reshape(-1, len(labels))
    while level.max() >= 0:
        for of_tree in level:
            gains += np.where(of_tree[:, None] >= 0, weights[places[of_tree]], 0)
        level = np.where(level >= 0, steps.parents[level], -1)
    return gains * row.values


@kernel
def _trace(forest: Forest, paths: Paths, trained: Indices, labels: Longs, arena: Arena) -> _Traced:
    reset(arena)
    room = new_steps(arena, forest, paths, len(labels))
    for i in range(len(labels)):
        room.labels[i] = labels[i]
    n_steps = trace_paths(forest, paths, trained, len(labels), room)
    steps = _Traced(room.lasts.copy(), room.columns[:n_steps].copy(), room.parents.copy())
    reset(arena)
    return steps


@kernel
def _read_weights(forest: Forest, weights: Weights, features: Indices, columns: Longs) -> Floats:
    """Ascending columns by features, before scaling."""
    found = np.zeros((len(columns), len(features)), np.float32)
    slots = np.empty(BLOCK_COLUMNS, np.int64)  # by a block's column: its row in `found`, or -1
    done = 0
    while done < len(columns):
        node = node_of(forest, columns[done])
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
