"""The last stage: choosing k of the scored labels, and their order. It changes no score."""

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Floats, Longs
from model_store.kernels.heap import keep_smallest, key_index, make_key, sort_keys
from model_store.kernels.jit import helper, routine
from model_store.kernels.simd import float_bits
from model_store.model.label_table import LabelArrays, count_of, inverse_propensities
from service.engine.auction import Auction, boosted_order, choose, is_held
from service.engine.eligibility.selection import Selection
from service.engine.eligibility.shelves import read_cell
from service.engine.options import PROPENSITY
from service.engine.plan import Plan
from service.engine.union import Union, n_scored, size, slot_of

_LAST_KEY = 2**63 - 1

_inverse_propensity = helper(inverse_propensities)


@routine
def order(
    union: Union,
    table: LabelArrays,
    n_rows: int,
    plan: Plan,
    auction: Auction,
    selection: Selection,
    heap: Longs,
    labels: NDArray[np.int32],
    scores: Floats,
) -> int:
    """Write the first k labels and their scores, ties by label number, and give their number.

    The model was trained on `n_rows`. `heap` is scratch, as long as the union can be.
    """
    last_key, n_kept = _last_for_tail(union, plan.tail_depth, heap) if plan.tail else _LAST_KEY, 0
    capacity = size(union) if len(auction.caps) else plan.k
    for slot in range(size(union)):
        label, priority = union.labels[slot] + 0, union.scores[slot]
        if priority < plan.min_score or (slot >= n_scored(union) and _key(union, slot) > last_key):
            continue
        if plan.tail:  # PfastreXML ranks by score × 1/p, which is what PSP@k rewards
            count = count_of(table, label)
            boost = _inverse_propensity(count, n_rows, PROPENSITY[0], PROPENSITY[1]) ** plan.tail
            priority = np.float32(priority * boost)
        rank = -float_bits(priority)
        if auction.boost >= 0:
            rank = boosted_order(read_cell(selection.shelves, label, auction.boost)[0], priority)
        n_kept = keep_smallest(heap, n_kept, capacity, make_key(rank, label))
    sort_keys(heap, n_kept)
    if is_held(auction):
        n_kept = choose(auction, selection, union, plan, heap[:n_kept])
    for i in range(n_kept):
        labels[i] = key_index(heap[i])
        scores[i] = union.scores[slot_of(union, key_index(heap[i]))]
    return n_kept


@helper
def top_score(union: Union) -> np.float32:
    """Of all the eligible labels, whatever `min_score` and `tail` are."""
    best = np.float32(0)
    for score in union.scores[: size(union)]:
        best = max(best, score)
    return best


@helper
def _last_for_tail(union: Union, depth: int, heap: Longs) -> int:
    """The key of the last of the `depth` best labels that the last round added."""
    if size(union) - n_scored(union) <= depth:
        return _LAST_KEY
    n_kept = 0
    for slot in range(n_scored(union), size(union)):
        n_kept = keep_smallest(heap, n_kept, depth, _key(union, slot))
    return int(heap[0])


@helper
def _key(union: Union, slot: int) -> int:
    return make_key(-float_bits(union.scores[slot]), union.labels[slot] + 0)
