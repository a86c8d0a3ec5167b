"""Algorithm 3's descent of the trees.

It compares costs, which are negative log-likelihoods, so it needs no `exp`. Several trees go down
side by side, a level at a time, so that their waits for memory overlap.
"""

import math
from typing import NamedTuple

import numpy as np

from model_store.inputs.features import Row
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats, Indices, Longs
from model_store.kernels.heap import keep_smallest, key_index, key_order, make_key, sort_keys
from model_store.kernels.jit import by_kind, helper, routine
from model_store.kernels.simd import (
    N_LANES,
    bits_float,
    bits_less,
    float_bits,
    load,
    padded,
    prefetch,
    store,
    trailing_zeros,
    where_less,
)
from model_store.model.forest import (
    BLOCK_COLUMNS,
    CUBED_HINGE,
    LOGISTIC,
    AnyWeights,
    DenseWeights,
    Forest,
    Weights,
)
from service.engine.sources.trees.bounds import bound_lowest
from service.engine.sources.trees.dense_margins import dot_columns
from service.engine.sources.trees.margins import Frontier, new_frontier, sum_weights

NO_LABEL = 2**32 - 1
_MOST_SIDE_BY_SIDE = 4  # trees


class Beam(NamedTuple):
    """Scratch."""

    best: Longs  # for each tree in turn, a heap of the nodes it keeps: a cost's bits, and a node
    n_best: Longs  # by tree
    opened: Longs  # the nodes whose columns are being worked out, ascending: a node, and a cost
    ends: Longs  # by tree: where its opened nodes end
    frontier: Frontier


class Reached(NamedTuple):
    """Labels that the beams reached, tree after tree, and the cost of each one's path.

    Each leaf's are padded to whole vectors, with `NO_LABEL` at an infinite cost.
    """

    labels: Indices
    costs: Floats


@helper
def new_beam(arena: Arena, n_trees: int, width: int, most_blocks: int, most_columns: int) -> Beam:
    """`width`, `most_blocks` and `most_columns` are for one tree."""
    n = min(n_trees, _MOST_SIDE_BY_SIDE)
    best, opened = take(arena, n * width, np.int64), take(arena, n * width, np.int64)
    frontier = new_frontier(arena, n * most_blocks, n * most_columns)
    return Beam(best, take(arena, n, np.int64), opened, take(arena, n, np.int64), frontier)


@routine
def beam_search(
    forest: Forest, weights: AnyWeights, row: Row, width: int, beam: Beam, reached: Reached
) -> tuple[int, int]:
    """Algorithm 3: write the labels of each tree's `width` most likely leaves to `reached`.

    Gives where those of the first tree end, and where all do.
    """
    n_first = n_reached = 0
    for first in range(0, len(forest.roots), len(beam.ends)):
        roots = forest.roots[first : first + len(beam.ends)]
        n_leaves = _descend(forest, weights, roots, row, width, beam)
        n_first += _count_columns(forest, beam.opened[: 0 if first else beam.ends[0]])
        n_reached = _list_labels(forest, beam, n_leaves, reached, n_reached)
    return n_first, n_reached


@helper
def _descend(
    forest: Forest, weights: AnyWeights, roots: Indices, row: Row, width: int, beam: Beam
) -> int:
    """Go down some trees until their beams hold only leaves. Open those, and give their number.

    A leaf above the last level stays in the beam, and competes with the nodes below it.
    """
    n_trees = len(roots)
    for tree in range(n_trees):
        beam.best[tree * width], beam.n_best[tree] = make_key(0, roots[tree] + 0), 1
    while True:
        for at_leaves in range(2):
            n_opened = _open(forest, beam, n_trees, width, at_leaves)
            if n_opened:
                break
        _cost_columns(forest, weights, row, beam, n_opened)
        if at_leaves:
            return n_opened
        start = place = 0
        for tree in range(n_trees):
            opened, best = beam.opened[start : beam.ends[tree]], beam.best[tree * width :][:width]
            beam.n_best[tree], n_columns = _retain_top(
                forest, opened, beam.frontier.sums[place:], best, beam.n_best[tree]
            )
            start, place = beam.ends[tree], place + n_columns


@helper
def _open(forest: Forest, beam: Beam, n_trees: int, width: int, with_leaves: int) -> int:
    """Move each tree's inner nodes, or all its nodes, from `best` to `opened`. Gives how many."""
    n_opened = 0
    for tree in range(n_trees):
        best, start, n_leaves = beam.best[tree * width :], n_opened, 0
        for key in best[: beam.n_best[tree]]:
            if forest.is_leaf[key_index(key)] > with_leaves:
                n_leaves = keep_smallest(best, n_leaves, width, key)
            else:
                beam.opened[n_opened] = make_key(key_index(key), key_order(key))
                n_opened += 1
        sort_keys(beam.opened[start:], n_opened - start)
        beam.n_best[tree], beam.ends[tree] = n_leaves, n_opened
    return n_opened


