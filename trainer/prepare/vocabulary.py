"""Learning which terms are features, and how rare each is."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from pathlib import Path

import numpy as np

from model_store.inputs.features import Vocabulary, make_vocabulary
from model_store.inputs.strings import Strings
from model_store.inputs.text import character_kinds, find_terms, is_word, most_terms
from model_store.kernels.arrays import Bytes, Floats, Hashes, Longs
from model_store.kernels.hashing import bucket_of
from model_store.kernels.jit import kernel
from trainer.runtime.batches import text_spans
from trainer.runtime.spill import Spool

# On real data, pairs helped one-line texts and hurt abstracts.
_MOST_WORDS_FOR_PAIRS = 40
# A pair that one row has is rarely seen again, and such pairs are most of all terms.
_MIN_PAIR_ROWS = 2
# Pairs, and words that one row has, get the highest idf and would crowd the other words out of a
# row's unit length. On held-out training rows this gained up to a point of P@1 on real data.
_WEAK_TERM_WEIGHT = 0.6
_WINDOW_TERMS = 2**20


def count_words(texts: Strings) -> Longs:
    """How many words each text has."""
    n_words = np.empty(len(texts.offsets) - 1, np.int64)
    _count_words(texts, character_kinds(), n_words)
    return n_words


def choose_ngrams(n_words: Longs) -> int:
    return 2 if np.median(n_words) <= _MOST_WORDS_FOR_PAIRS else 1


def learn_vocabulary(
    parts: Sequence[Strings], ngrams: int, executor: Executor, folder: Path | None
) -> Vocabulary:
    """The idf of a term in `d` of `n` texts is ln((1 + n) / (1 + d)) + 1, less for weak terms.

    Most terms are dropped, so all are sorted in runs on disk, and counted a window at a time.
    """
    kinds, n_texts = character_kinds(), sum(len(part.offsets) - 1 for part in parts)

    def sort(span: tuple[Strings, int, int]) -> Hashes:
        texts, start, stop = span
        return np.sort(_distinct_terms(texts, kinds, ngrams, start, stop))

    def weigh(window: Iterable[Hashes]) -> tuple[Hashes, Floats]:
        terms, n_texts_with = np.unique(np.concatenate(list(window)), return_counts=True)
        is_one_word = (terms & 1) == 1
        kept = is_one_word | (n_texts_with >= _MIN_PAIR_ROWS)
        idf = np.log((1 + n_texts) / (1 + n_texts_with[kept])) + 1
        idf[(~is_one_word | (n_texts_with == 1))[kept]] *= _WEAK_TERM_WEIGHT
        return terms[kept], idf.astype(np.float32)

    windows = _windows(executor.map(sort, text_spans(parts)), folder)
    terms, idf = map(np.concatenate, zip(*executor.map(weigh, windows), strict=True))
    return make_vocabulary(terms, idf, ngrams)


def _windows(runs: Iterable[Hashes], folder: Path | None) -> Iterator[Iterator[Hashes]]:
    """For each span of the hashes in turn, its piece of every sorted run."""
    spool, ends = Spool(np.uint64, folder), [0]
    for run in runs:
        spool.append(run)
        ends.append(spool.length)
    terms, n_windows = spool.finish(), spool.length // _WINDOW_TERMS + 1
    lows = np.array([(i << 64) // n_windows for i in range(n_windows)], np.uint64)
    cuts = [np.append(a + terms[a:b].searchsorted(lows), b) for a, b in itertools.pairwise(ends)]
    for starts, stops in itertools.pairwise(np.transpose(cuts)):
        yield (terms[start:stop] for start, stop in zip(starts, stops, strict=True))


@kernel
def _count_words(texts: Strings, kinds: Bytes, n_words: Longs) -> None:
    for i in range(len(n_words)):
        text = texts.data[texts.offsets[i] : texts.offsets[i + 1]]
        terms = np.empty(most_terms(len(text), 1), np.uint64)
        n_words[i] = 0
        for at in range(find_terms(text, kinds, 1, terms)):
            n_words[i] += is_word(terms[at])


@kernel
def _distinct_terms(texts: Strings, kinds: Bytes, ngrams: int, start: int, stop: int) -> Hashes:
    """The terms of some texts, each once for every text that has it."""
    n_bytes = texts.offsets[stop] - texts.offsets[start] + 2 * (stop - start)
    terms, size = np.empty(most_terms(n_bytes, ngrams), np.uint64), 0
    for i in range(start, stop):
        first = size
        text = texts.data[texts.offsets[i] : texts.offsets[i + 1]]
        n_terms = find_terms(text, kinds, ngrams, terms[first:])
        seen = np.full(2 * n_terms + 1, -1, np.int64)  # an open hash table of places in `terms`
        for at in range(first, first + n_terms):
            slot = bucket_of(terms[at], len(seen))
            while seen[slot] >= 0 and terms[seen[slot]] != terms[at]:
                slot = slot + 1 if slot + 1 < len(seen) else 0
            if seen[slot] < 0:
                terms[size], seen[slot] = terms[at], size
                size += 1
    return terms[:size]
