"""What was meant by one token: itself, a word a typo away, or two words run together.

A guess is as likely as its word is common, times the chance of typing it that way. So a rare word
may be taken for a common one, and never the reverse.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from model_store.inputs.alphabet import Alphabet
from model_store.inputs.features import Vocabulary, count_texts, feature_of
from model_store.inputs.spelling import (
    LONGEST_ENDING,
    MOST_KEYS,
    endings_slot,
    shared_start,
    typo_chance,
)
from model_store.inputs.strings import Strings
from model_store.inputs.text import NO_LETTERS, add_letter, term_of
from model_store.inputs.tokens import TOKEN, Token, Tokens, add_letters
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats, Hashes, Indices, Longs
from model_store.kernels.jit import helper, routine
from model_store.kernels.simd import prefetch
from model_store.model.words import MOST_NEAR, Lexicon, find_near, spell_word
from service.engine.sources.words.groups import MOST_OPTIONS

_OTHER_ENDING = 0.03  # the chance of a word in another form, if the ending is a sure one
_ODD_ENDING = 0.0003  # and if one is the other with an ending that is not known as one
RUN_TOGETHER = 0.008  # of two words, beside the count of the rarer
_SHORT_PART = 0.3  # of that chance, for each letter that a part has less than three
_SHORTEST_KNOWN, _SHORTEST_MISSPELT = 3, 4  # parts of a rough split
_SURE_COUNT = 10  # a word that more texts have is never cut into shorter parts than that
FORM_QUALITY, TYPO_QUALITY, _LEAST_QUALITY = 0.9, 0.95, 0.35
# A word that is not so many times as common as the token can be an option only as a form of it.
_COMMONER = 0.99 * (_LEAST_QUALITY / TYPO_QUALITY) ** 2 / _OTHER_ENDING


class Dictionary(NamedTuple):
    """All that a model knows of words."""

    lexicon: Lexicon
    alphabet: Alphabet
    forest: Vocabulary  # it has the rows' words too, though not their spellings
    n_texts: int  # that the forest learnt from
    serial: int  # unique in this process, so that the memo can tell models apart


class Guesses(NamedTuple):
    """Scratch. `words` and `qualities` are the options of the group that is being made."""

    words: Longs  # padded with -1
    qualities: Floats  # descending
    near: Indices
    weights: Floats  # by `near`: how likely each is
    forms: Floats  # and how surely it is a form of the token
    keys: Hashes
    spare: Tokens


@helper
def new_guesses(arena: Arena) -> Guesses:
    return Guesses(
        take(arena, MOST_OPTIONS, np.int64),
        take(arena, MOST_OPTIONS, np.float32),
        take(arena, MOST_NEAR, np.uint32),
        take(arena, MOST_NEAR, np.float32),
        take(arena, MOST_NEAR, np.float32),
        take(arena, MOST_KEYS, np.uint64),
        take(arena, 2, TOKEN),
    )


@helper
def forget(guesses: Guesses) -> None:
    guesses.words[:], guesses.qualities[:] = -1, 0


@routine
def offer(guesses: Guesses, word: int, quality: float) -> None:
    """Keep the best options, each word once, and of equal ones the earlier first."""
    words, qualities, rounded, at = guesses.words, guesses.qualities, np.float32(quality), 0
    while at < len(words) - 1 and words[at] != word:
        at += 1
    if word >= 0 and rounded > max(qualities[at], _LEAST_QUALITY):
        while at > 0 and qualities[at - 1] < rounded:
            words[at], qualities[at], at = words[at - 1], qualities[at - 1], at - 1
        words[at], qualities[at] = word, rounded


@routine
def count_term(dictionary: Dictionary, term: np.uint64) -> tuple[int, float]:
    """Its word in the lexicon, or -1, and how many rows and labels have it."""
    word = feature_of(dictionary.lexicon.vocabulary, term)
    if word >= 0:
        return word, float(dictionary.lexicon.counts[word])
    return word, count_texts(dictionary.forest, dictionary.n_texts, term)


@routine
def guess_word(
    dictionary: Dictionary, token: Token, own: int, count: float, guesses: Guesses
) -> tuple[int, float]:
    """Offer the words that are like a token, whose own word and count these are.

    Gives the likeliest other word, or -1, and how likely it is, on the scale of the counts. One
    that is far less likely than the token itself may be passed over.
    """
    lexicon, other, best, most = dictionary.lexicon, guesses.spare[0], -1, 0.0
    near = guesses.near[: find_near(lexicon.near, token, guesses.keys, guesses.near)]
    for word in near:
        prefetch(lexicon.spellings.data, lexicon.spellings.offsets[word])
        prefetch(lexicon.counts, word)
    for i, word in enumerate(near):
        guesses.weights[i] = guesses.forms[i] = 0
        may_be_typo = lexicon.counts[word] > _COMMONER * count
        if word != own and (may_be_typo or _may_share_stem(lexicon.spellings, word + 0, token)):
            spell_word(lexicon.spellings, word + 0, dictionary.alphabet, other)
            slot, chance = endings_slot(token, other), typo_chance(token, other)
            if slot >= 0:
                guesses.forms[i] = lexicon.endings[slot] / 255
                shorter = min(token.length, other.length)
                odd = _ODD_ENDING * (3 < shorter == shared_start(token, other))
                chance = max(chance, odd, _OTHER_ENDING * guesses.forms[i] ** 2)
            guesses.weights[i] = weight = chance * lexicon.counts[word]
            if weight > most:
                best, most = word + 0, weight
    for i, word in enumerate(near):
        share = guesses.weights[i] / max(most, count, 1e-20)
        quality = max(TYPO_QUALITY * math.sqrt(share), FORM_QUALITY * guesses.forms[i])
        offer(guesses, word + 0, quality)
    return best, most


@helper
def _may_share_stem(spellings: Strings, word: int, token: Token) -> bool:
    """True of every form of the token. Most other words show in a byte or two that they are not."""
    spelling = spellings.data[spellings.offsets[word] : spellings.offsets[word + 1]]
    for at in range(min(token.length - LONGEST_ENDING, len(spelling))):
        if spelling[at] != token.letters[at]:
            return bool(spelling[at] > 127)
        if spelling[at] > 127:
            break
    return True


@routine
def guess_split(dictionary: Dictionary, token: Token, own_count: float) -> tuple[int, float]:
    """Where it is best cut into two commoner words, or 0; and the count of the rarer."""
    state, best, most = NO_LETTERS, 0, own_count
    for cut in range(1, token.length if token.length > 3 else 0):
        state = add_letter(state, token.letters[cut - 1])
        shortest = min(cut, token.length - cut)
        if shortest < _SHORTEST_KNOWN and own_count > _SURE_COUNT:
            continue
        count = count_term(dictionary, term_of(state))[1]
        if count > most:
            rest = term_of(add_letters(NO_LETTERS, token, cut, token.length))
            count = min(count, count_term(dictionary, rest)[1])
            count *= _SHORT_PART ** max(3 - shortest, 0)
            if count > most:
                best, most = cut, count
    return best, most


@routine
def guess_rough_split(dictionary: Dictionary, token: Token, guesses: Guesses) -> tuple[int, float]:
    """As `guess_split`, into the longest known word at either end, and a misspelt one."""
    best, most, rest = 0, 0.0, guesses.spare[1]
    for is_known_first in range(2):
        for size in range(token.length - _SHORTEST_MISSPELT, _SHORTEST_KNOWN - 1, -1):
            cut = size if is_known_first else token.length - size
            start, stop = (0, cut) if is_known_first else (cut, token.length)
            count = count_term(dictionary, term_of(add_letters(NO_LETTERS, token, start, stop)))[1]
            if count > 1:
                start, stop = (cut, token.length) if is_known_first else (0, cut)
                copy_part(token, start, stop, rest)
                count = min(count, guess_word(dictionary, rest, -1, 0.0, guesses)[1])
                best, most = (cut, count) if count > most else (best, most)
                break
    forget(guesses)
    return best, most


@helper
def copy_part(token: Token, start: int, stop: int, part: Any) -> None:
    """Make a token of some of another's letters."""
    for at in range(start, stop):
        part.letters[at - start] = token.letters[at]
    part.kind, part.length = token.kind, stop - start
    part.term = term_of(add_letters(NO_LETTERS, token, start, stop))
