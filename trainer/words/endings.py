"""Learning which endings make forms of one word, in any language, from the labels' own words.

Most words that end in `ies` have a twin that ends in `y`, so those two do. Few that end in `t` have
a twin without it, so `paint` is no form of `pain`.
"""

import numpy as np

from model_store.inputs.alphabet import Alphabet, make_alphabet
from model_store.inputs.spelling import (
    LONGEST_ENDING,
    MOST_KEYS,
    N_ENDINGS,
    ending_hash,
    endings_slot,
    shared_start,
)
from model_store.inputs.strings import Strings
from model_store.inputs.tokens import TOKEN
from model_store.kernels.arrays import Bytes, Floats, Longs
from model_store.kernels.hashing import bucket_of
from model_store.kernels.jit import kernel
from model_store.model.words import MOST_NEAR, Near, can_be_mended, find_near, spell_word

_MOST_WORDS = 2**15  # the commonest
_SHORTEST_STEM = 4  # shorter ones have twins by chance
_DOUBT = 40  # is added to each ending's number of words, so that a few twins prove nothing
_SURE_SHARE, _LEAST_SHARE = 0.4, 0.08


def learn_endings(spellings: Strings, counts: Floats, near: Near) -> Bytes:
    commonest = np.argsort(-counts, kind="stable")[:_MOST_WORDS]
    shares = _twin_shares(spellings, near, make_alphabet(), commonest)
    sureness = np.sqrt(np.minimum(shares / _SURE_SHARE, 1)) * (shares >= _LEAST_SHARE)
    endings: Bytes = np.rint(255 * sureness).astype(np.uint8)
    return endings


@kernel
def _twin_shares(spellings: Strings, near: Near, alphabet: Alphabet, words: Longs) -> Floats:
    """For each pair of endings: the share of the words with the rarer one that have a twin."""
    tokens, n_with = np.empty(2, TOKEN), np.zeros(4 * N_ENDINGS, np.int64)
    one, other = tokens[0], tokens[1]
    for word in words:
        spell_word(spellings, word, alphabet, one)
        first = max(one.length - LONGEST_ENDING, _SHORTEST_STEM)
        for stem in range(first, one.length + 1 if can_be_mended(one) else 0):
            n_with[bucket_of(ending_hash(one, stem), len(n_with))] += 1
    keys, alike = np.empty(MOST_KEYS, np.uint64), np.empty(MOST_NEAR, np.uint32)
    shares = np.zeros(N_ENDINGS, np.float32)
    for word in words:
        spell_word(spellings, word, alphabet, one)
        for twin in alike[: find_near(near, one, keys, alike) if can_be_mended(one) else 0]:
            spell_word(spellings, twin + 0, alphabet, other)
            slot, stem = endings_slot(one, other), shared_start(one, other)
            if twin != word and slot >= 0 and stem >= _SHORTEST_STEM:
                n_own = n_with[bucket_of(ending_hash(one, stem), len(n_with))]
                if n_own <= n_with[bucket_of(ending_hash(other, stem), len(n_with))]:
                    shares[slot] += 1 / (n_own + _DOUBT)
    return shares
