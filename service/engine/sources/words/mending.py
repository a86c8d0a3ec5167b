"""From a row's tokens to its groups, and to the changes that mend its text for the other stages."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.features import feature_of
from model_store.inputs.text import DIGIT, LETTER, NO_LETTERS, UNSPACED, term_of
from model_store.inputs.tokens import Token, Tokens, add_letters
from model_store.kernels.arena import Arena, take
from model_store.kernels.jit import helper, routine
from model_store.model.words import can_be_mended, spell_word
from service.engine.sources.words.groups import (
    MOST_MENDED,
    Groups,
    add_group,
    add_option,
    clear,
    first_option,
    new_groups,
)
from service.engine.sources.words.guessing import (
    RUN_TOGETHER,
    Dictionary,
    Guesses,
    copy_part,
    count_term,
    forget,
    guess_rough_split,
    guess_split,
    guess_word,
    new_guesses,
    offer,
)
from service.engine.sources.words.memo import (
    Memo,
    memo_key,
    prefetch_entry,
    recall,
    remember,
    take_memo,
)

# How one of the first tokens is to be read.
CHANGE = np.dtype(
    [
        ("word", "i8"),  # the lexicon's word that it, or its first part, is taken for; or -1
        ("second", "i8"),  # and that for its second part
        ("cut", "i8"),  # how many letters its first part has, or 0 if it is not split
        ("is_changed", "?"),
        ("is_kept", "?"),  # the forest knows it as it was typed, so that stays too
        ("is_joined", "?"),  # to the token before, whose word stands for both
    ],
    align=True,
)
TOTALS = np.dtype([("n_tokens", "i8"), ("n_mended", "i8"), ("n_unknown", "i8"), ("evidence", "f8")])
_JOINED_QUALITY = 0.95
_IDF_A_QUALITY = 8  # that is added to the idf of an option, for the quality that it lacks
MOST_EVIDENCE = 12.0
_NEW_WORD = 0.0005  # how likely a word is that no text has, on the scale of the counts


class Mending(NamedTuple):
    groups: Groups
    changes: NDArray[Any]  # by token
    totals: NDArray[Any]  # one item
    guesses: Guesses
    memo: Memo


@helper
def new_mending(arena: Arena) -> Mending:
    changes, totals = take(arena, MOST_MENDED, CHANGE), take(arena, 1, TOTALS)
    return Mending(new_groups(arena), changes, totals, new_guesses(arena), take_memo(arena))


@routine
def mend(dictionary: Dictionary, tokens: Tokens, mending: Mending) -> bool:
    """Fill `mending`. Gives whether any token is changed."""
    groups, guesses, totals = mending.groups, mending.guesses, mending.totals[0]
    clear(groups)
    totals.n_tokens, totals.n_mended, totals.n_unknown = len(tokens), 0, 0
    totals.evidence = -MOST_EVIDENCE
    n_first, before, is_changed = min(len(tokens), MOST_MENDED), -1, False
    for i in range(n_first):
        prefetch_entry(mending.memo, memo_key(dictionary, tokens[i]))
    for i in range(n_first):
        change = mending.changes[i]
        change.is_joined = i > 0 and before >= 0 and mending.changes[i - 1].word == before
        after = -1
        if i + 1 < n_first and not change.is_joined:
            after = _joined(dictionary, tokens[i], tokens[i + 1])
        _mend_token(dictionary, tokens, i, before, after, mending)
        is_changed |= change.is_changed
        before = after
    for i in range(n_first, len(tokens)):
        word = feature_of(dictionary.lexicon.vocabulary, tokens[i].term)
        if word >= 0:
            forget(guesses)
            offer(guesses, word, 1.0)
            _add(dictionary, i, tokens[i], mending)
    totals.evidence = min(totals.evidence, MOST_EVIDENCE)
    return is_changed


@helper
def _joined(dictionary: Dictionary, first: Token, second: Token) -> int:
    """The lexicon's word that the two make together, or -1."""
    if first.kind != LETTER or second.kind != LETTER:
        return -1
    state = add_letters(NO_LETTERS, first, 0, first.length)
    term = term_of(add_letters(state, second, 0, second.length))
    return feature_of(dictionary.lexicon.vocabulary, term)


@helper
def _mend_token(
    dictionary: Dictionary, tokens: Tokens, i: int, before: int, after: int, mending: Mending
) -> None:
    """`before` and `after` are the words that it makes with its neighbours, or -1."""
    token, change, guesses = tokens[i], mending.changes[i], mending.guesses
    word, count = count_term(dictionary, token.term)
    change.is_kept = feature_of(dictionary.forest, token.whole) >= 0
    if change.is_kept and token.term != token.whole:
        count = max(count, count_term(dictionary, token.whole)[1])
    change.word, change.second, change.cut = word, -1, 0
    change.is_changed = not change.is_kept and count > 0 and token.kind != UNSPACED
    forget(guesses)
    offer(guesses, word, 1.0)
    offer(guesses, before, _JOINED_QUALITY)
    offer(guesses, after, _JOINED_QUALITY)
    if change.is_joined or (after >= 0 and _is_one_word(dictionary, after, count, tokens[i + 1])):
        change.word, change.is_changed = before if change.is_joined else after, True
    elif can_be_mended(token):
        key, is_alone = memo_key(dictionary, token), before < 0 and after < 0
        known = recall(mending.memo, key, guesses) if is_alone else -1.0
        if known >= 0:
            count = known
        else:
            count, is_as_typed = _respell(dictionary, token, i, count, mending)
            if is_alone and is_as_typed:
                remember(mending.memo, key, guesses, count)
    totals = mending.totals[0]
    totals.n_unknown += count == 0 and guesses.words[0] < 0
    if count > 0:
        totals.evidence = max(totals.evidence, evidence_of(token, count / dictionary.n_texts))
    _add(dictionary, i, token, mending)


