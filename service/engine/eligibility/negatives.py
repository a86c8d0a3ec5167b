"""Whether a row's text matches one of an ad's own negative keywords."""

import numpy as np

from model_store.catalogue.segment import BROAD, EXACT, NO_VALUE
from model_store.inputs.text import next_word
from model_store.kernels.arrays import Bytes, Longs
from model_store.kernels.heap import lower_bound, sort_keys
from model_store.kernels.jit import allocator, helper, routine
from service.engine.eligibility.shelves import Shelves, ads_of, locate

# The hashes of a row's words: as typed and then as mended, each followed by a 0; and then all of
# that again, sorted.
Said = Longs


@allocator
def read_said(typed: Bytes, mended: Bytes, kinds: Bytes) -> Said:
    """`mended` is empty if no word was mended."""
    said, size = np.empty(len(typed) + len(mended) + 8, np.int64), 0
    for text in (typed, mended):
        start = at = 0
        while start < len(text):
            word, start, at = next_word(text, kinds, at)
            said[size], size = np.int64(word) * (start < at), size + 1
    for i in range(size):
        said[size + i] = said[i]
    sort_keys(said[size:], size)
    return said[: 2 * size]


@routine
def is_negated(shelves: Shelves, label: int, said: Said) -> bool:
    segment, row = locate(shelves, label)
    lists, entries, kinds, offsets, hashes = ads_of(shelves, segment).keywords
    if lists[row] == NO_VALUE:
        return False
    in_order, ordered = said[: len(said) // 2], said[len(said) // 2 :]
    for entry in range(entries[lists[row]], entries[lists[row] + 1]):
        words, kind = hashes[offsets[entry] : offsets[entry + 1]], kinds[entry]
        if _has_all(ordered, words) and (kind == BROAD or _has_run(in_order, words, kind == EXACT)):
            return True
    return False


@helper
def _has_all(ordered: Longs, words: Longs) -> bool:
    for word in words:
        at = lower_bound(ordered, 0, len(ordered), word)
        if at == len(ordered) or ordered[at] != word:
            return False
    return True


@helper
def _has_run(in_order: Longs, words: Longs, is_whole: bool) -> bool:
    for start in range(len(in_order) - len(words)):
        size = 0
        while size < len(words) and in_order[start + size] == words[size]:
            size += 1
        is_alone = (start == 0 or in_order[start - 1] == 0) and in_order[start + size] == 0
        if size == len(words) and (is_alone or not is_whole):
            return True
    return False
