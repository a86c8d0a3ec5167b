"""Finding the labels that match a row's words best, without reading all that match.

A label's score is its norm times the sum, over the groups, of a weight times a quality. Labels are
read a window at a time, in descending order of their norms. As in MaxScore, a group is *weak* once
it cannot lift a label among the best even with the other weak ones. Weak groups are only looked up,
for the labels that the others bring. When all are weak, the search is over.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arena import CELLS, LAST_MARK, Arena, take, take_kept
from model_store.kernels.arrays import Indices, Longs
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

_CELL = np.dtype([("sum", "f4"), ("mark", "u4")])
# Each window costs a look at every option's postings, so they soon grow as wide as fits in cache.
_FIRST_WINDOW, _WINDOW = 2048, (LAST_MARK - CELLS) // _CELL.itemsize
_MOST_MARKS = 2**32 - 1 - MOST_SEARCHED
_POSTINGS_A_LOOKUP = 64  # that can be read in the time that it takes to look one label up
_LINE, _AHEAD = 16, 128  # postings: in a cache line, and that are fetched for each word at once
# Over so many postings or fewer, walking takes half as long as a binary search, which waits more.
_MOST_WALKED = 4096
_TINY = np.float32(1e-30)
_ROUNDING = np.float32(1 - 1e-5)
_CURSOR = np.dtype([("at", "i8"), ("stop", "i8"), ("gain", "f4")], align=True)
_SEARCHED = np.dtype([("start", "i4"), ("stop", "i4"), ("gain", "f4"), ("is_weak", "i4")])


class Retrieval(NamedTuple):
    """Scratch."""

    order: Longs
    searched: NDArray[Any]  # groups, heaviest first: their cursors, and the most that they add
    cursors: NDArray[Any]  # one for each option, in the postings
    # By a label's offset in the window. Each group gets a higher mark in each window, so a cell
    # whose mark is from an earlier one counts as empty, and none is ever cleared.
    cells: NDArray[Any]
    last_mark: Longs  # one item
    contenders: NDArray[np.uint16]  # the offsets that may yet be among the best


class _Window(NamedTuple):
    start: int
    stop: int
    stale: int  # the last mark before its own
    least: np.float32  # sum that makes a contender, before the weak groups add to it


@helper
def new_retrieval(arena: Arena) -> Retrieval:
    return Retrieval(
        take(arena, MOST_SEARCHED, np.int64),
        take(arena, MOST_SEARCHED, _SEARCHED),
        take(arena, MOST_SEARCHED * MOST_OPTIONS, _CURSOR),
        take_kept(arena, CELLS, _WINDOW, _CELL),
        take_kept(arena, LAST_MARK, 1, np.int64),
        take(arena, _WINDOW + 1, np.uint16),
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
        stop, needed = min(start + width, len(norms)), least * _ROUNDING / norms[start]
        stale, n, left = _take_marks(scratch, len(searched)), 0, weak_gain
        window = _Window(start, stop, stale, max(needed - weak_gain, _TINY))
        for mark, group in enumerate(searched, stale + 1):
            for cursor in cursors[group.start : group.start if group.is_weak else group.stop]:
                n_read -= cursor.at
                n = _bring(ranks, cursor, window, mark, scratch, n)
                n_read += cursor.at
        if len(open):
            n = _keep_open(postings.places[start:], open, numbers, scratch.contenders[:n])
        for mark, group in enumerate(searched, stale + 1):
            if group.is_weak and n:
                for cursor in cursors[group.start : group.stop]:
                    some = ranks[_advance(ranks, cursor, start, stop)]
                    _raise(some, start, cursor.gain, mark, scratch, n)
                left -= group.gain
                n = _sift(scratch, n, needed - left)
        for at in scratch.contenders[:n]:
            prefetch(norms, start + at)
        for at in scratch.contenders[:n]:
            key = make_key(-float_bits(scratch.cells[at].sum * norms[start + at]), start + at)
            size = keep_smallest(keys, size, len(keys), key)
        least = bits_float(-key_order(keys[0])) if size == len(keys) else least
        for group in searched[::-1]:
            is_long = n_read > BUDGET and _count_left(cursors[group.start : group.stop]) > BUDGET
            can_lift = (weak_gain + group.gain) * norms[min(stop, len(norms) - 1)] > least
            if not group.is_weak and (is_long or not can_lift):
                group.is_weak, weak_gain = True, weak_gain + group.gain
        start, width = _next_rank(ranks, searched, cursors), min(4 * width, _WINDOW)
    return size


@helper
def _open_cursors(postings: Postings, groups: Groups, scratch: Retrieval) -> int:
    """Open a cursor for each option of the heaviest groups, and give the number of groups."""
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
def _take_marks(scratch: Retrieval, count: int) -> int:
    """Reserve so many marks, and give the one before the first."""
    if scratch.last_mark[0] > _MOST_MARKS:
        scratch.last_mark[0] = 0
        for cell in scratch.cells:
            cell.mark = 0
    scratch.last_mark[0] += count
    return int(scratch.last_mark[0] - count)


@helper
def _next_rank(ranks: Indices, searched: NDArray[Any], cursors: NDArray[Any]) -> int:
    """The lowest rank that is still unread in any group that is not weak."""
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
    """The first posting from `at` on with this rank or a later one."""
    if at == stop or ranks[at] >= rank:
        return at
    furthest = at + _MOST_WALKED
    while at + _LINE < stop and ranks[unsigned(at + _LINE)] < rank:
        if at == furthest:
            return lower_bound(ranks, at, stop, rank)
        prefetch(ranks, at + 2 * _AHEAD)
        at += _LINE
    return lower_bound(ranks, at, min(stop, at + _LINE), rank)


@helper
def _bring(
    ranks: Indices, cursor: Any, window: _Window, mark: int, scratch: Retrieval, n: int
) -> int:
    """Add a cursor's gain to its labels in the window, once for a group, and move it past them.

    There were `n` contenders, and it gives how many there are.
    """
    i, end, gain = cursor.at, cursor.stop, cursor.gain
    while i < end and ranks[unsigned(i)] < window.stop:
        at = unsigned(ranks[unsigned(i)] - window.start)
        cell = scratch.cells[at]
        before = _only_if(cell.mark > window.stale, cell.sum)
        after = before + _only_if(cell.mark != mark, gain)
        cell.sum, cell.mark, scratch.contenders[unsigned(n)] = after, mark, at
        n, i = n + int((before < window.least) & (after >= window.least)), i + 1
    cursor.at = i
    for at in range(i, min(end, i + _AHEAD // 2), _LINE):
        prefetch(ranks, at)
    return n


@helper
def _raise(ranks: Indices, start: int, gain: float, mark: int, scratch: Retrieval, n: int) -> None:
    """Add the gain to these labels, once for a group. It may skip all but `n` contenders."""
    if len(ranks) < _POSTINGS_A_LOOKUP * n:
        for i in range(len(ranks)):
            cell = scratch.cells[unsigned(ranks[i] - start)]
            cell.sum, cell.mark = cell.sum + _only_if(cell.mark != mark, gain), mark
    else:
        for at in scratch.contenders[:n]:
            i = min(lower_bound(ranks, 0, len(ranks), start + at), len(ranks) - 1)
            cell = scratch.cells[at]
            is_new = (ranks[i] == start + at) & (cell.mark != mark)
            cell.sum, cell.mark = cell.sum + _only_if(is_new, gain), mark if is_new else cell.mark


@helper
def _only_if(condition: bool, number: float) -> np.float32:
    """The number if the condition holds, and else 0. It takes no branch."""
    chosen: np.float32 = bits_float(float_bits(number) & -np.int32(condition))
    return chosen


@helper
def _sift(scratch: Retrieval, n: int, least: float) -> int:
    """Of `n` contenders, forget those whose sums are under `least`. Gives how many stay."""
    n_kept = 0
    for i in range(n):
        scratch.contenders[unsigned(n_kept)] = at = scratch.contenders[i]
        n_kept += scratch.cells[at].sum >= least
    return n_kept


@helper
def _keep_open(
    places: Indices, open: Longs, numbers: Indices, contenders: NDArray[np.uint16]
) -> int:
    """Move the open ones to the front, and give their number."""
    n_kept = 0
    for i in range(len(contenders)):
        prefetch(places, contenders[min(i + 2 * _LINE, len(contenders) - 1)])
        prefetch(open, places[contenders[min(i + _LINE, len(contenders) - 1)]] >> 6)
        contenders[unsigned(n_kept)] = at = contenders[i]
        n_kept += has(open, number_at(numbers, places[at] + 0))
    return n_kept


@helper
def _count_left(cursors: NDArray[Any]) -> int:
    n_left = 0
    for cursor in cursors:
        n_left += cursor.stop - cursor.at
    return n_left
