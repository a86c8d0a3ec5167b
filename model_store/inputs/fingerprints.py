"""The fingerprint of a whole text, under which its clicks are kept.

It is a polynomial in the letters of the text's words, with one space between words. So the
fingerprint of a text that differs by one typo follows from two partial sums, without a new pass.
"""

import numpy as np

from model_store.inputs.text import INVISIBLE, next_word, read_character
from model_store.kernels.arrays import Bytes, Indices
from model_store.kernels.hashing import mix
from model_store.kernels.jit import helper, routine

NO_WORDS = np.uint64(0)  # the fingerprint of a text that has none
SPACE = 32
BASE = np.uint64(0x9E3779B97F4A7C15)


@routine
def fingerprint(text: Bytes, kinds: Bytes, letters: Indices) -> tuple[np.uint64, int]:
    """A normalised text's fingerprint, and how many letters and spaces went into it.

    As many of those as fit are written to `letters`.
    """
    state, size, stop = NO_WORDS, 0, 0
    while True:
        _, at, stop = next_word(text, kinds, stop)
        if at == stop:
            return mix(state), size
        is_spaced = size == 0  # else the first turn adds a space, and reads nothing
        while at < stop:
            point, kind = SPACE, 0
            if is_spaced:
                point, kind, at = read_character(text, kinds, at)
            if kind != INVISIBLE:
                if size < len(letters):
                    letters[size] = point
                state, size, is_spaced = extend(state, point), size + 1, True


@helper
def extend(state: np.uint64, point: int) -> np.uint64:
    return state * BASE + np.uint64(point)
