"""The union: the eligible labels that the sources have proposed for one row, each of them once.

A label's index here is its *slot*. A search that goes on for another round only adds slots, and
leaves those that have been scored as they are.

A label's share of the clicks depends on its rivals, and must not depend on a filter. So with clicks
the first round also takes the *plain* labels, which are those of the sources' plain passes. Any of
them that is not eligible is *barred*, and leaves the union once it has been scored.
"""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Bytes, Floats, Indices, Longs
from model_store.kernels.jit import helper, routine

_SIZE, _N_SCORED, _TAKES_PLAIN = range(3)
IS_PLAIN, IS_BARRED = 64, 128  # bits of `Union.finders`


class Union(NamedTuple):
    labels: Indices
    places: Longs  # in the label table, once the score stage has looked them up
    finders: Bytes  # a bit for each source that proposed it, in the round that found it
    scores: Floats  # the forest's, until the re-ranker's take their place
    counts: Longs  # the slots in use, those that have been scored, and `takes_plain`
    table: Indices  # an open hash table: a label's slot plus 1, or else 0
    homes: Indices  # where each slot is in the table


@helper
def new_union(arena: Arena, capacity: int) -> Union:
    counts, table = take(arena, 3, np.int64), take(arena, 4 * capacity, np.uint32)
    counts[:], table[:] = 0, 0
    return Union(
        take(arena, capacity, np.uint32),
        take(arena, capacity, np.int64),
        take(arena, capacity, np.uint8),
        take(arena, capacity, np.float32),
        counts,
        table,
        take(arena, capacity, np.uint32),
    )


@helper
def clear(union: Union, takes_plain: bool) -> None:
    for home in union.homes[: size(union)]:
        union.table[home] = 0
    union.counts[_SIZE] = union.counts[_N_SCORED] = 0
    union.counts[_TAKES_PLAIN] = takes_plain


@helper
def size(union: Union) -> int:
    return int(union.counts[_SIZE])


@helper
def n_scored(union: Union) -> int:
    """The slots from this one on are those of the present round."""
    return int(union.counts[_N_SCORED])


@helper
def start_round(union: Union) -> None:
    union.counts[_N_SCORED] = size(union)


@helper
def add(union: Union, label: int, source: int) -> int:
    """Note that a source proposes a label, and give its slot. `source` is bits of `finders`."""
    home = _home(union, label)
    if union.table[home] == 0:
        slot = size(union)
        union.labels[slot], union.homes[slot] = label, home
        union.finders[slot], union.scores[slot] = 0, 0
        union.table[home] = union.counts[_SIZE] = slot + 1
    slot = int(union.table[home] - 1)
    if slot >= n_scored(union):
        union.finders[slot] |= source
    return slot


@helper
def takes_plain(union: Union) -> bool:
    return bool(union.counts[_TAKES_PLAIN])


@helper
def as_source(union: Union, source: int, is_deep: int) -> int:
    """What a pass gives `add` as its source."""
    return source | IS_PLAIN * (takes_plain(union) and not is_deep)


@routine
def add_barred(union: Union, label: int) -> int:
    """A plain label that is not eligible. Gives its slot."""
    return add(union, label, IS_PLAIN | IS_BARRED)


@routine
def drop_barred(union: Union) -> None:
    """Remove the barred labels, once the first round is scored. `places` is stale after this."""
    n_slots, finders = size(union), union.finders
    has_barred = False
    for slot in range(n_slots):
        has_barred |= finders[slot] >= IS_BARRED
    union.counts[_TAKES_PLAIN] = False
    if has_barred:
        clear(union, False)
        for slot in range(n_slots):
            score, its = union.scores[slot], finders[slot] + 0
            if its < IS_BARRED:
                union.scores[add(union, union.labels[slot] + 0, its)] = score


@helper
def slot_of(union: Union, label: int) -> int:
    """-1 for a label that is not there."""
    return int(union.table[_home(union, label)] - 1)


@helper
def _home(union: Union, label: int) -> int:
    """Where the label is in the table, or the empty place where it would be."""
    home = ((label * 0x9E3779B1) & 0xFFFFFFFF) * len(union.table) >> 32
    while union.table[home] and union.labels[union.table[home] - 1] != label:
        home = home + 1 if home + 1 < len(union.table) else 0
    return home
