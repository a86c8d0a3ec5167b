"""`boost_by` and `max_per`, and how a search goes on until they can change nothing more.

It is Fagin's threshold algorithm. The sources have found the best labels by score, so no other ad
scores more than the last of those, and only one with a high enough boost can still win. The next
round searches among those alone. Once no such ad is left, the groups that have filled their cap are
closed, and the search starts again among the rest.
"""

import enum
from typing import NamedTuple

import numpy as np

from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Longs, Reals
from model_store.kernels.bitmaps import has
from model_store.kernels.heap import keep_smallest, key_index, key_order, make_key
from model_store.kernels.jit import helper, lender, routine
from model_store.kernels.simd import bits_float, float_bits
from service.engine.eligibility.selection import (
    BOOST,
    Selection,
    caps_start,
    close_below,
    close_group,
    count_open,
    open_all,
    open_uncapped,
)
from service.engine.eligibility.shelves import Shelves, read_cell
from service.engine.plan import Plan
from service.engine.union import Union, size, slot_of

# The items of `Auction.facts`:
#   _EDGE        the lowest score × boost among the labels that `choose` was sure of
#   _IS_SETTLED  it chose k labels, and was sure of the last
#   _N_FILLED    how many groups are in `filled`
#   _HAS_FLOOR   some ads are closed only because their boost is too low
_EDGE, _IS_SETTLED, _N_FILLED, _HAS_FLOOR = range(4)
_NO_EDGE, _LEAST_BOOST = -np.inf, 5e-324
_ONE = 0x3F800000  # the bits of the highest score

_caps_start = helper(caps_start)


class Verdict(enum.IntEnum):
    DONE = 0
    AGAIN = 1  # among fewer ads
    SHORT = 2  # the sources must reach further


class Auction(NamedTuple):
    boost: int  # a column, or -1
    caps: Longs  # for each: a column, and the most ads that may share a value
    groups: Longs  # by cap: those of the label at hand
    tallies: Longs  # an open hash table for each cap: a group, and how many of it were chosen
    filled: Longs  # a column and a group, for each that the last choice surely filled
    facts: Reals


@lender
def new_auction(arena: Arena, targeting: Longs, k: int) -> Auction:
    caps = targeting[_caps_start(targeting) :]
    n_caps = len(caps) // 2
    return Auction(
        targeting[BOOST] if len(targeting) else -1,
        caps,
        take(arena, n_caps, np.int64),
        take(arena, n_caps * 4 * k, np.int64),
        take(arena, n_caps * 2 * k, np.int64),
        take(arena, 4, np.float64),
    )


@helper
def is_held(auction: Auction) -> bool:
    """Whether the request has `boost_by` or `max_per`."""
    return auction.boost >= 0 or len(auction.caps) > 0


@helper
def start_row(auction: Auction, selection: Selection) -> None:
    auction.facts[_HAS_FLOOR] = False
    open_all(selection)


@helper
def boosted_order(boost: float, priority: np.float32) -> int:
    """What a key is ordered by. Ads whose boost is 0 come in the order of their scores."""
    product = np.float32(priority * boost)
    if product > 0:
        return int(-float_bits(product))
    if product == 0:
        return int(max(_ONE - float_bits(priority), 0) >> 1)
    return int(_ONE + (float_bits(-product) >> 1))


@routine
def choose(auction: Auction, selection: Selection, union: Union, plan: Plan, keys: Longs) -> int:
    """Move the first k of the sorted keys that the caps allow to the front, and give their number.

    The choice is sure only as far as the *horizon*, since the sources have looked no further.
    """
    facts, shelves = auction.facts, selection.shelves
    horizon = plan.k if auction.boost >= 0 else plan.trusted
    auction.tallies[:], facts[:_HAS_FLOOR] = -1, 0
    n_chosen, n_seen, lowest = 0, 0, np.inf
    for key in keys:
        label, is_sure = key_index(key), n_seen < horizon
        if is_sure and auction.boost >= 0:
            boost = read_cell(shelves, label, auction.boost)[0]
            lowest = min(lowest, boost * union.scores[slot_of(union, label)])
        is_uncapped = has(selection.uncapped, label)
        is_chosen = _take_if_room(auction, shelves, label, is_sure and is_uncapped)
        keys[n_chosen], n_chosen = key, n_chosen + is_chosen
        n_seen += is_chosen or is_uncapped
        if n_chosen == plan.k:
            facts[_IS_SETTLED] = is_sure
            break
    facts[_EDGE] = lowest if n_seen >= horizon else _NO_EDGE
    return n_chosen


