"""Folding the forms of a letter into one, since people leave out accents as they type.

The words and embeddings sources do this. The forest does not, because format 1 fixes its words.
"""

import functools
import unicodedata
from typing import NamedTuple

import numpy as np

from model_store.inputs.text import character_kinds
from model_store.kernels.arrays import Bytes, Indices

_TABLE_END = 0x2000
# Latin and Greek. Unicode never changes how a letter is composed, and adds none that are.
_ACCENTED = (0xC0, 0x250), (0x386, 0x3D5), (0x1E00, 0x2000)
# Combining accents, Hebrew points, and Arabic vowel signs and the tatweel. In the scripts of India
# and Japan a mark makes another letter, so those stay.
_DROPPED = (0x300, 0x370), (0x591, 0x5C8), (0x640, 0x641), (0x64B, 0x660), (0x670, 0x671)
_ARABIC_DIGITS = 0x660, 0x6F0
_OTHER_FORMS = {
    "\u0131": "i", "ø": "o", "đ": "d", "ð": "d", "ł": "l", "ħ": "h", "æ": "ae", "œ": "oe",
    "\u0451": "\u0435",  # Russian yo
    "\u0622": "\u0627", "\u0623": "\u0627", "\u0625": "\u0627", "\u0671": "\u0627",  # alef
    "\u0626": "\u064a", "\u0649": "\u064a", "\u06cc": "\u064a",  # yeh
    "\u0624": "\u0648", "\u0629": "\u0647", "\u06a9": "\u0643",  # waw, teh marbuta and kaf
}  # fmt: skip


class Alphabet(NamedTuple):
    kinds: Bytes  # as `character_kinds` gives them
    folds: Indices  # by code point: the none, one or two letters that it stands for, 16 bits each


@functools.cache
def make_alphabet() -> Alphabet:
    folds = np.arange(_TABLE_END, dtype=np.uint32)
    for start, stop in _DROPPED:
        folds[start:stop] = 0
    for zero in _ARABIC_DIGITS:
        folds[zero : zero + 10] = range(ord("0"), ord("9") + 1)
    for form, letters in _OTHER_FORMS.items():
        folds[ord(form)] = sum(ord(letter) << 16 * i for i, letter in enumerate(letters))
    for start, stop in _ACCENTED:
        for point in range(start, stop):
            base = ord(unicodedata.normalize("NFD", chr(point))[0])
            folds[point] = folds[base if base < _TABLE_END else point]
    folds.flags.writeable = False
    return Alphabet(character_kinds(), folds)
