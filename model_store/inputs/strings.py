"""Many strings in two arrays, with no Python object for each."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Bytes, Longs, Mask, join_offsets, offsets_of
from model_store.kernels.jit import helper, kernel
from model_store.kernels.simd import prefetch

_CHUNK = 2**16


class Strings(NamedTuple):
    """String `i` is the UTF-8 at `data[offsets[i]:offsets[i + 1]]`. `data` is read-only."""

    offsets: Longs
    data: Bytes


def pack_strings(strings: Sequence[bytes]) -> Strings:
    return Strings(offsets_of(list(map(len, strings))), np.frombuffer(b"".join(strings), np.uint8))


def pack_stream(strings: Iterable[bytes]) -> Strings:
    """`pack_strings` for more than should be Python objects at once."""
    rest, parts = iter(strings), [pack_strings([])]
    while chunk := list(itertools.islice(rest, _CHUNK)):
        parts.append(pack_strings(chunk))
    return join_strings(parts)


def string_at(strings: Strings, i: int) -> bytes:
    return strings.data[strings.offsets[i] : strings.offsets[i + 1]].tobytes()


def join_strings(parts: Sequence[Strings]) -> Strings:
    offsets, data = zip(*parts, strict=True)
    return _frozen(Strings(join_offsets(offsets), np.concatenate(data)))


def take_strings(strings: Strings, which: Longs) -> Strings:
    offsets = offsets_of(np.diff(strings.offsets)[which])
    taken = Strings(offsets, np.empty(offsets[-1], np.uint8))
    _copy(strings, which, taken)
    return _frozen(taken)


def spread_strings(strings: Strings, places: Longs, count: int) -> Strings:
    """`count` strings: these, at their ascending places, and empty ones between them."""
    lengths = np.zeros(count, np.int64)
    lengths[places] = np.diff(strings.offsets)
    return Strings(offsets_of(lengths), strings.data)


def blank_strings(strings: Strings, blank: Mask) -> Strings:
    kept = np.flatnonzero(~blank)
    return spread_strings(take_strings(strings, kept), kept, len(blank))


def unique_strings(strings: Strings) -> tuple[Strings, Longs]:
    """The distinct strings in the order of their bytes, and each string's place among them."""
    n_strings = len(strings.offsets) - 1
    order, spare = np.arange(n_strings), np.empty(n_strings, np.int64)
    for level in range(max(n_strings - 1, 0).bit_length()):  # Ctrl-C is attended to between them
        _merge_runs(strings, order, 1 << level, spare)
        order, spare = spare, order
    n_distinct = _rank(strings, order, spare)
    return take_strings(strings, order[:n_distinct]), spare


def find_strings(ordered: Strings, wanted: Strings) -> Longs:
    """The place of each wanted string among distinct, ordered ones, or -1."""
    places = np.empty(len(wanted.offsets) - 1, np.int64)
    _find(ordered, wanted, places)
    return places


def _frozen(strings: Strings) -> Strings:
    strings.data.flags.writeable = False
    return strings


@helper
def compare(left: Strings, i: int, right: Strings, j: int) -> int:
    """Negative, zero or positive as the left string sorts before, with or after the right."""
    a, b = left.offsets[i], right.offsets[j]
    length_a: int = left.offsets[i + 1] - a
    length_b: int = right.offsets[j + 1] - b
    for n in range(min(length_a, length_b)):
        if left.data[a + n] != right.data[b + n]:
            return -1 if left.data[a + n] < right.data[b + n] else 1
    return length_a - length_b


@kernel
def _copy(strings: Strings, which: Longs, taken: Strings) -> None:
    for i in range(len(which)):
        shift = strings.offsets[which[i]] - taken.offsets[i]
        for at in range(taken.offsets[i], taken.offsets[i + 1]):
            taken.data[at] = strings.data[at + shift]


@kernel
def _merge_runs(strings: Strings, order: Longs, width: int, merged: Longs) -> None:
    """One pass of a merge sort."""
    n = len(order)
    for start in range(0, n, 2 * width):
        middle, stop = min(start + width, n), min(start + 2 * width, n)
        a, b = start, middle
        for at in range(start, stop):
            if b == stop or (a < middle and compare(strings, order[a], strings, order[b]) <= 0):
                merged[at], a = order[a], a + 1
                _look_ahead(strings, order, a)
            else:
                merged[at], b = order[b], b + 1
                _look_ahead(strings, order, b)


@helper
def _look_ahead(strings: Strings, order: Longs, at: int) -> None:
    prefetch(strings.offsets, order[min(at + 16, len(order) - 1)])
    prefetch(strings.data, strings.offsets[order[min(at + 8, len(order) - 1)]])


@kernel
def _rank(strings: Strings, order: Longs, places: Longs) -> int:
    """Leaves one example of each distinct string at the front of the sorted `order`."""
    n_distinct = 0
    for at in range(len(order)):
        _look_ahead(strings, order, at)
        string = order[at]
        if n_distinct == 0 or compare(strings, order[n_distinct - 1], strings, string) != 0:
            order[n_distinct] = string
            n_distinct += 1
        places[string] = n_distinct - 1
    return n_distinct


@kernel
def _find(ordered: Strings, wanted: Strings, places: Longs) -> None:
    for i in range(len(places)):
        low, high = 0, len(ordered.offsets) - 1
        places[i] = -1
        while low < high:
            middle = (low + high) >> 1
            sign = compare(ordered, middle, wanted, i)
            if sign == 0:
                places[i] = middle
                break
            low, high = (middle + 1, high) if sign < 0 else (low, middle)