@helper
def _take_if_room(auction: Auction, shelves: Shelves, label: int, notes_filled: bool) -> bool:
    caps, tallies, filled = auction.caps, auction.tallies, auction.filled
    has_room = True
    for cap in range(len(auction.groups)):
        auction.groups[cap] = group = read_cell(shelves, label, caps[2 * cap])[1]
        if group >= 0 and tallies[_tally_of(auction, cap, group) + 1] >= caps[2 * cap + 1]:
            has_room = False
    for cap in range(len(auction.groups)):
        group = auction.groups[cap]
        at = _tally_of(auction, cap, group)
        if group >= 0 and has_room:
            tallies[at], tallies[at + 1] = group, max(tallies[at + 1], 0) + 1
        if group >= 0 and notes_filled and tallies[at + 1] == caps[2 * cap + 1]:
            n_filled = int(auction.facts[_N_FILLED])
            filled[2 * n_filled], filled[2 * n_filled + 1] = caps[2 * cap], group
            auction.facts[_N_FILLED] += 1
            tallies[at + 1] += 1  # so that it is noted once
    return has_room


@helper
def _tally_of(auction: Auction, cap: int, group: int) -> int:
    """Where a group is in its cap's table, or the empty place where it would be."""
    n_places = len(auction.tallies) // (2 * len(auction.groups))
    table, at = auction.tallies[2 * cap * n_places :], ((group >> 32) + 7 * group) % n_places
    while table[2 * at] >= 0 and table[2 * at] != group:
        at = (at + 1) % n_places
    return 2 * (cap * n_places + at)


@routine
def narrow(
    auction: Auction, selection: Selection, union: Union, plan: Plan, has_all: bool, heap: Longs
) -> int:
    """After `choose`: close the ads that can no longer be chosen, and give a `Verdict`.

    If the union `has_all` the open ads, only a floor on the boost can be hiding any.
    """
    facts, n_open = auction.facts, count_open(selection)
    bound = _bound_unfound(selection.open, union, plan.trusted, heap)
    is_spent = has_all or bound < plan.min_score  # no other open ad can be chosen
    if auction.boost >= 0 and facts[_EDGE] > _NO_EDGE and bound > 0 and not is_spent:
        close_below(selection, auction.boost, max(facts[_EDGE] / bound, _LEAST_BOOST))
        facts[_HAS_FLOOR] = True
        if 0 < count_open(selection) < n_open:
            return Verdict.AGAIN.value
    if facts[_IS_SETTLED] or (is_spent and not facts[_HAS_FLOOR]):
        return Verdict.DONE.value
    for i in range(int(facts[_N_FILLED])):
        close_group(selection, auction.filled[2 * i], auction.filled[2 * i + 1])
    open_uncapped(selection)
    facts[_HAS_FLOOR] = False
    if count_open(selection) == 0:
        return Verdict.DONE.value
    return Verdict.AGAIN.value if facts[_N_FILLED] else Verdict.SHORT.value


@helper
def _bound_unfound(open: Longs, union: Union, trusted: int, heap: Longs) -> float:
    """What an open ad that is not in the union scores at most, as far as the sources can tell."""
    n_kept = 0
    for slot in range(size(union)):
        if has(open, union.labels[slot] + 0):
            key = make_key(-float_bits(union.scores[slot]), slot)
            n_kept = keep_smallest(heap, n_kept, trusted, key)
    return float(bits_float(-key_order(heap[0]))) if n_kept else 1.0
