"""Algorithm 3's last step: average each label's likelihood over the trees, and keep the best k."""

import math
from typing import NamedTuple

import numpy as np

from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Bytes, Floats, Indices, Longs
from model_store.kernels.exponential import exp_minus
from model_store.kernels.heap import keep_smallest, make_key
from model_store.kernels.jit import helper, routine
from model_store.kernels.simd import (
    N_LANES,
    bits_less,
    float_bits,
    load,
    store,
    trailing_zeros,
)
from service.engine.sources.trees.beam import NO_LABEL, Reached
from service.engine.sources.trees.bounds import bound_lowest

_N_MARKS = 4096
_ROUNDING = 1e-4  # so that no label is left out for a difference that float32 may not show


class Tally(NamedTuple):
    """Scratch for ranking."""

    marks: Bytes  # by a label's low bits: whether some contender has them
    kept: Reached  # the entries of the labels that are marked
    labels: Indices  # an open hash table
    n_slots: Longs  # one item: how much of that is in use
    totals: Floats  # each slot's summed likelihood
    used: Indices  # the slots that hold a label


@helper
def new_tally(arena: Arena, most_reached: int) -> Tally:
    return Tally(
        take(arena, _N_MARKS, np.uint8),
        Reached(take(arena, most_reached, np.uint32), take(arena, most_reached, np.float32)),
        take(arena, 4 * most_reached, np.uint32),
        take(arena, 1, np.int64),
        take(arena, 4 * most_reached, np.float32),
        take(arena, most_reached + 1, np.uint32),
    )


@routine
def best_labels(
    reached: Reached, n_first: int, n_trees: int, others: Indices, tally: Tally, keys: Longs
) -> int:
    """Write the keys of the best k labels, in no order, and give how many there are.

    k is `len(keys)`. A key is a score's bits, negated, and a label, so the smallest is the best.
    `reached[:n_first]` is from the first tree. The `others` are tallied too, however they rank.
    """
    # The first tree alone gives k labels a sum of exp(-bound) or more. To match that, a label needs
    # 1/T of it from one of the T trees. So the other labels can be left out, and nothing changes.
    limit = bound_lowest(reached.costs[:n_first], len(keys)) + math.log(n_trees) + _ROUNDING
    _mark_contenders(reached, limit, tally.marks)
    for label in others:
        tally.marks[label & (_N_MARKS - 1)] = 1
    n_used = _sum_marked(reached, tally)
    n_keys = 0
    for slot in tally.used[:n_used]:
        key = make_key(-float_bits(tally.totals[slot] / n_trees), tally.labels[slot] + 0)
        n_keys = keep_smallest(keys, n_keys, len(keys), key)
    return n_keys


@helper
def total_of(tally: Tally, label: int) -> np.float32:
    """The summed likelihood of one of the labels that `best_labels` was also asked for."""
    table = tally.labels[: tally.n_slots[0]]
    total: np.float32 = tally.totals[_slot(table, label)]
    return total


@helper
def _mark_contenders(reached: Reached, limit: np.float32, marks: Bytes) -> None:
    """Mark each label whose cost is under the limit in some tree."""
    labels, costs = reached
    marks[:] = 0
    for start in range(0, len(costs), N_LANES):
        bits = bits_less(load(costs, start), limit)
        while bits:
            marks[labels[start + trailing_zeros(bits)] & (_N_MARKS - 1)] = 1
            bits &= bits - 1


@helper
def _sum_marked(reached: Reached, tally: Tally) -> int:
    """Fill the table with the marked labels, and a few others. Gives how many slots are used."""
    (labels, costs), marks, kept, n_kept = reached, tally.marks, tally.kept, 0
    for start in range(0, len(labels), 64):
        some, bits = labels[start : start + 64], 0
        for i in range(len(some)):
            bits |= (marks[some[i] & (_N_MARKS - 1)] + 0) << i
        while bits:
            i, bits = start + trailing_zeros(bits), bits & (bits - 1)
            kept.labels[n_kept], kept.costs[n_kept] = labels[i], costs[i]
            n_kept += 1
    return _sum_likelihoods(kept, n_kept, tally)


@helper
def _sum_likelihoods(reached: Reached, n_kept: int, tally: Tally) -> int:
    """Fill the table from `reached[:n_kept]`, in the order of the trees. Gives the slots used."""
    for at in range(0, n_kept, N_LANES):
        store(reached.costs, at, exp_minus(load(reached.costs, at)))
    table, totals, n_used = tally.labels[: 4 * n_kept], tally.totals[: 4 * n_kept], 0
    table[:], totals[:], tally.n_slots[0] = NO_LABEL, 0, len(table)
    for i in range(n_kept):
        label = reached.labels[i]
        if label != NO_LABEL:
            slot = _slot(table, label)
            tally.used[n_used] = slot
            n_used += table[slot] == NO_LABEL
            table[slot] = label
            totals[slot] += reached.costs[i]
    return n_used


@helper
def _slot(table: Indices, label: int) -> int:
    """Where the label is, or the empty slot where it would be."""
    slot = ((label * 0x9E3779B1) & 0xFFFFFFFF) * len(table) >> 32
    while (table[slot] != NO_LABEL) & (table[slot] != label):
        slot = slot + 1 if slot + 1 < len(table) else 0
    return slot
