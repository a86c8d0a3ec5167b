"""Scoring given labels along their own paths, from the root of each tree."""

import math
from typing import NamedTuple

import numpy as np

from model_store.inputs.features import Row
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats, Indices, Longs
from model_store.kernels.heap import key_index, lower_bound, make_key, sort_keys
from model_store.kernels.jit import by_kind, helper, routine
from model_store.kernels.simd import N_LANES, float_bits, padded
from model_store.model.forest import BLOCK_COLUMNS, AnyWeights, DenseWeights, Forest, Paths, Weights
from model_store.model.label_table import place_of
from service.engine.sources.trees.beam import add_edge_costs
from service.engine.sources.trees.dense_margins import dot_columns
from service.engine.sources.trees.margins import Frontier, sum_weights


class Steps(NamedTuple):
    """A *step* is a classifier on the way to some of the labels.

    The steps in leaves come first, then the steps before those, and so on up. Each such level is in
    the order of its columns.
    """

    labels: Longs
    lasts: Longs  # trees by labels: the step in its leaf
    columns: Longs
    nodes: Longs
    parents: Longs  # the step before each, or -1 in a root
    costs: Floats  # scratch, of whole vectors


@helper
def new_steps(arena: Arena, forest: Forest, paths: Paths, n_labels: int) -> Steps:
    """Room for the paths to so many labels."""
    n_lasts = len(forest.roots) * n_labels
    most = n_lasts * _count_levels(forest, paths) if n_lasts else 0
    labels, lasts = take(arena, n_labels, np.int64), take(arena, n_lasts, np.int64)
    columns, nodes = take(arena, most, np.int64), take(arena, most, np.int64)
    parents, costs = take(arena, most, np.int64), take(arena, padded(most), np.float32)
    return Steps(labels, lasts, columns, nodes, parents, costs)


@routine
def trace_paths(forest: Forest, paths: Paths, trained: Indices, n_labels: int, room: Steps) -> int:
    """Write the steps to the first `n_labels` in `room`, and give their number.

    Those labels must be distinct and trained.
    """
    (labels, lasts, columns, nodes, parents, _), n_trees = room, len(forest.roots)
    n_steps, keys = n_trees * n_labels, parents  # which are not written until these are read
    for tree in range(n_trees):
        homes = paths.label_columns[tree * len(trained) :]
        for i in range(n_labels):
            keys[i] = make_key(homes[place_of(trained, labels[i])] + 0, i)
        sort_keys(keys, n_labels)
        first_step, first_column = tree * n_labels, forest.node_columns[forest.roots[tree]]
        for step in range(first_step, first_step + n_labels):
            i = key_index(keys[step - first_step])
            lasts[first_step + i] = step
            columns[step] = first_column + homes[place_of(trained, labels[i])]
    step = 0
    while step < n_steps:
        nodes[step] = node_of(forest, columns[step])
        edge = paths.node_edges[nodes[step]]
        if edge >= 0 and (edge != columns[n_steps - 1] or step == n_steps - 1):
            columns[n_steps], n_steps = edge, n_steps + 1
        parents[step], step = n_steps - 1 if edge >= 0 else -1, step + 1
    return n_steps


@helper
def traced(room: Steps, n_labels: int, n_steps: int) -> Steps:
    """The part that `trace_paths` filled."""
    labels, lasts, columns, nodes, parents, costs = room
    steps = columns[:n_steps], nodes[:n_steps], parents[:n_steps]
    return Steps(labels[:n_labels], lasts, steps[0], steps[1], steps[2], costs[: padded(n_steps)])


@routine
def score_paths(
    forest: Forest, weights: AnyWeights, row: Row, steps: Steps, frontier: Frontier, keys: Longs
) -> None:
    """Write the keys that Algorithm 3 would give the labels if it reached them in every tree."""
    costs, n_labels, n_trees = steps.costs, len(steps.labels), len(forest.roots)
    _sum_steps(weights, forest, row, steps, frontier)
    for step, column in enumerate(steps.columns):
        costs[step] = costs[step] * forest.scales[column] + forest.biases[column]
    costs[len(steps.columns) :] = 0
    add_edge_costs(costs, np.float32(0), forest.edge_cost)
    for step in range(len(steps.columns) - 1, -1, -1):
        if steps.parents[step] >= 0:
            costs[step] += costs[steps.parents[step]]
    for i in range(n_labels):
        total = np.float32(0)
        for tree in range(n_trees):
            total += np.float32(math.exp(-costs[steps.lasts[tree * n_labels + i]]))
        keys[i] = make_key(-float_bits(total / n_trees), steps.labels[i])


@helper
def _sum_sparse(
    weights: Weights, forest: Forest, row: Row, steps: Steps, frontier: Frontier
) -> None:
    """Whole blocks are summed, as in the beam, and as many at a time as the frontier holds."""
    blocks, places, start = frontier.blocks, frontier.places, 0
    while start < len(steps.columns):
        n_blocks, stop, places[0] = 0, start, 0
        while stop < len(steps.columns):
            block, width, _ = _locate(forest, steps, stop)
            if n_blocks == 0 or block != blocks[n_blocks - 1]:
                end = places[n_blocks] + padded(width)
                is_full = n_blocks == len(blocks) or end > len(frontier.sums)
                if is_full or (n_blocks and block < blocks[n_blocks - 1]):
                    break
                blocks[n_blocks], places[n_blocks + 1] = block, end
                n_blocks += 1
            stop += 1
        sum_weights(weights, row, frontier, n_blocks)
        at = 0
        for step in range(start, stop):
            block, _, within = _locate(forest, steps, step)
            at += block != blocks[at]
            steps.costs[step] = frontier.sums[places[at] + within]
        start = stop


@helper
def _sum_dense(
    weights: DenseWeights, forest: Forest, row: Row, steps: Steps, frontier: Frontier
) -> None:
    for step, column in enumerate(steps.columns):
        dot_columns(weights, row.values, column, column + 1, frontier.sums[:N_LANES])
        steps.costs[step] = frontier.sums[0]


# Overwrite each step's cost with Σ value × int8 weight.
_sum_steps = by_kind({Weights: _sum_sparse, DenseWeights: _sum_dense})


@helper
def _locate(forest: Forest, steps: Steps, step: int) -> tuple[int, int, int]:
    """The step's block, that block's width, and the step's column within it."""
    node, column = steps.nodes[step], steps.columns[step]
    n_before, within = divmod(column - forest.node_columns[node], BLOCK_COLUMNS)
    width = min(forest.node_columns[node + 1] - (column - within), BLOCK_COLUMNS)
    return forest.node_blocks[node] + n_before, width, within


@helper
def node_of(forest: Forest, column: int) -> int:
    return lower_bound(forest.node_columns, 0, len(forest.is_leaf), column + 1) - 1


@helper
def _count_levels(forest: Forest, paths: Paths) -> int:
    """How many the deepest tree has. A tree's last node is on its last level."""
    most, n_trees = 0, len(forest.roots)
    for tree in range(1, n_trees + 1):
        node = (forest.roots[tree] + 0 if tree < n_trees else len(forest.is_leaf)) - 1
        n_levels = 1
        while paths.node_edges[node] >= 0:
            node, n_levels = node_of(forest, paths.node_edges[node]), n_levels + 1
        most = max(most, n_levels)
    return most
