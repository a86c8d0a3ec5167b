"""Checks of the kinds of array that several parts of a model have."""

import codecs
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.features import Vocabulary
from model_store.inputs.strings import Strings
from model_store.kernels.arrays import Hashes, Indices
from model_store.kernels.hashing import bucket_of
from model_store.kernels.jit import kernel
from model_store.model.container import damaged

LARGEST_NUMBER = 1e7  # it keeps every margin, and its cube, finite


def need(holds: bool | np.bool_, part: str) -> None:
    if not holds:
        raise damaged(f"bad {part}")


def ascends_below(array: NDArray[Any], limit: int) -> bool:
    return bool((array[1:] > array[:-1]).all() and (array[-1:] < limit).all())


def are_offsets(offsets: NDArray[Any], n_pieces: int, end: int) -> bool:
    if len(offsets) != n_pieces + 1 or n_pieces < 1:
        return False
    return bool(offsets[0] == 0 and offsets[-1] == end and (offsets[1:] >= offsets[:-1]).all())


def check_vocabulary(vocabulary: Vocabulary) -> None:
    terms, buckets, idf, ngrams = vocabulary
    need(ngrams > 0 and len(terms) == len(idf) and ascends_below(terms, 2**64), "vocabulary")
    need(are_offsets(buckets, len(terms) // 2 + 1, len(terms)), "vocabulary buckets")
    need(_are_in_their_buckets(terms, buckets), "vocabulary buckets")
    need(((idf > 0) & (idf < LARGEST_NUMBER)).all(), "idf")


def check_strings(strings: Strings, count: int, part: str) -> None:
    """Each is whole UTF-8."""
    offsets, data = strings
    need(are_offsets(offsets, count, len(data)), f"{part} offsets")
    need((data[offsets[offsets < len(data)]] & 0xC0 != 0x80).all(), f"{part} strings")
    try:
        step = 1 << 24
        pieces = (data[at : at + step].tobytes() for at in range(0, len(data), step))
        for _ in codecs.iterdecode(pieces, "utf-8"):
            pass
    except UnicodeDecodeError:
        need(False, f"{part} strings")


@kernel
def _are_in_their_buckets(terms: Hashes, buckets: Indices) -> bool:
    for feature in range(len(terms)):
        bucket = bucket_of(terms[feature], len(buckets) - 1)
        if not buckets[bucket] <= feature < buckets[bucket + 1]:
            return False
    return True
