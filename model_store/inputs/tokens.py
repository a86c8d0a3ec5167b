"""Text to tokens, which are what the words and embeddings sources take for its words.

A token is a word of the forest's with its letters folded, and cut where letters meet digits. So
`2x4` and `2 x 4` have the same three. In a script without spaces, each character is a token, and so
is each pair of neighbours.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.alphabet import Alphabet
from model_store.inputs.text import (
    DIGIT,
    INVISIBLE,
    LETTER,
    NO_LETTERS,
    UNSPACED,
    add_letter,
    next_word,
    read_character,
    term_of,
)
from model_store.kernels.arrays import Bytes
from model_store.kernels.jit import helper, routine

MOST_LETTERS = 32  # that a token keeps. Its term is made from all of them.
MOST_TOKENS = 256  # that are read of a row

TOKEN = np.dtype(
    [
        ("term", "u8"),  # its fingerprint, which is the forest's if nothing was folded or cut
        ("whole", "u8"),  # the forest's term for the word that it is part of
        ("start", "i8"),  # its bytes in the text
        ("stop", "i8"),
        ("kind", "i8"),  # `LETTER`, `DIGIT` or `UNSPACED`
        ("length", "i8"),
        ("letters", "u4", MOST_LETTERS),
    ]
)
Token: TypeAlias = Any
Tokens = NDArray[Any]


@routine
def find_tokens(text: Bytes, alphabet: Alphabet, tokens: Tokens) -> int:
    """Write the first tokens of a normalised text, as many as fit, and give their number."""
    n_tokens = at = stop = 0
    whole = NO_LETTERS
    last = -1  # the latest token that is a character of a script without spaces
    while n_tokens < len(tokens):
        if at == stop:
            whole, at, stop = next_word(text, alphabet.kinds, at)
            if at == stop:
                break
        token = tokens[n_tokens]
        at = read_token(text, at, stop, alphabet, token)
        token.whole = whole | np.uint64(1)
        n_tokens += token.length > 0
        if token.kind == UNSPACED and token.length > 0:
            before, last = last, n_tokens - 1
            if before >= 0 and tokens[before].stop == token.start and n_tokens < len(tokens):
                _pair(tokens[before], token, tokens[n_tokens])
                n_tokens += 1
    return n_tokens


@helper
def read_token(text: Bytes, at: int, stop: int, alphabet: Alphabet, token: Token) -> int:
    """Read the token that starts at `at`, in a word that ends at `stop`. Gives where it ends."""
    state, length, first = NO_LETTERS, 0, -1
    token.start = at
    while at < stop:
        point, kind, after = read_character(text, alphabet.kinds, at)
        first = kind if first < 0 else first
        if kind != first and (kind == LETTER or kind == DIGIT):  # noqa: SIM109
            break
        is_folded = point < len(alphabet.folds)
        rest = 0 if kind == INVISIBLE else alphabet.folds[point] + 0 if is_folded else point
        while rest:
            letter, rest = (rest & 0xFFFF, rest >> 16) if is_folded else (rest, 0)
            state = add_letter(state, letter)
            if length < MOST_LETTERS:
                token.letters[length], length = letter, length + 1
        at = after
    token.term, token.stop, token.kind, token.length = term_of(state), at, first, length
    return at


@helper
def add_letters(state: np.uint64, token: Token, start: int, stop: int) -> np.uint64:
    for at in range(start, stop):
        state = add_letter(state, token.letters[at])
    return state


@helper
def _pair(first: Token, second: Token, pair: Token) -> None:
    state = add_letters(NO_LETTERS, first, 0, first.length)
    pair.term = pair.whole = term_of(add_letters(state, second, 0, second.length))
    pair.start, pair.stop, pair.kind, pair.length = first.start, second.stop, UNSPACED, 0
