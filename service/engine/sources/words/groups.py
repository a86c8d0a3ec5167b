"""A row as the words source sees it: a *group* for each of its words.

A group's *options* are the lexicon's words that match it, each with a quality from 0 to 1. For
`facet` they might be `faucet` and `faucets`. A label gets the best quality of those that it has.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.tokens import MOST_TOKENS
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Longs
from model_store.kernels.jit import helper

MOST_MENDED = 32  # of a row's first tokens. Later ones match only as they are.
MOST_OPTIONS = 6  # of a group

_MOST_GROUPS = MOST_TOKENS + MOST_MENDED  # a token may be split in two
_CAPACITY = MOST_TOKENS + 2 * MOST_MENDED * MOST_OPTIONS
_N_SLOTS = 2048

GROUP = np.dtype(
    [
        ("start", "i4"),  # its options
        ("stop", "i4"),
        ("idf", "f4"),
        ("weight", "f4"),  # its idf, and more if the row repeats it
        ("n_times", "i4"),  # that the row has it
        ("token", "i4"),
        ("is_number", "i4"),
    ]
)
OPTION = np.dtype(
    [
        ("word", "i8"),
        ("quality", "f4"),
        ("group", "i2"),
        ("next", "i2"),  # the word's option in a later group, or -1
    ]
)
_N_GROUPS, _N_OPTIONS = range(2)


class Groups(NamedTuple):
    groups: NDArray[Any]  # in the order of the text
    options: NDArray[Any]
    table: NDArray[np.int16]  # an open hash table: a word's first option, or -1
    counts: Longs


@helper
def new_groups(arena: Arena) -> Groups:
    return Groups(
        take(arena, _MOST_GROUPS, GROUP),
        take(arena, _CAPACITY, OPTION),
        take(arena, _N_SLOTS, np.int16),
        take(arena, 2, np.int64),
    )


@helper
def clear(groups: Groups) -> None:
    groups.table[:], groups.counts[:] = -1, 0


@helper
def count_groups(groups: Groups) -> int:
    return int(groups.counts[_N_GROUPS])


@helper
def add_group(groups: Groups, token: int, is_number: bool, idf: float) -> None:
    group = groups.groups[count_groups(groups)]
    group.start = group.stop = groups.counts[_N_OPTIONS]
    group.idf = group.weight = idf
    group.n_times, group.token, group.is_number = 1, token, is_number
    groups.counts[_N_GROUPS] += 1


@helper
def add_option(groups: Groups, word: int, quality: float) -> None:
    """To the last group, which must get its distinct words in descending order of quality."""
    last, at = count_groups(groups) - 1, groups.counts[_N_OPTIONS]
    option, slot = groups.options[at], _slot(groups, word)
    option.word, option.quality, option.group, option.next = word, quality, last, -1
    groups.groups[last].stop = groups.counts[_N_OPTIONS] = at + 1
    earlier = groups.table[slot] + 0
    if earlier < 0:
        groups.table[slot] = at
    else:
        while groups.options[earlier].next >= 0:
            earlier = groups.options[earlier].next + 0
        groups.options[earlier].next = at


@helper
def first_option(groups: Groups, word: int) -> int:
    """-1 if the word matches nothing in the row."""
    return int(groups.table[_slot(groups, word)])


@helper
def may_match(groups: Groups, word: int) -> bool:
    """True of every word that does, and of few others. It takes no branch."""
    return bool(groups.table[_home(word)] >= 0)


@helper
def _home(word: int) -> int:
    return (word * 0x9E3779B1 >> 21) & (_N_SLOTS - 1)


@helper
def _slot(groups: Groups, word: int) -> int:
    slot = _home(word)
    while groups.table[slot] >= 0 and groups.options[groups.table[slot]].word != word:
        slot = (slot + 1) & (_N_SLOTS - 1)
    return slot
