"""Algorithm 3's last step: average each label's likelihood over the trees, and keep the best k."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Bytes, Floats, Indices, Longs
from model_store.kernels.exponential import exp_minus
from model_store.kernels.heap import keep_smallest, key_index, key_order, make_key, sort_keys
from model_store.kernels.jit import allocator, helper
from model_store.kernels.simd import (
    N_LANES,
    bits_float,
    bits_less,
    float_bits,
    load,
    store,
    trailing_zeros,
)
from service.engine.sources.trees.beam import NO_LABEL, Candidates
from service.engine.sources.trees.bounds import bound_lowest

_N_MARKS = 4096
_ROUNDING = 1e-4  # so that no label is left out for a difference that float32 may not show


class Tally(NamedTuple):
    """Scratch for ranking."""

    marks: Bytes  # by a label's low bits: whether some contender has them
    labels: Indices  # an open hash table
    totals: Floats  # each slot's summed likelihood
    used: Indices  # the slots that hold a label
    heap: Longs


@allocator
def new_tally(most_candidates: int, k: int) -> Tally:
    return Tally(
        np.empty(_N_MARKS, np.uint8),
        np.empty(4 * most_candidates, np.uint32),
        np.empty(4 * most_candidates, np.float32),
        np.empty(most_candidates + 1, np.uint32),
        np.empty(k, np.int64),
    )


@helper
def rank_labels(
    found: Candidates,
    n_first: int,
    n_trees: int,
    tally: Tally,
    labels: NDArray[np.int32],
    scores: Floats,
) -> int:
    """Write the best labels and their scores, ties by label number, and give how many there are.

    `found[:n_first]` is from the first tree. `found` is overwritten.
    """
    # The first tree alone gives k labels a sum of exp(-bound) or more. To match that, a label needs
    # 1/T of it from one of the T trees. So the other labels can be left out, and nothing changes.
    limit = bound_lowest(found.costs[:n_first], len(labels)) + math.log(n_trees) + _ROUNDING
    n_used = _sum_likelihoods(found, _keep_contenders(found, limit, tally.marks), tally)
    size = 0
    for slot in tally.used[:n_used]:
        key = make_key(-float_bits(tally.totals[slot] / n_trees), tally.labels[slot] + 0)
        size = keep_smallest(tally.heap, size, len(labels), key)
    sort_keys(tally.heap, size)
    for i in range(size):
        labels[i], scores[i] = key_index(tally.heap[i]), bits_float(-key_order(tally.heap[i]))
    return size


@helper
def _keep_contenders(found: Candidates, limit: np.float32, marks: Bytes) -> int:
    """Move to the front every entry of each label that is under the limit in some tree.

    A few other labels come along, also with all their entries, and so does some padding.
    """
    labels, costs = found
    marks[:] = 0
    for start in range(0, len(costs), N_LANES):
        bits = bits_less(load(costs, start), limit)
        while bits:
            marks[labels[start + trailing_zeros(bits)] & (_N_MARKS - 1)] = 1
            bits &= bits - 1
    n_kept = 0
    for start in range(0, len(labels), 64):
        some, bits = labels[start : start + 64], 0
        for i in range(len(some)):
            bits |= np.int64(marks[some[i] & (_N_MARKS - 1)]) << i
        while bits:
            i, bits = start + trailing_zeros(bits), bits & (bits - 1)
            labels[n_kept], costs[n_kept] = labels[i], costs[i]
            n_kept += 1
    return n_kept


@helper
def _sum_likelihoods(found: Candidates, n_kept: int, tally: Tally) -> int:
    """Fill the table from `found[:n_kept]`, in the order of the trees. Gives the slots used."""
    for at in range(0, n_kept, N_LANES):
        store(found.costs, at, exp_minus(load(found.costs, at)))
    table, totals, n_used = tally.labels[: 4 * n_kept], tally.totals[: 4 * n_kept], 0
    table[:], totals[:] = NO_LABEL, 0
    for i in range(n_kept):
        label = found.labels[i]
        if label != NO_LABEL:
            slot = ((label * 0x9E3779B1) & 0xFFFFFFFF) * len(table) >> 32
            while (table[slot] != NO_LABEL) & (table[slot] != label):
                slot = slot + 1 if slot + 1 < len(table) else 0
            tally.used[n_used] = slot
            n_used += table[slot] == NO_LABEL
            table[slot] = label
            totals[slot] += found.costs[i]
    return n_used