@helper
def _cost_columns(forest: Forest, weights: AnyWeights, row: Row, beam: Beam, n_opened: int) -> None:
    """Leave the path costs of each opened node's columns in `frontier.sums`.

    Each node's are padded to whole vectors, with infinite costs.
    """
    _sum_opened(weights, forest, row, beam, n_opened)
    place = 0
    for key in beam.opened[:n_opened]:
        first, stop = _columns(forest, key)
        costs = beam.frontier.sums[place : place + padded(stop - first)]
        for i in range(0, len(costs), N_LANES):
            scale, bias = load(forest.scales, first + i), load(forest.biases, first + i)
            store(costs, i, load(costs, i) * scale + bias)
        add_edge_costs(costs, bits_float(key_index(key)), forest.edge_cost)
        costs[stop - first :] = np.inf
        place += len(costs)


@helper
def _sum_sparse(weights: Weights, forest: Forest, row: Row, beam: Beam, n_opened: int) -> None:
    sum_weights(weights, row, beam.frontier, _list_blocks(forest, beam, n_opened))


@helper
def _sum_dense(weights: DenseWeights, forest: Forest, row: Row, beam: Beam, n_opened: int) -> None:
    place = 0
    for key in beam.opened[:n_opened]:
        first, stop = _columns(forest, key)
        sums = beam.frontier.sums[place : place + padded(stop - first)]
        dot_columns(weights, row.values, first, stop, sums)
        place += len(sums)


_sum_opened = by_kind({Weights: _sum_sparse, DenseWeights: _sum_dense})


@helper
def _list_blocks(forest: Forest, beam: Beam, n_opened: int) -> int:
    blocks, places, n_blocks = beam.frontier.blocks, beam.frontier.places, 0
    places[0] = 0
    for key in beam.opened[:n_opened]:
        first, stop = _columns(forest, key)
        for column in range(first, min(stop, first + BLOCK_COLUMNS), N_LANES):
            prefetch(forest.scales, column)
            prefetch(forest.biases, column)
            prefetch(forest.targets, column)
        node = key_order(key)
        for block in range(forest.node_blocks[node], forest.node_blocks[node + 1]):
            blocks[n_blocks] = block
            places[n_blocks + 1] = places[n_blocks] + padded(min(stop - first, BLOCK_COLUMNS))
            n_blocks, first = n_blocks + 1, first + BLOCK_COLUMNS
    return n_blocks


@helper
def add_edge_costs(margins: Floats, parent_cost: np.float32, edge_cost: int) -> None:
    """Overwrite each margin with the parent's cost plus its own loss."""
    if edge_cost == LOGISTIC:
        for i in range(len(margins)):
            margin = margins[i]
            loss = max(-margin, np.float32(0)) + math.log1p(math.exp(-abs(margin)))
            margins[i] = parent_cost + loss
        return
    for i in range(0, len(margins), N_LANES):
        hinge = 1 - load(margins, i)
        hinge = where_less(hinge, 0, 0, hinge)
        loss = hinge * hinge * hinge if edge_cost == CUBED_HINGE else hinge * hinge
        store(margins, i, parent_cost + loss)


@helper
def _retain_top(
    forest: Forest, opened: Longs, costs: Floats, best: Longs, n_best: int
) -> tuple[int, int]:
    """RetainTop: offer the opened nodes' children to `best`. Of equal costs, the earlier stays.

    Gives its new size, and how many of the `costs` were theirs.
    """
    n_columns, place = _count_columns(forest, opened), 0
    limit = bound_lowest(costs[:n_columns], len(best))
    for key in opened:
        first, stop = _columns(forest, key)
        for start in range(0, stop - first, N_LANES):
            bits = bits_less(load(costs, place + start), limit)
            while bits:
                i, bits = start + trailing_zeros(bits), bits & (bits - 1)
                child = make_key(float_bits(costs[place + i]), forest.targets[first + i] + 0)
                n_best = keep_smallest(best, n_best, len(best), child)
        place += padded(stop - first)
    return n_best, n_columns


@helper
def _list_labels(forest: Forest, beam: Beam, n_opened: int, reached: Reached, at: int) -> int:
    place = 0
    for key in beam.opened[:n_opened]:
        first, stop = _columns(forest, key)
        labels, targets = reached.labels[at + place :], forest.targets[first:stop]
        for i in range(len(targets)):
            labels[i] = targets[i]
        labels[len(targets) : padded(len(targets))] = NO_LABEL
        place += padded(len(targets))
    for i in range(0, place, N_LANES):
        store(reached.costs, at + i, load(beam.frontier.sums, i))
    return at + place


@helper
def _count_columns(forest: Forest, opened: Longs) -> int:
    """Of the opened nodes, with each node's padded to whole vectors."""
    n_columns = 0
    for key in opened:
        first, stop = _columns(forest, key)
        n_columns += padded(stop - first)
    return n_columns


@helper
def _columns(forest: Forest, opened: int) -> tuple[int, int]:
    node = key_order(opened)
    return forest.node_columns[node], forest.node_columns[node + 1]
