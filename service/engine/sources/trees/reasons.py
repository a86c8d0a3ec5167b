"""For `explain`: which words of a text raised a label, and which the forest does not know.

The forest holds fingerprints and no words, so these are the text's own, as normalised.
"""

import numpy as np

from model_store.inputs.features import Row, Vocabulary, text_row
from model_store.inputs.strings import Strings, pack_strings
from model_store.inputs.text import character_kinds, find_terms, most_terms, next_word
from model_store.kernels.arrays import Bytes, Hashes, Longs, Reals
from model_store.kernels.jit import kernel
from model_store.model.contents import Contents
from service.engine.plan import MAX_FEATURES
from service.engine.sources.trees.gains import path_gains

MOST_UNKNOWN_WORDS = 1000
MOST_WORDS = 5
_LEAST_SHARE = 0.1  # of what the first word did


class Reasons:
    """For one text."""

    def __init__(self, contents: Contents, vocabulary: Vocabulary, text: bytes) -> None:
        self._contents, self._text = contents, text
        self._row, terms, self._spans = _split(character_kinds(), vocabulary, pack_strings([text]))
        places = np.minimum(np.searchsorted(vocabulary.terms, terms), len(vocabulary.terms) - 1)
        self._features = np.where(vocabulary.terms[places] == terms, places, -1)
        # Each word's term is followed by those of the two, and three, words that end in it.
        is_word = (terms & 1) == 1
        self._word_terms, self._last_words = np.flatnonzero(is_word), np.cumsum(is_word) - 1
        _, firsts, which = np.unique(terms[is_word], return_index=True, return_inverse=True)
        self._firsts = firsts[which]  # where each word is first met

    def unknown_words(self) -> list[str]:
        """Each once, in the order of the text."""
        is_unknown = self._features[self._word_terms] < 0
        return self._spell(np.unique(self._firsts[is_unknown])[:MOST_UNKNOWN_WORDS])

    def because(self, labels: list[int]) -> list[list[str]]:
        """For each label, the words that add most to the margins along its paths."""
        if len(labels) == 0 or len(self._row.features) == 0:
            return [[] for _ in labels]
        row = self._row
        features, words, shares = self._credit(row)
        distinct, places = np.unique(words, return_inverse=True)
        spelt, reasons = self._spell(distinct), []
        for gains in path_gains(self._contents, row, np.array(labels, np.int64)):
            totals = np.bincount(places, gains[features] * shares)
            best = np.argsort(-totals, kind="stable")[:MOST_WORDS]
            floor = max(_LEAST_SHARE * totals[best[0]], 0)
            reasons.append([spelt[i] for i in best[totals[best] > floor]])
        return reasons

    def _credit(self, row: Row) -> tuple[Longs, Longs, Reals]:
        """A feature's gain is split among its words: its place in the row, a word, a share."""
        met, terms = np.unique(self._features, return_index=True)
        terms = terms[np.searchsorted(met, row.features)]
        last_words = self._last_words[terms]
        sizes = terms - self._word_terms[last_words] + 1
        features, back = np.nonzero(np.arange(3) < sizes[:, None])
        return features, self._firsts[last_words[features] - back], 1 / sizes[features]

    def _spell(self, words: Longs) -> list[str]:
        return [self._text[start:stop].decode() for start, stop in self._spans[words].tolist()]


@kernel
def _split(kinds: Bytes, vocabulary: Vocabulary, one: Strings) -> tuple[Row, Hashes, Longs]:
    """One text's row, its terms, and where each of its words starts and ends."""
    row = text_row(vocabulary, kinds, one.data, MAX_FEATURES).row
    text, ngrams = one.data, vocabulary.ngrams
    terms = np.empty(most_terms(len(text), ngrams), np.uint64)
    spans, n_words, at = np.empty((len(text) // 2 + 1, 2), np.int64), 0, 0
    while True:
        _, start, at = next_word(text, kinds, at)
        if start == at:
            return row, terms[: find_terms(text, kinds, ngrams, terms)], spans[:n_words]
        spans[n_words, 0], spans[n_words, 1] = start, at
        n_words += 1
