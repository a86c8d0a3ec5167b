"""A row's groups, in the words of a segment's own lexicon.

The model reads the row as if there were no catalogue. A *novel* word, which only the catalogue has,
then becomes one more option for each token that is like it. An ad is scored with its own novel
words alone, so its score is the same whichever other ads there are.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.catalogue.segment import novel_idf
from model_store.inputs.features import feature_of
from model_store.inputs.spelling import endings_slot, shared_start, typo_chance
from model_store.inputs.text import DIGIT
from model_store.inputs.tokens import TOKEN, Token, Tokens
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Longs
from model_store.kernels.jit import helper, routine
from model_store.model.words import can_be_mended, spell_word
from service.engine.eligibility.shelves import Shelves, texts_of
from service.engine.sources.words.groups import (
    MOST_MENDED,
    Groups,
    add_group,
    add_option,
    clear,
    count_groups,
    new_groups,
)
from service.engine.sources.words.guessing import (
    FORM_QUALITY,
    TYPO_QUALITY,
    Dictionary,
    forget,
    offer,
)
from service.engine.sources.words.mending import MOST_EVIDENCE, TOTALS, Mending, evidence_of

MOST_NOVEL = 128  # words that are compared with one row

_LONGER_FORM = 0.8  # how surely a word with a letter or two more is a form, if no endings are known


class Regrouping(NamedTuple):
    novel: Longs  # the words to add
    spelt: Tokens  # and each as a token
    groups: Groups
    totals: NDArray[Any]  # as in `Mending`


@helper
def new_regrouping(arena: Arena) -> Regrouping:
    novel, spelt = take(arena, MOST_NOVEL, np.int64), take(arena, MOST_NOVEL, TOKEN)
    return Regrouping(novel, spelt, new_groups(arena), take(arena, 1, TOTALS))


@routine
def regroup(
    dictionary: Dictionary,
    n_labels: int,
    tokens: Tokens,
    mending: Mending,
    shelves: Shelves,
    segment: int,
    n_novel: int,
    own: Regrouping,
) -> None:
    """Fill `groups` and `totals`. A model that has no words source gives every token a group."""
    lexicon, terms = texts_of(shelves, segment).words.lexicon, dictionary.lexicon.vocabulary.terms
    theirs, guesses, totals = mending.groups, mending.guesses, own.totals[0]
    is_read = len(terms) > 0  # by the model's words source
    for j in range(n_novel):
        spell_word(lexicon.spellings, own.novel[j], dictionary.alphabet, own.spelt[j])
    model, at = mending.totals[0], 0
    totals.n_tokens, totals.n_mended, totals.evidence = len(tokens), model.n_mended, model.evidence
    totals.n_unknown, n_theirs = model.n_unknown, count_groups(theirs) * is_read
    clear(own.groups)
    for i in range(len(tokens)):
        token, stop, best = tokens[i], at, 0.0
        while stop < n_theirs and theirs.groups[stop].token == i:
            stop += 1
        for g in range(at, max(stop, at + 1)):
            forget(guesses)
            for j in range(n_novel):
                quality = _liken(dictionary, token, own.spelt[j], i < MOST_MENDED)
                offer(guesses, own.novel[j], quality)
                best = max(best, quality)
            if g < stop:
                group = theirs.groups[g]
                for option in theirs.options[group.start : group.stop]:
                    word = feature_of(lexicon.vocabulary, terms[option.word])
                    offer(guesses, word, option.quality + 0.0)
                add_group(own.groups, i, group.is_number > 0, group.weight + 0.0)
            elif guesses.words[0] >= 0 or not is_read:
                idf = novel_idf(dictionary.forest, dictionary.n_texts, n_labels, token.term)
                add_group(own.groups, i, token.kind == DIGIT, idf)
            for j in range(len(guesses.words) if i < MOST_MENDED else 1):
                if guesses.words[j] >= 0:
                    add_option(own.groups, guesses.words[j], guesses.qualities[j])
        if best > 0 and is_read and not _is_known(dictionary, token):
            totals.n_unknown = max(totals.n_unknown - (stop == at), 0)
            totals.n_mended = max(totals.n_mended - (stop > at) + (best < 1), 0)
            evidence = evidence_of(token, best / dictionary.n_texts)
            totals.evidence = min(max(totals.evidence, evidence), MOST_EVIDENCE)
        at = stop


@helper
def _liken(dictionary: Dictionary, token: Token, novel: Token, may_mend: bool) -> float:
    """The quality of a novel word as an option. Only an unknown token is taken for a typo."""
    if token.term == novel.term:
        return 1.0
    if not (may_mend and can_be_mended(token) and can_be_mended(novel)):
        return 0.0
    if typo_chance(token, novel) > 0 and not _is_known(dictionary, token):
        return TYPO_QUALITY
    slot, endings = endings_slot(token, novel), dictionary.lexicon.endings
    if slot < 0:
        return 0.0
    if len(endings):
        return float(FORM_QUALITY * endings[slot] / 255)
    stem = shared_start(token, novel)
    is_form = 3 < stem == min(token.length, novel.length) and abs(token.length - novel.length) < 3
    return FORM_QUALITY * _LONGER_FORM * is_form


@helper
def _is_known(dictionary: Dictionary, token: Token) -> bool:
    vocabulary = dictionary.lexicon.vocabulary
    in_labels = len(vocabulary.terms) > 0 and feature_of(vocabulary, token.term) >= 0
    return in_labels or feature_of(dictionary.forest, token.term) >= 0
