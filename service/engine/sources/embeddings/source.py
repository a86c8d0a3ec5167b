"""The embeddings as a source."""

from typing import NamedTuple

import numpy as np

from model_store.inputs.features import look_up
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats, Hashes, Longs
from model_store.kernels.heap import key_index, key_order, sort_keys
from model_store.kernels.jit import helper, routine
from model_store.kernels.simd import bits_float, prefetch
from model_store.model.contents import Contents
from model_store.model.embeddings import (
    MOST_PIECES,
    N_DIMENSIONS,
    VECTOR_BYTES,
    Embeddings,
    Shorts,
    dot,
    find_pieces,
    round_vector,
    sum_pieces,
)
from model_store.model.reranker import Input
from model_store.model.sources import absent
from service.engine.eligibility.eligible import Eligibility
from service.engine.eligibility.selection import has_catalogue
from service.engine.plan import POOL, Reach
from service.engine.query import Query
from service.engine.sources.embeddings.nearest import (
    SHIFT,
    Beams,
    beam_width,
    find_nearest,
    find_open,
    new_beams,
)
from service.engine.sources.passes import DEEP, Round, add_eligible, deep_depth, first_pass
from service.engine.sources.supply import Supply
from service.engine.union import Union, as_source, n_scored, size

_KNOWN_SHARE = 0.6  # of a row's pieces. Almost any string has a known trigram or two.
_TENTH = 9


class Scratch(NamedTuple):
    terms: Hashes
    pieces: Longs
    vector: Floats
    rounded: Shorts
    beams: Beams
    keys: Longs
    facts: Floats  # the best and the tenth cosine of a plain search, and the share of known pieces


def open_source(contents: Contents) -> Embeddings:
    return contents.embeddings or absent(Embeddings)


@helper
def is_present(embeddings: Embeddings) -> bool:
    return len(embeddings.table) > 0


@helper
def new_scratch(arena: Arena, embeddings: Embeddings, reach: Reach) -> Scratch:
    return Scratch(
        take(arena, MOST_PIECES, np.uint64),
        take(arena, MOST_PIECES, np.int64),
        take(arena, N_DIMENSIONS, np.float32),
        take(arena, N_DIMENSIONS, np.int16),
        new_beams(arena),
        take(arena, deep_depth(reach) * is_present(embeddings), np.int64),
        take(arena, 3, np.float32),
    )


@helper
def most_proposals(scratch: Scratch) -> int:
    return len(scratch.keys) + min(len(scratch.keys), POOL)


@helper
def has_vector(scratch: Scratch) -> bool:
    """Whether the row that it last proposed for has a known piece."""
    return bool(scratch.facts[2] > 0)


@routine
def propose(
    embeddings: Embeddings,
    query: Query,
    round: Round,
    eligibility: Eligibility,
    scratch: Scratch,
    union: Union,
    source: int,
) -> int:
    """It knows a row by a whole word, or by most of its pieces."""
    terms, clusters, vector = scratch.terms, embeddings.clusters, scratch.rounded
    terms = terms[: find_pieces(query.tokens, terms)]
    n_known, n_words, n_unknown_words = look_up(embeddings.pieces, terms, scratch.pieces)
    sum_pieces(embeddings.table, embeddings.pieces.idf, scratch.pieces[:n_known], scratch.vector)
    round_vector(scratch.vector, vector)
    labels, numbers, selection = embeddings.labels, eligibility.table.numbers, eligibility.selection
    scratch.facts[2] = n_known / max(len(terms), 1)
    if n_known == 0:
        scratch.facts[:2] = 0
    for is_deep in range(first_pass(round, union), (DEEP + 1) * (n_known > 0)):
        keys = scratch.keys[: deep_depth(round.reach) if is_deep else POOL]
        if is_deep and has_catalogue(selection):
            n_found = find_open(labels, clusters, numbers, selection, vector, scratch.beams, keys)
        else:
            n_found = find_nearest(
                labels, clusters, selection.open[:0], numbers, vector, scratch.beams,
                beam_width(labels, len(keys)), keys,
            )  # fmt: skip
        keys = keys[:n_found]
        if not is_deep:
            sort_keys(keys, len(keys))
            for i, rank in enumerate((0, min(_TENTH, len(keys) - 1))):
                scratch.facts[i] = bits_float(-key_order(keys[rank])) - SHIFT
        for i in range(len(keys)):
            keys[i] = numbers[clusters.places[key_index(keys[i])]]
        bits = as_source(union, source, is_deep)
        if not add_eligible(eligibility, round, query.said, keys, union, bits):
            break
    is_known = n_unknown_words < n_words or scratch.facts[2] > _KNOWN_SHARE
    return Supply.SOME.value if is_known else Supply.NONE.value


@routine
def describe(embeddings: Embeddings, scratch: Scratch, union: Union, known: Floats) -> None:
    positions, labels = embeddings.clusters.positions, embeddings.labels
    for place in union.places[n_scored(union) : size(union)]:
        prefetch(labels.scales, positions[place])
        prefetch(labels.values, positions[place] * VECTOR_BYTES)
    for slot in range(n_scored(union), size(union)):
        cosine = dot(labels, positions[union.places[slot]] + 0, scratch.rounded)
        describe_cosine(cosine, scratch.facts, known[slot])


@helper
def describe_cosine(cosine: np.float32, facts: Floats, inputs: Floats) -> None:
    best, tenth, share_known = facts[0], facts[1], facts[2]
    inputs[Input.CLOSENESS], inputs[Input.CLOSENESS_GAP] = cosine, min(cosine - best, 0)
    inputs[Input.CLOSEST], inputs[Input.CLOSEST_LEAD] = best, best - tenth
    inputs[Input.PIECES_KNOWN] = share_known
