"""The words as a source. It also mends the row's text, before any source reads that."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.alphabet import make_alphabet
from model_store.inputs.features import Vocabulary
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats, Longs
from model_store.kernels.heap import key_index, key_order, sort_keys
from model_store.kernels.jit import helper, routine
from model_store.kernels.simd import bits_float, prefetch
from model_store.model.contents import Contents
from model_store.model.reranker import Input
from model_store.model.sources import absent
from model_store.model.words import LabelWords, Postings, Words
from service.engine.eligibility.eligible import Eligibility
from service.engine.plan import POOL, Reach
from service.engine.query import Query
from service.engine.sources.passes import DEEP, Round, add_eligible, deep_depth, first_pass
from service.engine.sources.supply import Supply
from service.engine.sources.words.groups import count_groups
from service.engine.sources.words.guessing import Dictionary
from service.engine.sources.words.matching import match_words, new_qualities, sum_groups
from service.engine.sources.words.mending import Mending, new_mending
from service.engine.sources.words.retrieval import Retrieval, new_retrieval, retrieve
from service.engine.union import Union, as_source, n_scored, size

_TENTH = 9
_serials = itertools.count()


class Index(NamedTuple):
    dictionary: Dictionary
    postings: Postings
    labels: LabelWords


class Scratch(NamedTuple):
    mending: Mending
    retrieval: Retrieval
    qualities: Floats
    keys: Longs
    tops: Floats  # the best and the tenth score of a plain search, eligible or not


def open_source(contents: Contents) -> Index:
    lexicon, postings, labels = contents.words or absent(Words)
    assert isinstance(contents.space, Vocabulary)
    serial = next(_serials)
    dictionary = Dictionary(lexicon, make_alphabet(), contents.space, contents.n_texts, serial)
    return Index(dictionary, postings, labels)


@helper
def is_present(index: Index) -> bool:
    return len(index.labels.masses) > 0


@helper
def new_scratch(arena: Arena, index: Index, reach: Reach) -> Scratch:
    keys = take(arena, deep_depth(reach) * is_present(index), np.int64)
    mending, tops = new_mending(arena), take(arena, 2, np.float32)
    tops[:] = 0
    return Scratch(mending, new_retrieval(arena), new_qualities(arena), keys, tops)


@helper
def most_proposals(scratch: Scratch) -> int:
    return len(scratch.keys) + min(len(scratch.keys), POOL)


@routine
def propose(
    index: Index,
    query: Query,
    round: Round,
    eligibility: Eligibility,
    scratch: Scratch,
    union: Union,
    source: int,
) -> int:
    groups, postings, numbers = scratch.mending.groups, index.postings, eligibility.table.numbers
    for is_deep in range(first_pass(round, union), DEEP + 1):
        keys = scratch.keys[: deep_depth(round.reach) if is_deep else POOL]
        open = eligibility.selection.open[: len(eligibility.selection.open) * is_deep]
        keys = keys[: retrieve(postings, groups, open, numbers, scratch.retrieval, keys)]
        if not is_deep:
            sort_keys(keys, len(keys))
            for i, rank in enumerate((0, _TENTH)):
                scratch.tops[i] = bits_float(-key_order(keys[rank])) if rank < len(keys) else 0
        for i in range(len(keys)):
            keys[i] = numbers[postings.places[key_index(keys[i])]]
        bits = as_source(union, source, is_deep)
        if not add_eligible(eligibility, round, query.said, keys, union, bits):
            break
    return Supply.SOME.value if count_groups(groups) else Supply.NONE.value


@helper
def prefetch_offsets(index: Index, union: Union) -> None:
    """This and then `prefetch_words` come well before `describe`, which would wait for memory."""
    for place in union.places[n_scored(union) : size(union)]:
        prefetch(index.labels.offsets, place)
        prefetch(index.labels.masses, place)


@helper
def prefetch_words(index: Index, union: Union) -> None:
    for place in union.places[n_scored(union) : size(union)]:
        prefetch(index.labels.words, index.labels.offsets[place])
        prefetch(index.labels.words, index.labels.offsets[place + 1] - 1)


@routine
def describe(index: Index, scratch: Scratch, union: Union, known: Floats) -> None:
    groups, totals, labels = scratch.mending.groups, scratch.mending.totals, index.labels
    sums, (best, tenth) = sum_groups(groups), (scratch.tops[0], scratch.tops[1])
    idf = index.dictionary.lexicon.vocabulary.idf
    for slot in range(n_scored(union), size(union)):
        place, inputs = union.places[slot], known[slot]
        words = labels.words[labels.offsets[place] : labels.offsets[place + 1]]
        mass = labels.masses[place]
        score = match_words(words, mass, idf, groups, sums, scratch.qualities, inputs)
        describe_score(score, best, tenth, sums.weight, totals, inputs)


@helper
def describe_score(
    score: np.float32,
    best: np.float32,
    tenth: np.float32,
    weight: float,
    row_totals: NDArray[Any],
    inputs: Floats,
) -> None:
    """The inputs that `match_words` leaves. `weight` is that of all the row's groups."""
    totals, row_mass = row_totals[0], math.sqrt(weight)
    per_token = 1 / max(totals.n_tokens, 1)
    inputs[Input.WORD_SCORE] = math.sqrt(score)
    inputs[Input.WORD_SHARE] = score / max(best, score, np.float32(1e-6))
    inputs[Input.WORD_BEST] = best / max(row_mass, 1e-6)
    inputs[Input.WORD_TENTH] = tenth / max(best, np.float32(1e-6))
    inputs[Input.ROW_MASS], inputs[Input.ROW_WORDS] = row_mass, per_token
    inputs[Input.EVIDENCE] = totals.evidence
    inputs[Input.SHARE_MENDED] = totals.n_mended * per_token
    inputs[Input.SHARE_UNKNOWN] = totals.n_unknown * per_token
