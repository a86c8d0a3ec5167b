"""Selecting, sorting and searching inside kernels.

A key is one int64: what to order by in the upper half, and an index, which breaks ties, in the
lower. Ordering keys moves no second array.
"""

from typing import Any

from numpy.typing import NDArray

from model_store.kernels.arrays import Longs
from model_store.kernels.jit import helper, routine

_INSERTION_SORT_LIMIT = 48
_FEWEST_DEALT, _MOST_DEALT = 12, 1024  # the second bounds the time if all fall in one pile


@helper
def make_key(order: int, index: int) -> int:
    return (order << 32) | index


@helper
def key_order(key: int) -> int:
    return key >> 32


@helper
def key_index(key: int) -> int:
    return key & 0xFFFFFFFF


@helper
def keep_smallest(heap: Longs, size: int, capacity: int, key: int) -> int:
    """Offer a key to the max-heap `heap[:size]`, which holds at most `capacity`. Gives its size."""
    if size == capacity:
        if key < heap[0]:
            _sift_down(heap, 0, size, key)
        return size
    at = size
    while at > 0 and heap[(at - 1) >> 1] < key:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = key
    return size + 1


@routine
def sort_keys(keys: Longs, size: int) -> None:
    """Sort `keys[:size]` in place, in n log n time whatever their order."""
    if size <= _INSERTION_SORT_LIMIT:
        _insertion_sort(keys, size)
        return
    for at in range(size // 2 - 1, -1, -1):
        _sift_down(keys, at, size, keys[at])
    for end in range(size - 1, 0, -1):
        key = keys[end]
        keys[end] = keys[0]
        _sift_down(keys, 0, end, key)


@helper
def sort_spread(numbers: Longs, limit: int, spare: Longs) -> None:
    """Sort numbers that are spread evenly from 0 up to a `limit` under 2^31, as features are.

    Dealing them into as many piles leaves little to do. `spare` is scratch, at least as long.
    """
    size = len(numbers)
    if not _FEWEST_DEALT <= size <= _MOST_DEALT:
        sort_keys(numbers, size)
        return
    # The upper half of a spare item is a copy of a number, and the lower half is a pile's end.
    factor, end = (size << 32) // limit, 0
    for i in range(size):
        spare[i] = make_key(numbers[i], 0)
    for number in numbers:
        spare[number * factor >> 32] += 1
    for pile in range(size):
        end, spare[pile] = end + key_index(spare[pile]), make_key(key_order(spare[pile]), end)
    for i in range(size):
        number = key_order(spare[i])
        numbers[key_index(spare[number * factor >> 32])] = number
        spare[number * factor >> 32] += 1
    _insertion_sort(numbers, size)


@helper
def _insertion_sort(keys: Longs, size: int) -> None:
    for i in range(1, size):
        key, at = keys[i], i
        while at > 0 and keys[at - 1] > key:
            keys[at] = keys[at - 1]
            at -= 1
        keys[at] = key


@helper
def _sift_down(heap: Longs, at: int, size: int, key: int) -> None:
    child = 2 * at + 1
    while child < size:
        child += heap[min(child + 1, size - 1)] > heap[child]
        if heap[child] <= key:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = key


@helper
def lower_bound(ordered: NDArray[Any], start: int, stop: int, value: Any) -> int:
    """The first place in `ordered[start:stop]` that holds `value` or more, or else `stop`."""
    count = stop - start
    while count > 1:  # no branch depends on the data, so that searches overlap
        half = count >> 1
        start += half * (ordered[start + half - 1] < value)
        count -= half
    if count > 0:
        start += ordered[start] < value
    return start
