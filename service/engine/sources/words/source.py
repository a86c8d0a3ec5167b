"""The words as a source. It also mends the row's text, before any source reads that."""

import math
from typing import NamedTuple

import numpy as np

from model_store.inputs.alphabet import make_alphabet
from model_store.inputs.features import Vocabulary
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats, Longs
from model_store.kernels.heap import key_index, key_order, sort_keys
from model_store.kernels.jit import allocator, helper, routine
from model_store.kernels.simd import bits_float, prefetch
from model_store.model.contents import Contents
from model_store.model.reranker import Input
from model_store.model.sources import absent
from model_store.model.words import LabelWords, Postings, Words
from service.engine.eligibility.eligible import Eligibility, keep_eligible
from service.engine.plan import DEEPEST, POOL, Reach
from service.engine.sources.supply import Supply
from service.engine.sources.words.groups import count_groups
from service.engine.sources.words.guessing import Dictionary
from service.engine.sources.words.matching import match_words, new_qualities, sum_groups
from service.engine.sources.words.mending import Mending, new_mending
from service.engine.sources.words.retrieval import Retrieval, new_retrieval, retrieve
from service.engine.union import Union, add, n_scored, size

_TENTH = 9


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
    n_texts = contents.n_rows + len(labels.masses)
    return Index(Dictionary(lexicon, make_alphabet(), contents.space, n_texts), postings, labels)


@helper
def is_present(index: Index) -> bool:
    return len(index.labels.masses) > 0


@allocator
def new_scratch(arena: Arena, index: Index, reach: Reach) -> Scratch:
    keys = take(arena, min(max(reach.depth, POOL), DEEPEST) * is_present(index), np.int64)
    tops = take(arena, 2, np.float32)
    return Scratch(
        new_mending(arena),
        new_retrieval(arena, is_present(index)),
        new_qualities(arena),
        keys,
        tops,
    )


@helper
def propose(
    index: Index,
    reach: Reach,
    eligibility: Eligibility,
    scratch: Scratch,
    union: Union,
    source: int,
) -> int:
    groups, postings = scratch.mending.groups, index.postings
    scratch.tops[:] = 0
    # A deeper search may run out of its budget sooner. The plain one always runs, so that what it
    # finds, and the inputs that follow from that, are the same at any depth.
    for is_deep in range(1 + (reach.depth > POOL)):
        keys = scratch.keys[: reach.depth if is_deep else POOL]
        keys = keys[: retrieve(postings, groups, scratch.retrieval, keys)]
        if not is_deep:
            sort_keys(keys, len(keys))
            for i, rank in enumerate((0, _TENTH)):
                scratch.tops[i] = bits_float(-key_order(keys[rank])) if rank < len(keys) else 0
        for i in range(len(keys)):
            keys[i] = eligibility.table.numbers[postings.places[key_index(keys[i])]]
        for label in keys[: keep_eligible(eligibility, keys)]:
            add(union, label, source)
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
    groups, totals, labels = scratch.mending.groups, scratch.mending.totals[0], index.labels
    sums, (best, tenth) = sum_groups(groups), (scratch.tops[0], scratch.tops[1])
    idf, n_tokens = index.dictionary.lexicon.vocabulary.idf, max(totals.n_tokens, 1)
    row_mass, per_token = math.sqrt(sums.weight), 1 / n_tokens
    best_share, tenth_share = best / max(row_mass, 1e-6), tenth / max(best, 1e-6)
    for slot in range(n_scored(union), size(union)):
        place, inputs = union.places[slot], known[slot]
        words = labels.words[labels.offsets[place] : labels.offsets[place + 1]]
        mass = labels.masses[place]
        score = match_words(words, mass, idf, groups, sums, scratch.qualities, inputs)
        inputs[Input.WORD_SCORE] = math.sqrt(score)
        inputs[Input.WORD_SHARE] = score / max(best, score, np.float32(1e-6))
        inputs[Input.WORD_BEST], inputs[Input.WORD_TENTH] = best_share, tenth_share
        inputs[Input.ROW_MASS], inputs[Input.ROW_WORDS] = row_mass, per_token
        inputs[Input.EVIDENCE] = totals.evidence
        inputs[Input.SHARE_MENDED] = totals.n_mended * per_token
        inputs[Input.SHARE_UNKNOWN] = totals.n_unknown * per_token
