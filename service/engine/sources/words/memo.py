"""The options of the words that a thread has lately read, and left as they were typed.

Looking for each word's typos and splits would take a fifth of a search, and most words come again.
What is found depends only on the word and the model, so recalling it changes no answer.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.tokens import Token
from model_store.kernels.arena import CELLS, MEMO, Arena, take_kept
from model_store.kernels.hashing import bucket_of, combine
from model_store.kernels.jit import helper, lender
from model_store.kernels.simd import prefetch
from service.engine.sources.words.groups import MOST_OPTIONS
from service.engine.sources.words.guessing import Dictionary, Guesses

_ENTRY = np.dtype(
    [
        ("key", "u8"),
        ("count", "f8"),
        ("words", "u4", MOST_OPTIONS),  # each plus 1
        ("qualities", "f4", MOST_OPTIONS),
    ]
)
_N_ENTRIES = (CELLS - MEMO) // _ENTRY.itemsize

Memo = NDArray[Any]  # a hash table, in which a word takes the place of any other


@lender
def take_memo(arena: Arena) -> Memo:
    return take_kept(arena, MEMO, _N_ENTRIES, _ENTRY)


@helper
def memo_key(dictionary: Dictionary, token: Token) -> np.uint64:
    """It is never 0, which marks an empty entry."""
    return combine(combine(token.term, token.whole), np.uint64(dictionary.serial)) | np.uint64(1)


@helper
def prefetch_entry(memo: Memo, key: np.uint64) -> None:
    prefetch(memo, bucket_of(key, _N_ENTRIES))


@helper
def recall(memo: Memo, key: np.uint64, guesses: Guesses) -> float:
    """Write the word's options, and give how likely it is. If it is not there, give -1."""
    entry = memo[bucket_of(key, _N_ENTRIES)]
    if entry.key != key:
        return -1.0
    for i in range(MOST_OPTIONS):
        guesses.words[i], guesses.qualities[i] = entry.words[i] - 1, entry.qualities[i]
    return float(entry.count)


@helper
def remember(memo: Memo, key: np.uint64, guesses: Guesses, count: float) -> None:
    entry = memo[bucket_of(key, _N_ENTRIES)]
    entry.key, entry.count = key, count
    for i in range(MOST_OPTIONS):
        entry.words[i], entry.qualities[i] = guesses.words[i] + 1, guesses.qualities[i]