@helper
def _is_one_word(dictionary: Dictionary, joined: int, count: float, second: Token) -> bool:
    """Whether the word that two tokens make is much commoner than the rarer of them."""
    rarer = min(count, count_term(dictionary, second.term)[1])
    return bool(dictionary.lexicon.counts[joined] > 2 * rarer)


@helper
def evidence_of(token: Token, share: float) -> float:
    """The log of how much likelier the token is as what it is taken for than as random letters."""
    n_letters = 4 if token.kind == UNSPACED else token.length
    return float(math.log(share) + n_letters * math.log(10 if token.kind == DIGIT else 26))


@helper
def _respell(
    dictionary: Dictionary, token: Token, i: int, count: float, mending: Mending
) -> tuple[float, bool]:
    """Take the token for another word or two, if that is likelier.

    Gives how likely the best is, and whether the token stays whole and as it was typed.
    It leaves in the guesses the options of the token or, if it is split, those of its second part.
    """
    change, guesses, least = mending.changes[i], mending.guesses, max(count, _NEW_WORD)
    best, weight = guess_word(dictionary, token, change.word, count, guesses)
    cut, n_parts = guess_split(dictionary, token, count)
    if count == 0 and cut == 0 and guesses.words[0] < 0:
        cut, n_parts = guess_rough_split(dictionary, token, guesses)
    if RUN_TOGETHER * n_parts > max(weight, least):
        change.word, change.second = _split(dictionary, token, i, cut, mending)
        change.cut, weight = cut, RUN_TOGETHER * n_parts
    elif weight > least:
        change.word = best
        _offer_forms(dictionary, best, guesses)
    else:
        # Some labels may have apart what others have as one word: showerhead, shower head.
        is_also_apart = 0 < count < n_parts and min(cut, token.length - cut) > 2
        if is_also_apart:
            _split(dictionary, token, i, cut, mending)
        return max(count, weight), not is_also_apart
    change.is_changed = True
    mending.totals[0].n_mended += 1
    return weight, False


@routine
def _split(
    dictionary: Dictionary, token: Token, i: int, cut: int, mending: Mending
) -> tuple[int, int]:
    """Give the parts' words, and add the first one's group. The whole is an option of both."""
    guesses, part, first, word = mending.guesses, mending.guesses.spare[1], -1, -1
    wholes = (guesses.words[0], guesses.qualities[0]), (guesses.words[1], guesses.qualities[1])
    for start, stop in ((0, cut), (cut, token.length)):
        if start:
            first = word
            _add(dictionary, i, token, mending)
        copy_part(token, start, stop, part)
        word, count = count_term(dictionary, part.term)
        forget(guesses)
        offer(guesses, word, _JOINED_QUALITY)
        for whole, quality in wholes:
            offer(guesses, whole, quality + 0.0)
        if part.length > 2:
            best, weight = guess_word(dictionary, part, word, count, guesses)
            word = best if weight > count else word
    return first, word


@helper
def _offer_forms(dictionary: Dictionary, word: int, guesses: Guesses) -> None:
    """Offer a guessed word's other forms. It is given a huge count, which keeps its typos out."""
    spell_word(dictionary.lexicon.spellings, word, dictionary.alphabet, guesses.spare[1])
    guess_word(dictionary, guesses.spare[1], word, 1e20, guesses)


@routine
def _add(dictionary: Dictionary, i: int, token: Token, mending: Mending) -> None:
    """Make a group of the guesses, if there are any. A word that the row repeats has only one."""
    groups, words, qualities = mending.groups, mending.guesses.words, mending.guesses.qualities
    if words[0] < 0:
        return
    at = first_option(groups, words[0])
    if at >= 0:
        earlier = groups.groups[groups.options[at].group]
        is_same = earlier.start == at and groups.options[at].quality == qualities[0]
        if is_same and earlier.token < i - 1:
            earlier.n_times += 1
            earlier.weight = earlier.idf * (1 + math.log(earlier.n_times))
            return
    idf = dictionary.lexicon.vocabulary.idf
    # A rare form of a common word counts as that, as it would if both were stemmed.
    weight = idf[words[0]]
    for j in range(1, len(words)):
        if words[j] >= 0:
            weight = min(weight, idf[words[j]] + _IDF_A_QUALITY * (qualities[0] - qualities[j]))
    add_group(groups, i, token.kind == DIGIT, weight)
    for j in range(len(words)):
        if words[j] >= 0:
            add_option(groups, words[j], qualities[j])
