"""Weights on their way to the file. A *segment* is one feature's weights in one block."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Bytes, Indices
from model_store.kernels.jit import allocator, helper, kernel
from model_store.kernels.simd import (
    N_LANES,
    absolute,
    bits_less,
    count_ones,
    load_int8,
    trailing_zeros,
)


class Segments(NamedTuple):
    """One feature, block and size for each segment, and their bytes end to end."""

    features: Indices
    blocks: Indices
    sizes: Bytes
    pairs: NDArray[np.uint16]  # the bytes, two by two: `sizes[i]` of these for segment `i`


def join_segments(parts: Sequence[Segments]) -> Segments:
    return Segments(*map(np.concatenate, zip(*parts, strict=True)))


@kernel
def encode_block(weights: NDArray[np.int8], features: Indices, block: int) -> Segments:
    """A segment for each row of `weights` that is not all zeros.

    It lists pairs of a column and a weight if that is shorter, and otherwise has every weight.
    """
    width = weights.shape[1]
    segments = _new_segments(len(features), len(features) * width // 2)
    out = segments.pairs.view(np.int8)
    n_segments = end = 0
    for i in range(len(features)):
        row, count = weights[i], 0
        for first in range(0, width, N_LANES):
            count += count_ones(_nonzero(row, first))
        if count == 0:
            continue
        size = min(count, width // 2)
        if size == width // 2:
            for column in range(width):
                out[end + column] = row[column]
        else:
            _write_sparse(row, out[end:])
        segments.features[n_segments], segments.blocks[n_segments] = features[i], block
        segments.sizes[n_segments] = size
        n_segments, end = n_segments + 1, end + 2 * size
    return Segments(
        segments.features[:n_segments].copy(),
        segments.blocks[:n_segments].copy(),
        segments.sizes[:n_segments].copy(),
        segments.pairs[: end // 2].copy(),
    )


@kernel
def sort_by_feature(segments: Segments, first: int, stop: int, shift: int) -> Segments:
    """A stable counting sort by `(feature - first) >> shift`, of features in `first:stop`."""
    n_keys = ((stop - first) >> shift) + 1
    places = np.zeros((n_keys + 1, 2), np.int64)  # a key's next segment, and next pair
    for i in range(len(segments.features)):
        key = (segments.features[i] - first) >> shift
        places[key + 1, 0] += 1
        places[key + 1, 1] += segments.sizes[i]
    for key in range(n_keys):
        places[key + 1, 0] += places[key, 0]
        places[key + 1, 1] += places[key, 1]
    ordered = _new_segments(len(segments.features), len(segments.pairs))
    source = 0
    for i in range(len(segments.features)):
        feature, size = segments.features[i], segments.sizes[i]
        key = (feature - first) >> shift
        place, target = places[key, 0], places[key, 1]
        ordered.features[place], ordered.blocks[place] = feature, segments.blocks[i]
        ordered.sizes[place] = size
        for n in range(size):
            ordered.pairs[target + n] = segments.pairs[source + n]
        places[key, 0], places[key, 1] = place + 1, target + size
        source += size
    return ordered


@allocator
def _new_segments(n_segments: int, n_pairs: int) -> Segments:
    return Segments(
        np.empty(n_segments, np.uint32),
        np.empty(n_segments, np.uint32),
        np.empty(n_segments, np.uint8),
        np.empty(n_pairs, np.uint16),
    )


@helper
def _nonzero(row: NDArray[np.int8], first: int) -> int:
    bits: int = bits_less(0, absolute(load_int8(row, first)))
    return bits


@helper
def _write_sparse(row: NDArray[np.int8], out: NDArray[np.int8]) -> None:
    at = 0
    for first in range(0, len(row), N_LANES):
        bits = _nonzero(row, first)
        while bits:
            column = first + trailing_zeros(bits)
            out[at], out[at + 1] = column, row[column]
            at, bits = at + 2, bits & (bits - 1)
