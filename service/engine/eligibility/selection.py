"""Which of a catalogue's ads a request may be given, as bitmaps.

`where` comes as a program for each segment, which works on a stack of bitmaps. A step is three
numbers: a `Step`, and the start and stop of a range of values.
"""

import enum
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from model_store.catalogue.segment import DELTA
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Longs
from model_store.kernels.bitmaps import copy_bits, count_bits, list_bits
from model_store.kernels.bundles import bind
from model_store.kernels.heap import lower_bound
from model_store.kernels.jit import allocator, helper, kernel, routine
from model_store.kernels.references import unbundle
from model_store.kernels.simd import borrow, unsigned
from service.engine.eligibility.shelves import Shelves, ads_of
from service.engine.plan import DEEPEST


class Step(enum.IntEnum):
    PUSH = 0  # an empty bitmap
    FLIP = 1  # the ads that hold one of these values, where none holds two
    ADD = 2  # those ads, one by one
    NOT = 3
    AND = 4
    OR = 5


# A *targeting* is a request's `where`, `boost_by` and `max_per` in one array, which is empty if it
# has none of them. It starts with six headings:
#   BOOST          the column of `boost_by`, or -1
#   N_CAPS         how many columns `max_per` has
#   HEIGHT         how many bitmaps the programs' stack needs; 0 if there is nothing to run
#   N_MATCHED      -1, or how many ads match if it is *solved*
#   PROGRAM_SIZES  of the base's program, and of the delta's
# Then come the two programs or, if it is solved, the bitmap that they give. It ends with a column
# and a count for each cap.
BOOST, N_CAPS, HEIGHT, N_MATCHED, PROGRAM_SIZES = range(5)
N_HEADINGS = 6
NO_TARGETING: Longs = np.empty(0, np.int64)

_N_MATCHING, _N_OPEN, _N_LISTED = range(3)


class Selection(NamedTuple):
    """The bitmaps are empty if there is no catalogue. Each has only ads that the one before has."""

    shelves: Shelves
    matching: Longs  # those that `where` leaves
    uncapped: Longs  # in this row, whose group has room under `max_per`
    open: Longs  # in this round, whose boost is high enough to matter
    spare: Longs
    listed: Longs  # the first of the open ones
    counts: Longs


@allocator
def new_selection(arena: Arena, shelves: Shelves, targeting: Longs) -> Selection:
    """Bitmaps that this request cannot change are one array."""
    n_words, counts = len(shelves.servable), take(arena, 3, np.int64)
    matching = uncapped = open = spare = borrow(shelves.servable, 0, n_words, np.int64)
    counts[_N_MATCHING] = shelves.n_servable
    if len(targeting):
        spare = take(arena, max(targeting[HEIGHT], 1) * n_words, np.int64)
        if targeting[N_MATCHED] >= 0:
            matching = uncapped = open = borrow(targeting, N_HEADINGS, n_words, np.int64)
            counts[_N_MATCHING] = targeting[N_MATCHED]
        elif targeting[HEIGHT]:
            matching = uncapped = open = take(arena, n_words, np.int64)
            counts[_N_MATCHING] = _match(shelves, targeting, spare, matching)
        if targeting[BOOST] >= 0 or targeting[N_CAPS]:
            uncapped, open = take(arena, n_words, np.int64), take(arena, n_words, np.int64)
    counts[_N_OPEN], counts[_N_LISTED] = counts[_N_MATCHING], -1
    listed = take(arena, DEEPEST * (n_words > 0), np.int64)
    return Selection(shelves, matching, uncapped, open, spare[:n_words], listed, counts)


def caps_start(targeting: Longs) -> int:
    """Where its caps begin."""
    return len(targeting) - 2 * int(targeting[N_CAPS]) if len(targeting) else 0


def make_solver(shelves: Shelves) -> Callable[[Longs], Longs]:
    """A function that gives the solved form of a targeting that has a `where`.

    Its kernel is compiled or loaded now, so that no request waits for that.
    """
    n_words = len(shelves.servable)
    match = bind(_match_bundled, shelves, NO_TARGETING, NO_TARGETING, NO_TARGETING)

    def solve(targeting: Longs) -> Longs:
        caps = targeting[caps_start(targeting) :]
        solved = np.zeros(N_HEADINGS + n_words + len(caps), np.int64)
        solved[:HEIGHT], solved[N_HEADINGS + n_words :] = targeting[:HEIGHT], caps
        stack = np.empty(targeting[HEIGHT] * n_words, np.int64)
        solved[N_MATCHED] = match(targeting, stack, solved[N_HEADINGS:][:n_words])
        return solved

    return solve


@kernel
def _match_bundled(
    kind: Any, bundle: Longs, targeting: Longs, stack: Longs, matching: Longs
) -> int:
    return _match(unbundle(kind, bundle), targeting, stack, matching)


@helper
def has_catalogue(selection: Selection) -> bool:
    return len(selection.open) > 0


@helper
def count_open(selection: Selection) -> int:
    return int(selection.counts[_N_OPEN])


@helper
def list_open(selection: Selection) -> int:
    """Fill `listed`, and give how many it has."""
    if selection.counts[_N_LISTED] < 0:
        selection.counts[_N_LISTED] = list_bits(selection.open, selection.listed)
    return int(selection.counts[_N_LISTED])


