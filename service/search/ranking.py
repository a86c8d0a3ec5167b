"""Algorithm 3's last step: average each label's likelihood over the trees, and keep the best k."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.arrays import Floats, Indices, Longs
from model_store.jit import allocator, helper
from model_store.keys import keep_smallest, key_index, key_order, make_key, sort_keys
from model_store.simd import bits_float, float_bits
from service.search.beam import Candidates

_EMPTY = -1
_ROUNDING = 1e-4  # so that no label is left out for a difference that float32 may not show
_ZERO_SCORE_COST = 80.0  # from here on a score loses digits, and then is zero


class Tally(NamedTuple):
    """Scratch: an open hash table from labels to their summed likelihoods, and a heap."""

    labels: NDArray[np.int32]
    totals: NDArray[np.float64]
    used: Longs  # the slots that hold a label
    heap: Longs


@allocator
def new_tally(most_candidates: int, k: int) -> Tally:
    n_slots = _table_size(most_candidates)
    return Tally(
        np.empty(n_slots, np.int32),
        np.empty(n_slots, np.float64),
        np.empty(most_candidates, np.int64),
        np.empty(k, np.int64),
    )


@helper
def rank_labels(
    found: Candidates,
    n_first: int,
    n_found: int,
    n_trees: int,
    tally: Tally,
    labels: NDArray[np.int32],
    scores: Floats,
) -> int:
    """Write the best labels and their scores, ties by label number, and give how many there are.

    `found[:n_first]` is from the first tree.
    """
    limit = _cost_limit(found.costs[:n_first], n_trees, tally.heap)
    n_used = _sum_contenders(found.labels[:n_found], found.costs[:n_found], limit, tally)
    size = 0
    for slot in tally.used[:n_used]:
        key = make_key(-float_bits(tally.totals[slot] / n_trees), tally.labels[slot] + 0)
        size = keep_smallest(tally.heap, size, len(tally.heap), key)
    sort_keys(tally.heap, size)
    for i in range(size):
        labels[i], scores[i] = key_index(tally.heap[i]), bits_float(-key_order(tally.heap[i]))
    return size


@helper
def _cost_limit(costs: Floats, n_trees: int, heap: Longs) -> np.float32:
    """A label that costs more than this in every tree is not among the best k.

    The first tree alone gives k labels a sum of at least exp(-c), where c is its kth lowest cost.
    To match that, a label needs exp(-c) / T from one of the T trees. This is exact, and spares
    most labels their `exp` and their place in the table.
    """
    size = 0
    for cost in costs:
        size = keep_smallest(heap, size, len(heap), float_bits(cost))
    if size < len(heap) or bits_float(heap[0]) > _ZERO_SCORE_COST:
        return np.float32(np.inf)
    return np.float32(bits_float(heap[0]) + math.log(n_trees) + _ROUNDING)


@helper
def _sum_contenders(labels: Indices, costs: Floats, limit: np.float32, tally: Tally) -> int:
    """Tally every label that is within the limit in some tree, over all trees."""
    n_within = 0
    for cost in costs:
        n_within += cost <= limit
    table = tally.labels[: _table_size(n_within)]
    table[:] = _EMPTY
    n_used = 0
    for i in range(len(labels)):
        if costs[i] <= limit:
            slot = _slot(table, labels[i])
            if table[slot] == _EMPTY:
                table[slot], tally.totals[slot], tally.used[n_used] = labels[i], 0.0, slot
                n_used += 1
    for i in range(len(labels)):
        slot = _slot(table, labels[i])
        if table[slot] != _EMPTY:
            tally.totals[slot] += math.exp(-np.float64(costs[i]))
    return n_used


@helper
def _table_size(n_labels: int) -> int:
    """Mostly empty, so that looking for an absent label takes one well-predicted step."""
    size = 4096
    while size < 2 * n_labels:
        size *= 2
    return size


@helper
def _slot(table: NDArray[np.int32], label: int) -> int:
    """Where the label is, or else where it would go."""
    slot = ((label * 0x9E3779B1) & 0xFFFFFFFF) * len(table) >> 32
    while table[slot] != _EMPTY and table[slot] != label:
        slot = (slot + 1) & (len(table) - 1)
    return slot
