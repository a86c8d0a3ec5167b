"""Finding a row's text in the click memory, and the commoner text that it may be a typo of.

The memory holds no letters, so each likely typo is undone in turn and its fingerprint looked up.
A word is respelt only if training never saw it, or if it is rare and the clicks of both texts
agree. One that has a digit never is.
"""

from typing import NamedTuple

import numpy as np

from model_store.inputs.features import count_texts
from model_store.inputs.fingerprints import BASE, NO_WORDS, SPACE, extend, fingerprint
from model_store.inputs.text import NO_LETTERS, add_letter, term_of
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Bytes, Hashes, Indices, Longs
from model_store.kernels.hashing import mix
from model_store.kernels.heap import lower_bound
from model_store.kernels.jit import helper, routine
from model_store.model.clicks import Counts, Knob, find_text
from service.engine.sources.words.guessing import Dictionary

OWN, NEAR, START, STOP, FIRST, SECOND = range(6)
MOST_LETTERS = 96  # of a text whose typos are looked for
_FEWEST_LETTERS, _MOST_WORDS = 4, 2  # of a word that is respelt, and how many words are
_RARE = 4  # texts that have a word
_WELL_KNOWN = 4  # times the prior count. A text with so many trials needs no other's.
_A, _Z, _ZERO, _NINE = b"az09"
_BEYOND_LATIN = 0x250
_COMMONER = 2  # times as many trials as the row's own text has
_SCRIPT = 32  # beyond Latin, letters this near to the word's first are taken to be of its alphabet


class Finding(NamedTuple):
    # The row's own text and the near one, or -1. Then the edit that gave the near one, if one did:
    # where it starts and stops, and up to two letters to put there.
    found: Longs
    letters: Indices
    states: Hashes  # of the fingerprint, before each letter


@helper
def new_finding(arena: Arena) -> Finding:
    letters, states = take(arena, MOST_LETTERS, np.uint32), take(arena, MOST_LETTERS + 1, np.uint64)
    return Finding(take(arena, SECOND + 1, np.int64), letters, states)


@routine
def find_texts(
    counts: Counts, words: Dictionary, written: Bytes, mended: Bytes, room: Finding
) -> None:
    """`mended` is the text as the words source reads it."""
    kinds = words.alphabet.kinds
    key, size = fingerprint(written, kinds, room.letters)
    room.found[:] = -1
    room.found[OWN] = own = find_text(counts, key)
    if own >= 0 and counts.totals[own] >= _WELL_KNOWN * counts.knobs[Knob.PRIOR_COUNT.value]:
        return
    _offer(counts, fingerprint(mended, kinds, room.letters[:0])[0], room.found)
    if size <= MOST_LETTERS:
        _try_edits(counts, words, size, room)


@helper
def find_pair(counts: Counts, text: int, label: int) -> int:
    """Where the memory has this text and label, or -1. `text` may be -1 too."""
    if text < 0:
        return -1
    stop = counts.offsets[text + 1]
    pair = lower_bound(counts.labels, counts.offsets[text], stop, label)
    return pair if pair < stop and counts.labels[pair] == label else -1


@helper
def _offer(counts: Counts, key: np.uint64, found: Longs) -> bool:
    text = find_text(counts, key)
    return text >= 0 and _take_if_best(counts, text, found)


@routine
def _take_if_best(counts: Counts, text: int, found: Longs) -> bool:
    """A text that has clicks of its own is a typo only of one that has its best label."""
    own, near, total = found[OWN], found[NEAR], counts.totals[text]
    if near >= 0 and total <= counts.totals[near]:
        return False
    if own >= 0:
        best = counts.labels[counts.offsets[own] + counts.best[counts.offsets[own]]]
        if total < _COMMONER * counts.totals[own] or find_pair(counts, text, best + 0) < 0:
            return False
    found[NEAR] = text
    return True


@helper
def _try_edits(counts: Counts, words: Dictionary, size: int, room: Finding) -> None:
    """From the last word to the first, so that the sum of the letters after an edit is at hand."""
    letters, states = room.letters, room.states
    states[0] = NO_WORDS
    for at in range(size):
        states[at + 1] = extend(states[at], letters[at] + 0)
    stop, n_respelt, power = size, 0, np.uint64(1)
    while stop > 0:
        start = stop
        while start > 0 and letters[start - 1] != SPACE:
            start -= 1
        state, has_digit = NO_LETTERS, False
        for at in range(start, stop):
            state = add_letter(state, letters[at] + 0)
            has_digit = has_digit or _is_digit(letters[at])
        is_respelt = n_respelt < _MOST_WORDS and stop - start >= _FEWEST_LETTERS and not has_digit
        if is_respelt:
            n_texts = count_texts(words.forest, words.n_texts, term_of(state))
            is_respelt = n_texts <= _RARE * (room.found[OWN] >= 0)
        n_respelt += is_respelt
        first, last = _A, _Z
        if letters[start] >= _BEYOND_LATIN:
            first, last = letters[start] - _SCRIPT, letters[start] + _SCRIPT
        for at in range(stop, start - 1, -1):  # `power` is BASE ** (size - at)
            if start < at < stop and not _are_digits(letters, at - 1, at):
                _try(counts, size, power, at, at, SPACE, 0, room)
            if at == start > 0 and not _are_digits(letters, at - 2, at):
                _try(counts, size, power, at - 1, at, 0, 0, room)
            if is_respelt:
                for letter in range(first, last + 1):
                    for begin in range(max(at - 1, start), at + 1):
                        _try(counts, size, power, begin, at, letter, 0, room)
                if at > start:
                    _try(counts, size, power, at - 1, at, 0, 0, room)
                if at > start + 1:
                    one, other = letters[at - 2] + 0, letters[at - 1] + 0
                    _try(counts, size, power, at - 2, at, other, one, room)
            power *= BASE
        stop = start - 1


@helper
def _try(
    counts: Counts,
    size: int,
    power: np.uint64,
    start: int,
    stop: int,
    first: int,
    second: int,
    room: Finding,
) -> None:
    """Look up the text with `start:stop` replaced by two letters. A letter of 0 is left out."""
    state = room.states[start]
    state = extend(state, first) if first else state
    state = extend(state, second) if second else state
    if _offer(counts, mix(room.states[size] + (state - room.states[stop]) * power), room.found):
        room.found[START], room.found[STOP] = start, stop
        room.found[FIRST], room.found[SECOND] = first, second


@helper
def _is_digit(letter: int) -> bool:
    return bool(_ZERO <= letter <= _NINE)


@helper
def _are_digits(letters: Indices, one: int, other: int) -> bool:
    return _is_digit(letters[one]) and _is_digit(letters[other])
