"""The lexicon: which words the labels have, how each is spelt, and which are alike."""

import numpy as np

from model_store.inputs.alphabet import Alphabet, make_alphabet
from model_store.inputs.features import Vocabulary, count_texts
from model_store.inputs.spelling import MOST_KEYS, near_keys
from model_store.inputs.strings import Strings, take_strings
from model_store.inputs.text import NO_LETTERS, add_letter
from model_store.inputs.tokens import TOKEN, find_tokens
from model_store.kernels.arrays import Floats, Hashes, Indices, Longs, offsets_of
from model_store.kernels.hashing import bucket_of
from model_store.kernels.jit import kernel
from model_store.model.words import MOST_LABEL_WORDS, Near, can_be_mended, near_tag, spell_word
from trainer.runtime.spans import split_by_size

_SPELLING = np.dtype([("hash", "u8"), ("term", "u8"), ("start", "i8"), ("stop", "i8")])
_MOST_NEAR_WORDS = 2**24  # the commonest. Rarer ones are found only if they are spelt right.


def find_words(texts: Strings) -> tuple[Hashes, Strings]:
    """The terms of the texts' tokens, ascending, and the commonest spelling of each."""
    parts, part_counts = [], []
    for span in split_by_size(texts.offsets):
        met = _spellings(texts, make_alphabet(), span.start, span.stop)
        _, firsts, counts = np.unique(met["hash"], return_index=True, return_counts=True)
        parts.append(met[firsts])
        part_counts.append(counts)
    met = np.concatenate(parts)
    _, firsts, which = np.unique(met["hash"], return_index=True, return_inverse=True)
    met, totals = met[firsts], np.bincount(which, np.concatenate(part_counts))
    met = met[np.lexsort((-totals, met["term"]))]
    met = met[np.unique(met["term"], return_index=True)[1]]
    bounds = np.column_stack([met["start"], met["stop"]]).ravel()
    spellings = take_strings(Strings(np.append(bounds, 0), texts.data), 2 * np.arange(len(met)))
    return met["term"].copy(), spellings


def count_occurrences(
    spellings: Strings, n_labels_with: Longs, forest: Vocabulary, n_texts: int
) -> Floats:
    """How many rows and labels have each word. The forest learnt from `n_texts` of both."""
    counts = n_labels_with.astype(np.float32)
    _raise_counts(spellings, make_alphabet(), forest, n_texts, counts)
    return counts


def index_near(spellings: Strings, commonest_first: Longs) -> Near:
    commonest = commonest_first[:_MOST_NEAR_WORDS].astype(np.uint32)
    buckets, tags, words = _near_entries(spellings, make_alphabet(), commonest)
    order = np.argsort(buckets, kind="stable")
    sizes = np.bincount(buckets, minlength=max(4 * len(commonest), 1))
    return Near(offsets_of(sizes).astype(np.uint32), tags[order].astype(np.uint16), words[order])


@kernel
def _spellings(texts: Strings, alphabet: Alphabet, start: int, stop: int) -> np.ndarray:
    tokens, n_met = np.empty(MOST_LABEL_WORDS, TOKEN), 0
    n_bytes = texts.offsets[stop] - texts.offsets[start]  # no text has more tokens than bytes
    met = np.empty(min(n_bytes, (stop - start) * MOST_LABEL_WORDS), _SPELLING)
    for i in range(start, stop):
        first = texts.offsets[i]
        text = texts.data[first : texts.offsets[i + 1]]
        for token in tokens[: find_tokens(text, alphabet, tokens)]:
            state, one = NO_LETTERS, met[n_met]
            for byte in text[token.start : token.stop]:
                state = add_letter(state, byte)
            one.hash, one.term = state, token.term
            one.start, one.stop, n_met = first + token.start, first + token.stop, n_met + 1
    return met[:n_met]


@kernel
def _raise_counts(
    spellings: Strings, alphabet: Alphabet, forest: Vocabulary, n_texts: int, counts: Floats
) -> None:
    tokens = np.empty(1, TOKEN)
    for word in range(len(counts)):
        text = spellings.data[spellings.offsets[word] : spellings.offsets[word + 1]]
        find_tokens(text, alphabet, tokens)
        if tokens[0].stop == len(text):
            counts[word] = max(counts[word], round(count_texts(forest, n_texts, tokens[0].whole)))


@kernel
def _near_entries(
    spellings: Strings, alphabet: Alphabet, words: Indices
) -> tuple[Indices, Indices, Indices]:
    """A bucket, a tag and a word for each key. There are four buckets for each word."""
    entries, n_entries = np.empty((3, len(words) * MOST_KEYS), np.uint32), 0
    tokens, keys = np.empty(1, TOKEN), np.empty(MOST_KEYS, np.uint64)
    for word in words:
        spell_word(spellings, word + 0, alphabet, tokens[0])
        for key in keys[: near_keys(tokens[0], keys) if can_be_mended(tokens[0]) else 0]:
            entries[0, n_entries] = bucket_of(key, 4 * len(words))
            entries[1, n_entries], entries[2, n_entries] = near_tag(key, tokens[0].length), word
            n_entries += 1
    return entries[0, :n_entries], entries[1, :n_entries], entries[2, :n_entries]
