"""Text to terms: the 64-bit fingerprints of its words, and of words that follow each other."""

import functools
import re
import unicodedata

import numpy as np

from model_store.inputs.characters import character_spans, unassigned
from model_store.kernels.arrays import Bytes, Hashes
from model_store.kernels.hashing import combine, mix
from model_store.kernels.jit import helper

# What a character is to the tokeniser.
GAP, LETTER, DIGIT, MARK, UNSPACED, JOINER, INVISIBLE = range(7)

# Scripts written without spaces: Thai and Lao, Myanmar, Khmer, kana and Han.
_UNSPACED_RANGES = (
    (0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3005, 0x3100), (0x31F0, 0x3200),
    (0x3400, 0xA000), (0xF900, 0xFB00),
)  # fmt: skip
_TABLE_END = 0x20000  # above it lie Han, and from `_HAN_END` on nothing that is a letter
_HAN_END = 0x40000

NO_LETTERS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_ONE = np.uint64(1)

# NFKC takes quadratic time on a run of combining marks, so it gets short pieces, cut before a
# character that cannot combine with the last (ASCII, Han or Japanese punctuation) if there is one.
_PIECE = re.compile(r"(?s).{1,256}(?=[\0-\x7f\u3000-\u3029\u4e00-\u9fff]|\Z)|.{256}")
# NFKC spells these with letters or digits, which would run into the word before: 1¾, Acme™.
_SPELT_OUT = re.compile(r"[¼-¾⅐-⅞℠™]")
# Without one of these, NFKC has nothing to do, before case is folded or after. That leaves most
# Latin, Greek and Cyrillic letters, and common punctuation.
_NEEDS_NFKC = re.compile(r"[^\0-\x7f¡-§©«®°·»¿-įıĴ-ľŁ-ňŊ-žΆΈ-ΊΌΎΏΑ-ΡΣ-ία-ώЀ-џ–—‘-„•€]")
_AT_ONCE = 2**14  # characters that are folded in one call, which holds the GIL


def normalise(text: str) -> bytes:
    """The text in NFKC with its case folded, as Unicode 14.0 has both, and as UTF-8."""
    if text.isascii():
        return text.lower().encode()
    if len(text) <= _AT_ONCE and not _NEEDS_NFKC.search(text):
        return text.casefold().encode()
    return b"".join(map(_fold_piece, _PIECE.finditer(text)))  # other threads can run between them


def _fold_piece(match: re.Match[str]) -> bytes:
    """Unicode never changes how a character that it has is folded. Newer ones stay as they are."""
    parts = unassigned().split(_SPELT_OUT.sub(r" \g<0>", match[0]))
    parts[::2] = map(_fold, parts[::2])
    # NFKC writes ¾ with a slash of its own.
    return "".join(parts).replace("\u2044", "/").encode(errors="replace")


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


@functools.cache
def character_kinds() -> Bytes:
    """The kind of every code point below `_TABLE_END`."""
    by_class = {"L": LETTER, "N": DIGIT, "M": MARK, "F": INVISIBLE}
    kinds = np.empty(_TABLE_END, np.uint8)
    for start, stop, letter in character_spans():
        kinds[start:stop] = by_class.get(letter, GAP)
    for start, stop in _UNSPACED_RANGES:
        script = kinds[start:stop]
        script[script == LETTER] = UNSPACED
    kinds[[ord("."), ord(","), ord("/")]] = JOINER
    kinds[0xFE00:0xFE10] = INVISIBLE  # variation selectors
    kinds[0x200B] = GAP  # the zero-width space separates words
    kinds.flags.writeable = False
    return kinds


@helper
def most_terms(n_bytes: int, ngrams: int) -> int:
    """How many terms a text of this size can have: each word but the last takes two bytes."""
    return (n_bytes // 2 + 1) * max(ngrams, 2)


@helper
def is_word(term: np.uint64) -> bool:
    """Whether a term is one word. The lowest bit of a fingerprint says so."""
    return bool(term & _ONE)


@helper
def find_terms(text: Bytes, kinds: Bytes, ngrams: int, terms: Hashes) -> int:
    """Write the terms of a normalised text to `terms`, repeats included, and give their number.

    In a script without spaces each character is a word, and pairs are made even if `ngrams` is 1.
    """
    n_terms = n_words = at = 0
    last_word = last_pair = NO_LETTERS
    last_unspaced = False
    while True:
        start = _skip_gap(text, kinds, at)
        if start == len(text):
            return n_terms
        touches = start == at
        word, at, unspaced = _read_word(text, kinds, start)
        pair = combine(last_word, word)
        terms[n_terms] = word | _ONE
        n_terms += 1
        if n_words >= 1 and (ngrams >= 2 or (touches and unspaced and last_unspaced)):
            terms[n_terms] = pair & ~_ONE
            n_terms += 1
        if n_words >= 2 and ngrams >= 3:
            terms[n_terms] = combine(last_pair, word) & ~_ONE
            n_terms += 1
        last_word, last_pair, last_unspaced = word, pair, unspaced
        n_words += 1


@helper
def next_word(text: Bytes, kinds: Bytes, at: int) -> tuple[np.uint64, int, int]:
    """The hash, start and end of the first word from `at` on. With none, the text's end twice."""
    start = _skip_gap(text, kinds, at)
    if start == len(text):
        return NO_LETTERS, start, start
    word, stop, _ = _read_word(text, kinds, start)
    return word, start, stop


@helper
def add_letter(state: np.uint64, point: int) -> np.uint64:
    """One step of FNV-1a, which starts from `NO_LETTERS`."""
    return (state ^ np.uint64(point)) * _FNV_PRIME


@helper
def term_of(state: np.uint64) -> np.uint64:
    """The term of the word whose letters gave this state."""
    return mix(state) | _ONE


@helper
def _skip_gap(text: Bytes, kinds: Bytes, at: int) -> int:
    while at < len(text):
        _, kind, after = read_character(text, kinds, at)
        if kind == LETTER or kind == DIGIT or kind == UNSPACED:  # noqa: SIM109
            break
        at = after
    return at


@helper
def _read_word(text: Bytes, kinds: Bytes, at: int) -> tuple[np.uint64, int, bool]:
    """The hash of the word at `at` (FNV-1a of its code points, mixed), its end, and its script."""
    point, last, at = read_character(text, kinds, at)
    unspaced = last == UNSPACED
    state = add_letter(NO_LETTERS, point)
    while at < len(text):
        point, kind, after = read_character(text, kinds, at)
        if kind == JOINER:  # kept inside a number: 3/4, 1.5
            if last != DIGIT or after == len(text):
                break
            if read_character(text, kinds, after)[1] != DIGIT:
                break
        elif kind == GAP or kind == UNSPACED or (unspaced and kind < MARK):  # noqa: SIM109
            break
        if kind != INVISIBLE:
            state = add_letter(state, point)
        last, at = kind, after
    return mix(state), at, unspaced


@helper
def read_character(text: Bytes, kinds: Bytes, at: int) -> tuple[int, int, int]:
    """The code point at `at` in valid UTF-8, its kind, and where the next one starts."""
    point: int = text[at] + 0
    size = 1
    if point >= 0x80:
        size = 2 + (point >= 0xE0) + (point >= 0xF0)
        point &= 0x7F >> size
        for following in range(at + 1, at + size):
            point = (point << 6) | (text[following] & 0x3F)
    if point >= _TABLE_END:
        return point, UNSPACED if point < _HAN_END else GAP, at + size
    return point, kinds[point] + 0, at + size