@helper
def open_all(selection: Selection) -> None:
    """At the start of a row whose rounds may close some."""
    copy_bits(selection.matching, selection.uncapped)
    copy_bits(selection.matching, selection.open)
    selection.counts[_N_OPEN], selection.counts[_N_LISTED] = selection.counts[_N_MATCHING], -1


@helper
def open_uncapped(selection: Selection) -> None:
    copy_bits(selection.uncapped, selection.open)
    _recount(selection)


@helper
def close_group(selection: Selection, column: int, group: int) -> None:
    """Take the ads of one value out of `uncapped`."""
    shelves, spare = selection.shelves, selection.spare
    for segment in range(_count_segments(shelves)):
        start, stop = _values_of(shelves, segment, column)
        groups = ads_of(shelves, segment).columns.groups
        value = lower_bound(groups, start, stop, group)
        if value < stop and groups[value] == group:
            spare[:] = -1
            _flip(shelves, segment, value, value + 1, spare)
            _restrict(shelves, segment, spare, selection.uncapped)


@helper
def close_below(selection: Selection, column: int, least: float) -> None:
    """Leave in `open` only the ads whose number in this column is `least` or more."""
    shelves, spare = selection.shelves, selection.spare
    for segment in range(_count_segments(shelves)):
        start, stop = _values_of(shelves, segment, column)
        start = lower_bound(ads_of(shelves, segment).columns.numbers, start, stop, least)
        spare[:] = 0
        _flip(shelves, segment, start, stop, spare)
        _restrict(shelves, segment, spare, selection.open)
    _recount(selection)


@helper
def _recount(selection: Selection) -> None:
    selection.counts[_N_OPEN], selection.counts[_N_LISTED] = count_bits(selection.open), -1


@routine
def _match(shelves: Shelves, targeting: Longs, stack: Longs, matching: Longs) -> int:
    """Run the programs, and give how many ads match."""
    n_words, at = len(matching), N_HEADINGS + 0
    copy_bits(shelves.servable, matching)
    for segment in range(_count_segments(shelves)):
        program, height = targeting[at : at + targeting[PROGRAM_SIZES + segment]], 0
        for i in range(0, len(program), 3):
            step, start, stop = program[i], program[i + 1], program[i + 2]
            height += int(step == Step.PUSH) - int(step >= Step.AND)
            top, above = stack[(height - 1) * n_words : height * n_words], stack[height * n_words :]
            if step == Step.PUSH:
                top[:] = 0
            elif step == Step.FLIP:
                _flip(shelves, segment, start, stop, top)
            elif step == Step.ADD:
                columns = ads_of(shelves, segment).columns
                for label in columns.holders[columns.offsets[start] : columns.offsets[stop]]:
                    top[label >> 6] |= 1 << (label & 63)
            else:
                _combine(step, top, above)
        _restrict(shelves, segment, stack, matching)
        at += len(program)
    return count_bits(matching)


@helper
def _combine(step: int, top: Longs, above: Longs) -> None:
    if step == Step.NOT:
        for i in range(len(top)):
            top[i] = ~top[i]
    elif step == Step.AND:
        for i in range(len(top)):
            top[i] &= above[i]
    else:
        for i in range(len(top)):
            top[i] |= above[i]


@routine
def _flip(shelves: Shelves, segment: int, start: int, stop: int, bits: Longs) -> None:
    """Flip the bit of each holder of these values, from the nearest marks if that is less work."""
    ads = ads_of(shelves, segment)
    columns, n_words = ads.columns, len(ads.bits)
    first, last, marks = columns.offsets[start], columns.offsets[stop], columns.marks
    spans = (first, last), (last, last)
    if len(marks):
        i, j = _nearest(marks, first), _nearest(marks, last)
        if abs(marks[i] - first) + abs(marks[j] - last) + n_words // 2 < last - first:
            spans = (first, marks[i]), (last, marks[j])
            one, other = columns.parities[i * n_words :], columns.parities[j * n_words :]
            for at in range(n_words):
                bits[at] ^= one[at] ^ other[at]
    for a, b in spans:
        for label in columns.holders[min(a, b) : max(a, b)]:
            bits[unsigned(label >> 6)] ^= 1 << (label & 63)


@helper
def _nearest(marks: Longs, offset: int) -> int:
    i = lower_bound(marks, 0, len(marks) - 1, offset)
    return i - 1 if i > 0 and offset - marks[i - 1] < marks[i] - offset else i


@routine
def _restrict(shelves: Shelves, segment: int, bits: Longs, kept: Longs) -> None:
    """Of the ads whose columns are in this segment, keep those that `bits` has."""
    changed, is_delta = ads_of(shelves, DELTA).bits, -int(segment == DELTA)
    for i in range(len(changed)):
        kept[i] &= bits[i] | (changed[i] ^ is_delta)
    for i in range(0 if len(changed) else len(kept)):
        kept[i] &= bits[i]


@helper
def _values_of(shelves: Shelves, segment: int, column: int) -> tuple[int, int]:
    """The base has none for a column that came later."""
    starts = ads_of(shelves, segment).columns.starts
    last = len(starts) - 1
    return starts[min(2 * column, last)], starts[min(2 * column + 1, last)]


@helper
def _count_segments(shelves: Shelves) -> int:
    return 1 + int(len(ads_of(shelves, DELTA).bits) > 0)
