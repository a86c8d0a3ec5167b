"""Sets of label numbers, as bits. Number `n` is bit `n % 64` of word `n // 64`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Longs, Mask
from model_store.kernels.jit import helper
from model_store.kernels.simd import count_ones, trailing_zeros, unsigned


def count_words(n_numbers: int) -> int:
    return n_numbers // 64 + 1


def make_bitmap(numbers: NDArray[Any], n_words: int) -> Longs:
    is_there = np.zeros(64 * n_words, bool)
    is_there[numbers] = True
    return np.packbits(is_there, bitorder="little").view(np.int64)


def numbers_in(bits: Longs) -> Longs:
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little"))


def are_in(bits: Longs, numbers: NDArray[Any]) -> Mask:
    """A number may be -1, or past the bitmap's end."""
    is_in: Mask = (numbers >= 0) & (numbers < 64 * len(bits))
    within = numbers[is_in].astype(np.int64)
    is_in[is_in] = bits[within >> 6] >> (within & 63) & 1
    return is_in


def ones_by_word(bits: Longs) -> NDArray[np.uint8]:
    counts: NDArray[np.uint8] = np.bitwise_count(bits.view(np.uint64))
    return counts


@helper
def has(bits: Longs, number: int) -> bool:
    """The number must be within the bitmap."""
    return bool(bits[unsigned(number >> 6)] >> (number & 63) & 1)


@helper
def count_bits(bits: Longs) -> int:
    total = 0
    for i in range(len(bits)):
        total += count_ones(bits[i])
    return total


@helper
def copy_bits(bits: Longs, copy: Longs) -> None:
    for i in range(len(bits)):
        copy[i] = bits[i]


@helper
def list_bits(bits: Longs, numbers: Longs) -> int:
    """Write the lowest numbers, as many as fit, and give how many that is."""
    size = 0
    for i in range(len(bits)):
        word = bits[i]
        while word:
            if size == len(numbers):
                return size
            numbers[unsigned(size)], word = 64 * i + trailing_zeros(word), word & (word - 1)
            size += 1
    return size
