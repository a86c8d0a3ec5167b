"""Algorithm 3's descent of one tree.

It compares costs, which are negative log-likelihoods, so it needs no `exp`.
"""

import math
from typing import NamedTuple

import numpy as np

from model_store.inputs.features import Row
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats, Indices, Longs
from model_store.kernels.heap import keep_smallest, key_index, key_order, make_key, sort_keys
from model_store.kernels.jit import allocator, by_kind, helper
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


class Beam(NamedTuple):
    """Scratch for a descent that keeps `len(best)` nodes."""

    best: Longs  # a heap of keys: a cost's bits, and a node
    opened: Longs  # the nodes whose columns are being worked out, ascending: a node, and a cost
    frontier: Frontier


class Reached(NamedTuple):
    """Labels that the beams reached, tree after tree, and the cost of each one's path.

    Each leaf's are padded to whole vectors, with `NO_LABEL` at an infinite cost.
    """

    labels: Indices
    costs: Floats


@allocator
def new_beam(arena: Arena, beam: int, most_blocks: int, most_columns: int) -> Beam:
    frontier = new_frontier(arena, most_blocks, most_columns)
    return Beam(take(arena, beam, np.int64), take(arena, beam, np.int64), frontier)


@helper
def beam_search(
    forest: Forest, weights: AnyWeights, tree: int, row: Row, beam: Beam, reached: Reached, at: int
) -> int:
    """Write the labels of a tree's most likely leaves to `reached[at:]`, and give where they end.

    A leaf above the last level stays in the beam, and competes with the nodes below it.
    """
    beam.best[0], n_best = make_key(0, forest.roots[tree] + 0), 1
    while True:
        n_best, n_opened = _take_inner_nodes(forest, beam, n_best)
        at_leaves = n_opened == 0
        if at_leaves:
            n_opened = _take_all(beam, n_best)
        n_columns = _cost_columns(forest, weights, row, beam, n_opened)
        if at_leaves:
            return _list_labels(forest, beam, n_opened, reached, at)
        n_best = _retain_top(forest, beam, n_opened, n_columns, n_best)


@helper
def _take_inner_nodes(forest: Forest, beam: Beam, n_best: int) -> tuple[int, int]:
    """Move them from `best` to `opened`. Gives the size of each."""
    n_leaves = n_opened = 0
    for i in range(n_best):
        key = beam.best[i]
        if forest.is_leaf[key_index(key)]:
            n_leaves = keep_smallest(beam.best, n_leaves, len(beam.best), key)
        else:
            beam.opened[n_opened] = make_key(key_index(key), key_order(key))
            n_opened += 1
    return n_leaves, n_opened


@helper
def _take_all(beam: Beam, n_best: int) -> int:
    for i in range(n_best):
        beam.opened[i] = make_key(key_index(beam.best[i]), key_order(beam.best[i]))
    return n_best


@helper
def _cost_columns(forest: Forest, weights: AnyWeights, row: Row, beam: Beam, n_opened: int) -> int:
    """Leave the path costs of each opened node's columns in `frontier.sums`, and give their end.

    Each node's are padded to whole vectors, with infinite costs.
    """
    sort_keys(beam.opened, n_opened)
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
    return place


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
def _retain_top(forest: Forest, beam: Beam, n_opened: int, n_columns: int, n_best: int) -> int:
    """Offer the opened nodes' children to `best`. Of equal costs, the earlier node stays."""
    costs, place = beam.frontier.sums[:n_columns], 0
    limit = bound_lowest(costs, len(beam.best))
    for key in beam.opened[:n_opened]:
        first, stop = _columns(forest, key)
        for start in range(0, stop - first, N_LANES):
            bits = bits_less(load(costs, place + start), limit)
            while bits:
                i, bits = start + trailing_zeros(bits), bits & (bits - 1)
                child = make_key(float_bits(costs[place + i]), forest.targets[first + i] + 0)
                n_best = keep_smallest(beam.best, n_best, len(beam.best), child)
        place += padded(stop - first)
    return n_best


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
def _columns(forest: Forest, opened: int) -> tuple[int, int]:
    node = key_order(opened)
    return forest.node_columns[node], forest.node_columns[node + 1]
