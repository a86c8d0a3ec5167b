"""Matching a label's text to a row's by pieces of four bytes.

Unlike words, pieces still match across a misspelling, a plural or a compound.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Bytes, Indices
from model_store.kernels.jit import helper

_ROW_GRAMS, _LABEL_GRAMS = 2048, 128  # the pieces that are read, from the start of each text
_SLOTS_A_GRAM, _FEWEST_SLOTS = 16, 4096
_SPACE = 32
# ASCII that is neither a letter nor a digit is a space. The text is in lower case already.
_SPACED = np.array([c if c > 127 or chr(c).isalnum() else _SPACE for c in range(256)], np.uint8)


class Grams(NamedTuple):
    """Scratch."""

    hashes: Indices  # of one text's pieces
    firsts: NDArray[np.uint16]  # by hash: where the row first has the piece, from 1; else 0


@helper
def new_grams(arena: Arena, is_used: bool) -> Grams:
    n_grams = _ROW_GRAMS * is_used
    return Grams(take(arena, n_grams, np.uint32), take(arena, _SLOTS_A_GRAM * n_grams, np.uint16))


@helper
def index_row(text: Bytes, grams: Grams) -> tuple[int, int]:
    """Fill `firsts`. Gives how many pieces the row has, and how many slots they are spread over."""
    n_grams = _hash_grams(text, grams.hashes)
    n_slots = max(_SLOTS_A_GRAM * n_grams, _FEWEST_SLOTS)
    grams.firsts[:n_slots] = 0
    for i in range(n_grams - 1, -1, -1):
        grams.firsts[_slot(grams.hashes[i], n_slots)] = i + 1
    return n_grams, n_slots


@helper
def match_label(text: Bytes, grams: Grams, n_slots: int) -> tuple[int, int, int]:
    """How many pieces the label has, how many of them the row has, and the sum of their places."""
    n_grams = _hash_grams(text, grams.hashes[:_LABEL_GRAMS])
    n_found = places = 0
    for i in range(n_grams):
        first = grams.firsts[_slot(grams.hashes[i], n_slots)]
        n_found += first > 0
        places += first
    return n_grams, n_found, places


@helper
def _hash_grams(text: Bytes, hashes: Indices) -> int:
    """The text is read with one space between its words, and one at each end.

    Gives how many of `hashes` it filled.
    """
    window, n_bytes = _SPACE, 1
    for at in range(len(text) + 1):
        byte = _SPACED[text[at]] + 0 if at < len(text) else _SPACE
        is_kept = (byte != _SPACE) | (window & 255 != _SPACE)
        window = (window << 8 | byte) & 0xFFFFFFFF if is_kept else window
        n_bytes += is_kept
        hashes[max(n_bytes - 4, 0)] = window * 0x9E3779B1
        if n_bytes - 3 == len(hashes):
            break
    return max(n_bytes - 3, 0)


@helper
def _slot(hash: int, n_slots: int) -> np.uint64:
    return (np.uint64(hash) * np.uint64(n_slots)) >> np.uint64(32)
