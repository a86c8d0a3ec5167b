"""Learning which terms are features, and how rare each is."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import TypeVar, cast

import numpy as np

from model_store.inputs.features import WEAK_TERM_WEIGHT, Vocabulary, make_vocabulary
from model_store.inputs.strings import Strings
from model_store.inputs.text import character_kinds, find_terms, is_word, most_terms
from model_store.kernels.arrays import Bytes, Floats, Hashes, Longs
from model_store.kernels.hashing import bucket_of
from model_store.kernels.jit import allocator, kernel
from trainer.runtime.spans import TextSpan, text_spans
from trainer.runtime.spill import Spool

# On real data, word pairs helped one-line texts and hurt abstracts.
_MOST_WORDS_FOR_PAIRS = 40
# A pair that one row has is rarely seen again, and such pairs are most of all terms.
_MIN_PAIR_ROWS = 2
_WINDOW_TERMS = 2**20

Values = TypeVar("Values", Floats, Longs)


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
    """The idf of a term in `d` of `n` texts is ln((1 + n) / (1 + d)) + 1, less for weak terms."""
    kinds, n_texts = character_kinds(), sum(len(part.offsets) - 1 for part in parts)

    def sort(span: TextSpan) -> Hashes:
        texts, start, stop = span
        return np.sort(_distinct_terms(texts, kinds, ngrams, start, stop))

    def weigh(terms: Hashes, n_texts_with: Longs) -> tuple[Hashes, Floats]:
        is_one_word = (terms & 1) == 1
        kept = is_one_word | (n_texts_with >= _MIN_PAIR_ROWS)
        idf = np.log((1 + n_texts) / (1 + n_texts_with[kept])) + 1
        idf[(~is_one_word | (n_texts_with == 1))[kept]] *= WEAK_TERM_WEIGHT
        return terms[kept], idf.astype(np.float32)

    terms, idf = count_terms(executor.map(sort, text_spans(parts)), weigh, executor, folder)
    return make_vocabulary(terms, idf, ngrams)


def count_terms(
    runs: Iterable[Hashes],
    keep: Callable[[Hashes, Longs], tuple[Hashes, Values]],
    executor: Executor,
    folder: Path | None,
) -> tuple[Hashes, Values]:
    """Count the terms in some sorted runs. `keep` takes distinct terms with their counts, and gives
    those that stay with a value for each.

    Most terms are dropped, so the runs are kept on disk, and counted a window at a time.
    """

    def count(window: Iterable[Hashes]) -> tuple[Hashes, Values]:
        return keep(*np.unique(np.concatenate(list(window)), return_counts=True))

    terms, values = zip(*executor.map(count, _windows(runs, folder)), strict=True)
    return np.concatenate(terms), cast(Values, np.concatenate(values))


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
        text = texts.data[texts.offsets[i] : texts.offsets[i + 1]]
        size += keep_distinct(terms[size : size + find_terms(text, kinds, ngrams, terms[size:])])
    return terms[:size]


@allocator
def keep_distinct(terms: Hashes) -> int:
    """Move the first of each to the front, and give their number."""
    seen, size = np.full(2 * len(terms) + 1, -1, np.int64), 0  # an open hash table of places
    for term in terms:
        slot = bucket_of(term, len(seen))
        while seen[slot] >= 0 and terms[seen[slot]] != term:
            slot = slot + 1 if slot + 1 < len(seen) else 0
        if seen[slot] < 0:
            terms[size], seen[slot] = term, size
            size += 1
    return size
