"""Leaving labels out by their words, which are found as in any text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from model_store.inputs.strings import Strings, pack_strings
from model_store.inputs.text import character_kinds, next_word, normalise
from model_store.kernels.arrays import Bytes, Hashes, Longs, Mask
from model_store.kernels.hashing import combine
from model_store.kernels.heap import lower_bound
from model_store.kernels.jit import helper, kernel

_START = np.uint64(0)


class Filter(NamedTuple):
    """Ascending fingerprints of runs of words."""

    wholes: Hashes  # a label must not be one of these
    phrases: Hashes  # nor contain one of these
    longest: int  # the most words in a phrase


def make_filter(labels: Sequence[str], keywords: Sequence[str]) -> Filter:
    """An entry with no word in it, such as `+`, matches only a label that is just that."""
    keys, n_words = _fingerprints(character_kinds(), _normalised([*labels, *keywords]))
    longest = int(n_words[len(labels) :].max(initial=0))
    return Filter(np.sort(keys), np.sort(keys[len(labels) :]), longest)


def find_matches(filters: Sequence[Filter], texts: Sequence[str]) -> Mask:
    is_matched, strings = np.zeros(len(texts), bool), _normalised(texts)
    for one in filters:
        _mark_matches(character_kinds(), one, strings, is_matched)
    return is_matched


def _normalised(texts: Sequence[str]) -> Strings:
    return pack_strings([normalise(text).strip() for text in texts])


@kernel
def _fingerprints(kinds: Bytes, texts: Strings) -> tuple[Hashes, Longs]:
    """Each text's, and how many words it has."""
    keys = np.empty(len(texts.offsets) - 1, np.uint64)
    n_words, words = np.empty(len(keys), np.int64), np.empty(len(texts.data), np.uint64)
    for i in range(len(keys)):
        keys[i], n_words[i] = _read(kinds, texts, i, words)
    return keys, n_words


@kernel
def _mark_matches(kinds: Bytes, filter: Filter, texts: Strings, is_matched: Mask) -> None:
    words = np.empty(len(texts.data), np.uint64)
    for i in range(len(is_matched)):
        whole, n_words = _read(kinds, texts, i, words)
        is_matched[i] |= texts.offsets[i] < texts.offsets[i + 1] and _holds(filter.wholes, whole)
        for first in range(n_words):
            key = _START
            for word in words[first : min(first + filter.longest, n_words)]:
                key = combine(key, word)
                is_matched[i] |= _holds(filter.phrases, key)


@helper
def _read(kinds: Bytes, texts: Strings, i: int, words: Hashes) -> tuple[np.uint64, int]:
    """Write the hashes of a text's words. Gives its fingerprint, and their number."""
    text = texts.data[texts.offsets[i] : texts.offsets[i + 1]]
    key, n_words, at = _START, 0, 0
    while True:
        word, start, at = next_word(text, kinds, at)
        if start == at:
            break
        key, words[n_words] = combine(key, word), word
        n_words += 1
    for at in range(0 if n_words else len(text)):
        key = combine(key, np.uint64(text[at]))
    return key, n_words


@helper
def _holds(ordered: Hashes, key: np.uint64) -> bool:
    at = lower_bound(ordered, 0, len(ordered), key)
    return bool(at < len(ordered) and ordered[at] == key)
