"""A text's terms, as `docs/format.md` gives them. It uses none of Parabel's code."""

import bisect
import itertools
import re
import unicodedata
from pathlib import Path

TABLE = Path(__file__).parents[2] / "model_store/characters.txt"

_ENTRIES = [
    entry.split(":")
    for line in TABLE.read_text().splitlines()
    if not line.startswith("#")
    for entry in line.split()
]
_STARTS = [int(start, 16) for start, _ in _ENTRIES]
_CUTS = [(0, 0x7F), (0x3000, 0x3029), (0x4E00, 0x9FFF)]
_SPACED_OUT = [(0xBC, 0xBE), (0x2120, 0x2120), (0x2122, 0x2122), (0x2150, 0x215E)]
_UNSPACED = [
    (0xE00, 0xEFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3005, 0x30FF), (0x31F0, 0x31FF),
    (0x3400, 0x9FFF), (0xF900, 0xFAFF),
]  # fmt: skip


def unicode_class(character):
    return _ENTRIES[bisect.bisect(_STARTS, ord(character)) - 1][1]


def _within(character, *ranges):
    return any(low <= ord(character) <= high for low, high in ranges)


def _stretches(text):
    while len(text) > 256:
        size = max((n for n in range(1, 257) if _within(text[n], *_CUTS)), default=256)
        yield text[:size]
        text = text[size:]
    yield text


def normalised(text):
    parts = []
    for stretch in _stretches(text):
        spaced = "".join(" " * _within(c, *_SPACED_OUT) + c for c in stretch)
        for is_new, characters in itertools.groupby(spaced, lambda c: unicode_class(c) == "U"):
            run = "".join(characters)
            if not is_new:
                run = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", run).casefold())
            parts.append(run)
    return re.sub("[\ud800-\udfff]", "?", "".join(parts).replace("\u2044", "/"))


def kind(character):
    letter = unicode_class(character)
    if _within(character, (0x200B, 0x200B), (0x40000, 0x10FFFF)):
        return " "
    if character in ".,/":
        return "J"
    if letter == "F" or _within(character, (0xFE00, 0xFE0F)):
        return "I"
    if _within(character, (0x20000, 0x3FFFF)) or (letter == "L" and _within(character, *_UNSPACED)):
        return "U"
    return letter if letter in "LNM" else " "


def _mix(x):
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        x = (x ^ x >> shift) * factor % 2**64
    return x


def word_hash(word):
    h = 0xCBF29CE484222325
    for character in word:
        if kind(character) != "I":
            h = (h ^ ord(character)) * 0x100000001B3 % 2**64
    return _mix(h)


def _joined(first, second):
    return _mix((first * 0x9E3779B97F4A7C15 + second + 1) % 2**64)


def fingerprints(text, ngrams):
    """Of a normalised text, repeats included."""
    kinds = "".join(map(kind, text))
    words = list(re.finditer("U[MI]*|[LN]([LNMI]|(?<=N)J(?=N))*", kinds))
    hashes = [word_hash(text[word.start() : word.end()]) for word in words]
    pairs = list(map(_joined, hashes, hashes[1:]))
    several = [
        pair
        for pair, (a, b) in zip(pairs, itertools.pairwise(words), strict=True)
        if ngrams > 1 or (a[0][0] == b[0][0] == "U" and a.end() == b.start())
    ]
    if ngrams == 3:
        several += map(_joined, pairs, hashes[2:])
    return [h | 1 for h in hashes] + [h & ~1 for h in several]
