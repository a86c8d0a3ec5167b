"""Indexing a segment's columns: which ads hold each value."""

from typing import NamedTuple

import numpy as np

from model_store.catalogue.segment import NO_VALUE, Columns, Segment
from model_store.catalogue.values import NEGATIVE_KEYWORDS, fold_column
from model_store.inputs.strings import (
    Strings,
    find_strings,
    join_strings,
    pack_stream,
    pack_strings,
    unique_strings,
)
from model_store.kernels.arrays import Longs, Reals, offsets_of
from trainer.catalogue.table import Column

# With a mark every 1/32 of the numbers, a bitmap takes 4 bytes for each holder.
_N_MARKS, _FEWEST_BETWEEN_MARKS = 32, 256


class _Values(NamedTuple):
    values: Strings
    sizes: Longs  # how many ads hold each
    holders: Longs
    numbers: Reals
    groups: Longs


def index_columns(
    columns: dict[str, Column], numbers: Longs, n_words: int, base: Segment | None
) -> tuple[Columns, Strings]:
    """The rows have these ascending `numbers`. Also gives the values."""
    parts, codes, n_values = [_no_values()], [np.empty(0, np.int64)], 0
    for i, (name, column) in enumerate(columns.items()):
        has_items = column.kind == "list" and fold_column(name) != NEGATIVE_KEYWORDS
        own = _post(column.values, column.codes, numbers)
        own = own._replace(groups=_group(column.values, base, i))
        if column.kind in ("number", "boolean"):
            own = own._replace(numbers=_as_numbers(column.values))
        parts += own, _post_items(column, numbers) if has_items else _no_values()
        codes.append(np.where(column.codes >= 0, n_values + column.codes, NO_VALUE))
        n_values += len(parts[-2].sizes) + len(parts[-1].sizes)
    values, *arrays = zip(*parts, strict=True)
    sizes, holders, reals, groups = map(np.concatenate, arrays)
    starts, offsets = offsets_of([len(part.sizes) for part in parts[1:]]), offsets_of(sizes)
    marks = _place_marks(offsets, max(64 * n_words // _N_MARKS, _FEWEST_BETWEEN_MARKS))
    index = Columns(
        starts, np.concatenate(codes).astype(np.uint32), reals, groups, offsets,
        holders.astype(np.uint32), marks, _parities(holders, marks, n_words),
    )  # fmt: skip
    return index, join_strings(values)


def _no_values() -> _Values:
    none = np.empty(0, np.int64)
    return _Values(pack_strings([]), none, none, np.empty(0), none)


def _post(values: Strings, codes: Longs, numbers: Longs) -> _Values:
    """Each ad holds the value of its code, if that is not negative."""
    n_values, held = len(values.offsets) - 1, codes[codes >= 0]
    holders = numbers[codes >= 0][np.argsort(held, kind="stable")]
    sizes = np.bincount(held, minlength=n_values)
    return _Values(values, sizes, holders, np.zeros(n_values), np.zeros(n_values, np.int64))


def _post_items(column: Column, numbers: Longs) -> _Values:
    lists = column.lists()
    items, places = unique_strings(pack_stream(item.encode() for one in lists for item in one))
    starts, codes = offsets_of(list(map(len, lists))), column.codes[column.codes >= 0]
    lengths = np.diff(starts)[codes]
    within = np.arange(lengths.sum()) - np.repeat(offsets_of(lengths)[:-1], lengths)
    held = places[np.repeat(starts[codes], lengths) + within]
    return _post(items, held, np.repeat(numbers[column.codes >= 0], lengths))


def _as_numbers(values: Strings) -> Reals:
    """The inverse of `encode_value`, for all at once."""
    bits = values.data.view(">u8").astype(np.uint64).view(np.int64)
    return np.where(bits < 0, bits & (2**63 - 1), ~bits).view(np.float64)


def _group(values: Strings, base: Segment | None, column: int) -> Longs:
    """A key for each value, which ascends, and is the same for equal values of a base and a delta.

    A base's key is the value's place, from 1, in the upper 32 bits. A value that only the delta has
    takes the key of the last shared value before it, plus its own place.
    """
    places = np.arange(1, len(values.offsets))
    if base is None:
        return places << 32
    bounds = base.ads.columns.starts[2 * column : 2 * column + 2]
    start, stop = bounds if len(bounds) == 2 else (0, 0)
    theirs = 1 + find_strings(
        Strings(base.values.offsets[start : stop + 1], base.values.data), values
    )
    groups: Longs = (np.maximum.accumulate(theirs) << 32) + places * (theirs == 0)
    return groups


def _place_marks(offsets: Longs, step: int) -> Longs:
    """Where bitmaps are stored: the end of a value near each multiple of `step`."""
    if offsets[-1] < step:
        return offsets[:0]
    wanted = np.append(np.arange(0, offsets[-1], step), offsets[-1])
    after = np.searchsorted(offsets, wanted)
    before = offsets[np.maximum(after - 1, 0)]
    return np.unique(np.where(wanted - before < offsets[after] - wanted, before, offsets[after]))


def _parities(holders: Longs, marks: Longs, n_words: int) -> Longs:
    """For each mark, a bitmap of the ads that occur an odd number of times before it."""
    parities, bits, done = np.empty((len(marks), n_words), np.int64), np.zeros(n_words, np.int64), 0
    for parity, mark in zip(parities, marks, strict=True):
        np.bitwise_xor.at(bits, holders[done:mark] >> 6, 1 << (holders[done:mark] & 63))
        parity[:], done = bits, mark
    return parities.ravel()
