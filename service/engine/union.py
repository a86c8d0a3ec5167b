"""The union: the eligible labels that the sources have proposed for one row, each of them once.

A label's index here is its *slot*. A search that goes on for another round only adds slots, and
leaves those that have been scored as they are.
"""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Bytes, Floats, Indices, Longs
from model_store.kernels.jit import allocator, helper

_SIZE, _N_SCORED = range(2)


class Union(NamedTuple):
    labels: Indices
    places: Longs  # in the label table, once the score stage has looked them up
    finders: Bytes  # a bit for each source that proposed it, in the round that found it
    scores: Floats  # the forest's, until the re-ranker's take their place
    counts: Longs  # how many slots are in use, and how many of them have been scored
    table: Indices  # an open hash table: a label's slot plus 1, or else 0
    homes: Indices  # where each slot is in the table


@allocator
def new_union(arena: Arena, capacity: int) -> Union:
    counts, table = take(arena, 2, np.int64), take(arena, 4 * capacity, np.uint32)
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
def clear(union: Union) -> None:
    for home in union.homes[: size(union)]:
        union.table[home] = 0
    union.counts[_SIZE] = union.counts[_N_SCORED] = 0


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
    """Note that a source, which is one bit, proposes an eligible label. Gives its slot."""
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
