"""What the words source stores: the words of the labels' texts, and which labels have each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.alphabet import Alphabet
from model_store.inputs.features import Vocabulary
from model_store.inputs.spelling import LONGEST_ENDING, near_keys
from model_store.inputs.strings import Strings
from model_store.inputs.text import LETTER
from model_store.inputs.tokens import MOST_LETTERS, Token, read_token
from model_store.kernels.arrays import Bytes, Floats, Hashes, Indices, Longs
from model_store.kernels.hashing import bucket_of
from model_store.kernels.jit import helper, routine
from model_store.kernels.simd import prefetch

MOST_LABEL_WORDS = 64  # that are read of a label's text
MOST_NEAR = 64  # words that are compared with one token

_LENGTH_BITS = 5
_MOST_OF_A_KEY, _MOST_IN_A_BUCKET = 16, 256  # entries that are taken, and that are looked at


class Near(NamedTuple):
    """A hash table from each of a word's `near_keys` to the word, the commonest words first."""

    buckets: Indices
    tags: NDArray[np.uint16]  # as `near_tag` makes them
    words: Indices


class Lexicon(NamedTuple):
    """The tokens of the labels' texts. A *word* here is a token's place in the vocabulary."""

    vocabulary: Vocabulary  # its idf is that among the labels
    counts: Floats  # how many rows and labels have each word
    spellings: Strings  # the commonest of each, with its accents
    near: Near
    endings: Bytes  # by `endings_slot`: how surely two such tokens are forms of one word, in 255ths


class Postings(NamedTuple):
    """The labels that have each word. A label's *rank* is its place in the order of `norms`."""

    offsets: Longs
    ranks: Indices  # ascending within a word, so its best labels come first
    places: Indices  # by rank
    norms: Floats  # by rank, descending: 1 / sqrt(mass), or 0 for a label with no words


class LabelWords(NamedTuple):
    """Each label's words, by its place, in the order of its text."""

    offsets: Longs
    words: Indices
    masses: Floats  # the sum of the idf of its distinct words


class Words(NamedTuple):
    lexicon: Lexicon
    postings: Postings
    labels: LabelWords


@helper
def can_be_mended(token: Token) -> bool:
    """Numbers never are, since 12 is no typo of 120."""
    return bool(token.kind == LETTER and 1 < token.length < MOST_LETTERS)


@helper
def near_tag(key: np.uint64, length: int) -> int:
    """Some bits of the key that its bucket does not depend on, and the word's length."""
    return int((np.int64(key) << _LENGTH_BITS | length) & 0xFFFF)


@routine
def find_near(near: Near, token: Token, keys: Hashes, words: Indices) -> int:
    """Write the distinct words that may be like the token, as many as fit. Gives their number."""
    n_keys, n_buckets, n_words = near_keys(token, keys), len(near.buckets) - 1, 0
    for key in keys[:n_keys]:
        prefetch(near.buckets, bucket_of(key, n_buckets))
    for key in keys[:n_keys]:
        prefetch(near.tags, near.buckets[bucket_of(key, n_buckets)])
        prefetch(near.words, near.buckets[bucket_of(key, n_buckets)])
    for key in keys[:n_keys]:
        bucket, last = bucket_of(key, n_buckets), min(n_words + _MOST_OF_A_KEY, len(words))
        start, tag = near.buckets[bucket] + 0, near_tag(key, token.length)
        for at in range(start, min(near.buckets[bucket + 1] + 0, start + _MOST_IN_A_BUCKET)):
            is_alike = (near.tags[at] ^ tag) >> _LENGTH_BITS == 0
            if is_alike and abs(near.tags[at] - tag) <= LONGEST_ENDING and n_words < last:
                words[n_words], i = near.words[at], 0
                while words[i] != words[n_words]:
                    i += 1
                n_words += i == n_words
    return n_words


@routine
def spell_word(spellings: Strings, word: int, alphabet: Alphabet, token: Token) -> None:
    """Overwrite the token with one of the lexicon's words."""
    read_token(
        spellings.data, spellings.offsets[word], spellings.offsets[word + 1], alphabet, token
    )
