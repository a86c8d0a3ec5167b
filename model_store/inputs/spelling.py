"""How two tokens are alike: by a typo or two, or by a stem with two endings."""

import numpy as np

from model_store.inputs.text import NO_LETTERS, add_letter
from model_store.inputs.tokens import Token, add_letters
from model_store.kernels.arrays import Hashes
from model_store.kernels.hashing import bucket_of, mix
from model_store.kernels.jit import helper

LONGEST_ENDING = 3
N_ENDINGS = 2**16  # slots, which pairs of endings are hashed to

_PREFIX = 8  # letters that keys are made of
MOST_KEYS = 1 + _PREFIX + LONGEST_ENDING

# About how likely a word is to be typed in one such way. There are far more ways to add or replace
# a letter than to lose one or swap two, so each is less likely.
_LOST_OR_SWAPPED, _ADDED_OR_REPLACED = 0.02, 0.004
_ONE_TYPO_FROM, _TWO_TYPOS_FROM = 4, 9  # letters of the word that was meant


@helper
def near_keys(token: Token, keys: Hashes) -> int:
    """Write its keys, and give their number. Tokens that are alike share one.

    As in SymSpell, they are its first letters, whole and with each left out in turn. Two typos are
    found unless both are among those. A short token also has the stems that they would miss.
    """
    size, n_keys = min(token.length, _PREFIX), 0
    state = NO_LETTERS
    for at in range(size):
        is_repeat = at > 0 and token.letters[at] == token.letters[at - 1]
        if size >= _ONE_TYPO_FROM and not is_repeat:
            keys[n_keys], n_keys = mix(add_letters(state, token, at + 1, size)), n_keys + 1
        is_stem = token.length - at <= min(LONGEST_ENDING, at - 1)
        if is_stem and (at < size - 1 or size < _ONE_TYPO_FROM):
            keys[n_keys], n_keys = mix(state), n_keys + 1
        state = add_letter(state, token.letters[at])
    keys[n_keys] = mix(state)
    return n_keys + 1


@helper
def typo_chance(typed: Token, meant: Token) -> float:
    """0 if it takes more typos than the length of the word allows."""
    if meant.length < _ONE_TYPO_FROM:
        return 0.0
    at = shared_start(typed, meant)
    chance = _one_typo(typed, at, meant, at)
    if chance == 0 and meant.length >= _TWO_TYPOS_FROM:
        for i, j in ((1, 0), (0, 1), (1, 1), (2, 2)):
            if i < 2 or _are_swapped(typed, at, meant, at):
                first = _ADDED_OR_REPLACED if i == 1 else _LOST_OR_SWAPPED
                chance = max(chance, first * _one_typo(typed, at + i, meant, at + j))
    return chance


@helper
def shared_start(a: Token, b: Token) -> int:
    """How many letters both start with."""
    at = 0
    while at < min(a.length, b.length) and a.letters[at] == b.letters[at]:
        at += 1
    return at


@helper
def endings_slot(a: Token, b: Token) -> int:
    """Where `Lexicon.endings` has the two endings by which they differ; -1 if no stem is shared."""
    stem = shared_start(a, b)
    if max(a.length, b.length) - stem > min(LONGEST_ENDING, stem - 1):
        return -1
    return bucket_of(ending_hash(a, stem) + ending_hash(b, stem), N_ENDINGS)


@helper
def ending_hash(token: Token, stem: int) -> np.uint64:
    return mix(add_letters(NO_LETTERS, token, stem, token.length))


@helper
def _one_typo(typed: Token, i: int, meant: Token, j: int) -> float:
    """The chance of the one typo by which the letters from `i` and from `j` on differ, or 0."""
    while i < typed.length and j < meant.length and typed.letters[i] == meant.letters[j]:
        i, j = i + 1, j + 1
    n_typed, n_meant = typed.length - i, meant.length - j
    while min(n_typed, n_meant) > 0 and (
        typed.letters[i + n_typed - 1] == meant.letters[j + n_meant - 1]
    ):
        n_typed, n_meant = n_typed - 1, n_meant - 1
    if n_typed == 1 and 0 <= n_meant <= 1:
        return _ADDED_OR_REPLACED
    is_swap = n_typed == n_meant == 2 and _are_swapped(typed, i, meant, j)
    return _LOST_OR_SWAPPED if is_swap or (n_typed == 0 and n_meant == 1) else 0.0


@helper
def _are_swapped(a: Token, i: int, b: Token, j: int) -> bool:
    if i + 2 > a.length or j + 2 > b.length:
        return False
    return bool(a.letters[i] == b.letters[j + 1] and a.letters[i + 1] == b.letters[j])
