"""The re-ranker's inputs that say how a label's words match a row's."""

import math
from typing import Any, NamedTuple

import numpy as np

from model_store.inputs.tokens import MOST_TOKENS
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats, Indices
from model_store.kernels.jit import helper, lender
from model_store.kernels.simd import trailing_zeros
from model_store.model.reranker import Input
from service.engine.sources.words.groups import Groups, count_groups, first_option, may_match

_TINY = np.float32(1e-6)


class Sums(NamedTuple):
    """Over all of a row's groups."""

    weight: float
    n_numbers: int
    heaviest: int  # which group


@lender
def new_qualities(arena: Arena) -> Floats:
    """Scratch, by group: how well the label at hand matches it. All zeros between labels."""
    qualities = take(arena, 2 * MOST_TOKENS, np.float32)
    qualities[:] = 0
    return qualities


@helper
def sum_groups(groups: Groups) -> Sums:
    total, n_numbers, heaviest = 0.0, 0, 0
    for i in range(count_groups(groups)):
        group = groups.groups[i]
        total, n_numbers = total + group.weight, n_numbers + group.is_number
        heaviest = i if group.weight > groups.groups[heaviest].weight else heaviest
    return Sums(total, n_numbers, heaviest)


@helper
def match_words(
    words: Indices,
    mass: np.float32,
    idf: Floats,
    groups: Groups,
    sums: Sums,
    qualities: Floats,
    inputs: Floats,
) -> np.float32:
    """Write the inputs of the label that has these words, and give its score."""
    n_groups, n_words, zero = count_groups(groups), len(words), np.float32(0)
    gain = exact = own = n_matched = n_own = zero
    n_numbers = n_pairs = n_in_order = pending = 0
    first = last = at_last_group = last_group = latest = -1
    earliest = n_groups
    for at in range(n_words):  # there are at most 64
        pending |= int(may_match(groups, words[at] + 0)) << at
    while pending:
        at, pending = trailing_zeros(pending), pending & (pending - 1)
        i, best = first_option(groups, words[at] + 0), zero
        first = at if (first < 0) & (i >= 0) else first
        while i >= 0:
            option = groups.options[i]
            group, before = groups.groups[option.group], qualities[option.group]
            if option.quality > before:
                more, qualities[option.group] = option.quality - before, option.quality
                gain, n_matched = gain + more * group.weight, n_matched + more
                exact += group.weight * np.float32(option.quality == 1)
                n_numbers += group.is_number * (before == 0)
                is_next = (option.group == last_group + 1) & (last >= 0)
                n_pairs, n_in_order = n_pairs + (is_next & (last >= at - 1)), n_in_order + is_next
                at_last_group = at if option.group == n_groups - 1 else at_last_group
                earliest, latest = min(earliest, option.group), max(latest, option.group)
                last, last_group = at, option.group + 0
            best, i = max(best, option.quality), option.next + 0
        own, n_own = own + best * idf[words[at]], n_own + best
    is_found = np.float32(last >= 0)
    inputs[Input.ROW_COVERAGE] = _share(gain, sums.weight)
    inputs[Input.EXACT_COVERAGE] = _share(exact, sums.weight)
    inputs[Input.WORDS_FOUND] = _root(n_matched)
    inputs[Input.WORDS_MISSING] = _root(np.float32(n_groups) - n_matched)
    inputs[Input.NUMBERS_FOUND] = _root(n_numbers)
    inputs[Input.NUMBERS_MISSING] = _root(sums.n_numbers - n_numbers)
    inputs[Input.FIRST_WORD_FOUND] = qualities[0]
    inputs[Input.LAST_WORD_FOUND] = qualities[max(n_groups - 1, 0)]
    inputs[Input.HEAVIEST_FOUND] = qualities[sums.heaviest]
    inputs[Input.LABEL_COVERAGE] = _share(own, mass)
    inputs[Input.LABEL_WORDS_MISSING] = _root(np.float32(n_words) - n_own)
    inputs[Input.MASS_MISSING] = _root(mass - own)
    inputs[Input.ROW_PAIRS] = _share(n_pairs, n_groups - 1)
    inputs[Input.LABEL_PAIRS] = _share(n_pairs, n_words - 1)
    inputs[Input.IN_ORDER] = _share(n_in_order, n_matched - np.float32(1))
    inputs[Input.DENSITY] = _share(n_own, last - first + 1)
    inputs[Input.LABEL_START] = _share(is_found, 1 + first)
    inputs[Input.LABEL_END] = _share(is_found, n_words - last)
    inputs[Input.LAST_WORD_PLACE] = _root(_share(at_last_group >= 0, n_words - at_last_group))
    inputs[Input.ROW_START] = _root(_share(is_found, 1 + earliest))
    inputs[Input.ROW_END] = _root(_share(is_found, n_groups - latest))
    qualities[earliest : latest + 1] = 0
    return gain / max(_root(mass), _TINY)


@helper
def _share(part: Any, whole: Any) -> np.float32:
    """From 0 to 1. A part of 0 gives 0, even if the whole is 0."""
    return min(np.float32(part) / max(np.float32(whole), _TINY), np.float32(1))


@helper
def _root(number: Any) -> np.float32:
    return np.float32(math.sqrt(max(np.float32(number), np.float32(0))))
