"""Finding the labels that match a row's words best, without reading all that match.

A label's score is its norm times the sum, over the groups, of a weight times a quality. Labels are
read a window at a time, in descending order of their norms. As in MaxScore, a group is *weak* once
it cannot lift a label among the best even with the other weak ones. Weak groups are only looked up,
for the labels that the others bring. When all are weak, the search is over.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Bytes, Floats, Indices, Longs
from model_store.kernels.bitmaps import has
from model_store.kernels.heap import (
    keep_smallest,
    key_index,
    key_order,
    lower_bound,
    make_key,
    sort_keys,
)
from model_store.kernels.jit import helper, routine
from model_store.kernels.simd import bits_float, float_bits, prefetch, unsigned
from model_store.model.label_table import number_at
from model_store.model.words import Postings
from service.engine.sources.words.groups import MOST_OPTIONS, Groups, count_groups

MOST_SEARCHED = 32  # of a row's groups: the heaviest
# After this many postings, a group that has as many left is weak too. So the work is bounded, and
# only a long label that has nothing but common words can be missed.
BUDGET = 2**15
# A filter keeps the best labels so few that hardly a group gets weak. So some start that way.
FILTERED_BUDGET = 2**14

# Each window costs a search in every weak group's postings. With a million labels, the wide one
# took a third less time.
_FIRST_WINDOW, _WINDOW, _WIDE_WINDOW, _MANY_LABELS = 2048, 2**13, 2**15, 2**18
_POSTINGS_A_LOOKUP = 8  # that can be read in the time that it takes to look one label up
_LINE, _AHEAD = 16, 128  # postings: in a cache line, and that are fetched for each word at once
_ROUNDING = np.float32(1 - 1e-5)
_CURSOR = np.dtype([("at", "i8"), ("stop", "i8"), ("gain", "f4")], align=True)
_SEARCHED = np.dtype([("start", "i4"), ("stop", "i4"), ("gain", "f4"), ("is_weak", "i4")])


class Retrieval(NamedTuple):
    """Scratch."""

    order: Longs
    searched: NDArray[Any]  # groups, heaviest first: their cursors, and the most that they add
    cursors: NDArray[Any]  # one for each option, in the postings
    sums: Floats  # by a label's offset in the window
    marks: Bytes  # the last group that it matched, from 1; all zeros between windows
    touched: NDArray[np.uint16]  # the offsets that are marked


@helper
def new_retrieval(arena: Arena, n_labels: int) -> Retrieval:
    """It suits any index, unless `n_labels` is 0."""
    width = _WIDE_WINDOW if n_labels > _MANY_LABELS else _WINDOW
    marks = take(arena, width * (n_labels > 0), np.uint8)
    marks[:] = 0
    return Retrieval(
        take(arena, MOST_SEARCHED, np.int64),
        take(arena, MOST_SEARCHED, _SEARCHED),
        take(arena, MOST_SEARCHED * MOST_OPTIONS, _CURSOR),
        take(arena, len(marks), np.float32),
        marks,
        take(arena, len(marks) + 1, np.uint16),
    )


@routine
def retrieve(
    postings: Postings,
    groups: Groups,
    open: Longs,
    numbers: Indices,
    scratch: Retrieval,
    keys: Longs,
) -> int:
    """Write the best labels, as many as fit and in no order, and give their number.

    Each is its score's bits, negated, and its rank. Unless the bitmap `open` is empty, only labels
    whose `numbers` are in it count.
    """
    searched = scratch.searched[: _open_cursors(postings, groups, scratch)]
    cursors, ranks, norms = scratch.cursors, postings.ranks, postings.norms
    size, least, n_read, width = 0, np.float32(0), 0, _FIRST_WINDOW
    weak_gain = _spend(searched, cursors) if len(open) else np.float32(0)
    start = _next_rank(ranks, searched, cursors)
    while start < len(norms):
        stop, n_touched, left = min(start + width, len(norms)), 0, weak_gain
        for mark, group in enumerate(searched, 1):
            for cursor in cursors[group.start : group.start if group.is_weak else group.stop]:
                n_read -= cursor.at
                n_touched = _bring(ranks, cursor, start, stop, mark, scratch, n_touched)
                n_read += cursor.at
        needed = least * _ROUNDING / norms[start]
        if len(open):
            n_touched = _sift(scratch, n_touched, needed - left)
            n_touched = _keep_open(postings.places[start:], open, numbers, scratch, n_touched)
        for mark, group in enumerate(searched, 1):
            if group.is_weak:
                n_touched, left = _sift(scratch, n_touched, needed - left), left - group.gain
                for cursor in cursors[group.start : group.stop if n_touched else group.start]:
                    some = ranks[_advance(ranks, cursor, start, stop)]
                    _raise(some, start, cursor.gain, mark, scratch, n_touched)
        touched = scratch.touched[: _sift(scratch, n_touched, needed)]
        for at in touched:
            prefetch(norms, start + at)
        for at in touched:
            key = make_key(-float_bits(scratch.sums[at] * norms[start + at]), start + at)
            scratch.marks[at], size = 0, keep_smallest(keys, size, len(keys), key)
        least = bits_float(-key_order(keys[0])) if size == len(keys) else least
        for group in searched[::-1]:
            is_long = n_read > BUDGET and _count_left(cursors[group.start : group.stop]) > BUDGET
            can_lift = (weak_gain + group.gain) * norms[min(stop, len(norms) - 1)] > least
            if not group.is_weak and (is_long or not can_lift):
                group.is_weak, weak_gain = True, weak_gain + group.gain
        start, width = _next_rank(ranks, searched, cursors), min(4 * width, len(scratch.marks))
    return size


@helper
def _open_cursors(postings: Postings, groups: Groups, scratch: Retrieval) -> int:
    """For the heaviest groups, whose number it gives."""
    order, n_groups, n_cursors = scratch.order, 0, 0
    for i in range(count_groups(groups)):
        key = make_key(-float_bits(groups.groups[i].weight), i)
        n_groups = keep_smallest(order, n_groups, len(order), key)
    sort_keys(order, n_groups)
    for i in range(n_groups):
        group, searched = groups.groups[key_index(order[i])], scratch.searched[i]
        searched.start, searched.is_weak = n_cursors, False
        for option in groups.options[group.start : group.stop]:
            cursor, n_cursors = scratch.cursors[n_cursors], n_cursors + 1
            cursor.at = postings.offsets[option.word]
            cursor.stop = postings.offsets[option.word + 1]
            cursor.gain = group.weight * option.quality
            for at in range(cursor.at, min(cursor.stop, cursor.at + _AHEAD), _LINE):
                prefetch(postings.ranks, at)
        searched.stop, searched.gain = n_cursors, 0
        if searched.start < n_cursors:
            searched.gain = scratch.cursors[searched.start].gain
    return n_groups


@helper
def _spend(searched: NDArray[Any], cursors: NDArray[Any]) -> np.float32:
    """Make weak each group but the heaviest that would pass the budget of a filtered search.

    Gives their gain.
    """
    n_postings, weak_gain = 0, np.float32(0)
    for group in searched:
        size = _count_left(cursors[group.start : group.stop])
        group.is_weak = n_postings > 0 and n_postings + size > FILTERED_BUDGET
        n_postings += size * (1 - group.is_weak)
        weak_gain += group.gain * np.float32(group.is_weak)
    return weak_gain


@helper
def _next_rank(ranks: Indices, searched: NDArray[Any], cursors: NDArray[Any]) -> int:
    """The first that a group that is not weak has left."""
    rank = 2**32
    for group in searched:
        for cursor in cursors[group.start : group.start if group.is_weak else group.stop]:
            if cursor.at < cursor.stop:
                rank = min(rank, ranks[cursor.at] + 0)
    return rank


@helper
def _advance(ranks: Indices, cursor: Any, start: int, stop: int) -> slice:
    """Move a cursor past a window, and give its postings there."""
    first = _seek(ranks, cursor.at, cursor.stop, start)
    cursor.at = _seek(ranks, first, cursor.stop, stop)
    return slice(first, cursor.at)


@helper
def _seek(ranks: Indices, at: int, stop: int, rank: int) -> int:
    """The first posting from `at` on with this rank or a later one. Ranks rise by one or more."""
    if at == stop or ranks[at] >= rank:
        return at
    if ranks[stop - 1] < rank:
        return stop
    return lower_bound(ranks, at, min(stop, at + rank - ranks[at]), rank)


@helper
def _bring(
    ranks: Indices, cursor: Any, start: int, stop: int, mark: int, scratch: Retrieval, n: int
) -> int:
    """Add a cursor's gain to its labels in the window, once for a group, and move it past them.

    `n` labels were touched, and it gives how many are.
    """
    sums, marks, touched = scratch.sums, scratch.marks, scratch.touched
    i, end, gain = cursor.at, cursor.stop, cursor.gain
    while i < end and ranks[unsigned(i)] < stop:
        at = unsigned(ranks[unsigned(i)] - start)
        last = marks[at]
        sums[at] = bits_float(float_bits(sums[at]) * (last > 0)) + gain * np.float32(last != mark)
        marks[at], touched[unsigned(n)] = mark, at
        n, i = n + (last == 0), i + 1
    cursor.at = i
    return n


@helper
def _raise(ranks: Indices, start: int, gain: float, mark: int, scratch: Retrieval, n: int) -> None:
    """Add the gain to those of these labels that are among the `n` touched, once for a group."""
    sums, marks = scratch.sums, scratch.marks
    if len(ranks) < _POSTINGS_A_LOOKUP * n:
        for i in range(len(ranks)):
            at = unsigned(ranks[i] - start)
            if marks[at] and marks[at] != mark:
                sums[at], marks[at] = sums[at] + gain, mark
    else:
        for at in scratch.touched[: n if len(ranks) else 0]:
            i = min(lower_bound(ranks, 0, len(ranks), start + at), len(ranks) - 1)
            is_new = (ranks[i] == start + at) & (marks[at] != mark)
            sums[at] += gain * np.float32(is_new)
            marks[at] = mark if is_new else marks[at]


@helper
def _sift(scratch: Retrieval, n_touched: int, least: float) -> int:
    """Forget the touched labels whose sums are under `least`. Gives how many stay."""
    sums, marks, touched, n_kept = scratch.sums, scratch.marks, scratch.touched, 0
    for i in range(n_touched):
        at = touched[i]
        is_kept = sums[at] >= least
        touched[unsigned(n_kept)], marks[at] = at, marks[at] * is_kept
        n_kept += is_kept
    return n_kept


@helper
def _keep_open(
    places: Indices, open: Longs, numbers: Indices, scratch: Retrieval, n_touched: int
) -> int:
    """Forget the touched labels that are not open. Gives how many stay."""
    touched, n_kept = scratch.touched, 0
    for i in range(n_touched):
        at = touched[i]
        is_kept = has(open, number_at(numbers, places[at] + 0))
        touched[unsigned(n_kept)], scratch.marks[at] = at, scratch.marks[at] * is_kept
        n_kept += is_kept
    return n_kept


@helper
def _count_left(cursors: NDArray[Any]) -> int:
    n_left = 0
    for cursor in cursors:
        n_left += cursor.stop - cursor.at
    return n_left
