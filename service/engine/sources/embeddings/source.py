"""The embeddings as a source."""

import math
from typing import NamedTuple

import numpy as np

from model_store.inputs.features import look_up
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats, Hashes, Longs
from model_store.kernels.heap import key_index, key_order, sort_keys
from model_store.kernels.jit import allocator, helper, routine
from model_store.kernels.simd import bits_float, prefetch
from model_store.model.contents import Contents
from model_store.model.embeddings import (
    MOST_PIECES,
    N_DIMENSIONS,
    PART_SIZE,
    Embeddings,
    Shorts,
    dot,
    find_pieces,
    round_vector,
    sum_pieces,
)
from model_store.model.reranker import Input
from model_store.model.sources import absent
from service.engine.eligibility.eligible import Eligibility, keep_eligible
from service.engine.plan import DEEPEST, POOL, Reach
from service.engine.query import Query
from service.engine.sources.embeddings.nearest import SHIFT, Beams, find_nearest
from service.engine.sources.supply import Supply
from service.engine.union import Union, add, n_scored, size

_LEAST_BEAM = 6  # of a plain search. From 2^16 labels on it is 2 wider each time they double.
_LABELS_A_NODE = 4  # a deeper one has a node in its beam for every so many labels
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


@allocator
def new_scratch(arena: Arena, embeddings: Embeddings, reach: Reach) -> Scratch:
    depth = min(max(reach.depth, POOL), DEEPEST) * is_present(embeddings)
    width = _width(embeddings, depth)
    return Scratch(
        take(arena, MOST_PIECES, np.uint64),
        take(arena, MOST_PIECES, np.int64),
        take(arena, N_DIMENSIONS, np.float32),
        take(arena, N_DIMENSIONS, np.int16),
        Beams(take(arena, width, np.int64), take(arena, width, np.int64)),
        take(arena, depth, np.int64),
        take(arena, 3, np.float32),
    )


@helper
def propose(
    embeddings: Embeddings,
    query: Query,
    reach: Reach,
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
    scratch.facts[:2], scratch.facts[2] = 0, n_known / max(len(terms), 1)
    # The plain search always runs, so that the inputs that follow from it never vary with depth.
    for is_deep in range((1 + (reach.depth > POOL)) * (n_known > 0)):
        keys = scratch.keys[: reach.depth if is_deep else POOL]
        width = _width(embeddings, len(keys))
        keys = keys[: find_nearest(embeddings.labels, clusters, vector, scratch.beams, width, keys)]
        if not is_deep:
            sort_keys(keys, len(keys))
            for i, rank in enumerate((0, min(_TENTH, len(keys) - 1))):
                scratch.facts[i] = bits_float(-key_order(keys[rank])) - SHIFT
        for i in range(len(keys)):
            keys[i] = eligibility.table.numbers[clusters.places[key_index(keys[i])]]
        for label in keys[: keep_eligible(eligibility, keys)]:
            add(union, label, source)
    is_known = n_unknown_words < n_words or scratch.facts[2] > _KNOWN_SHARE
    return Supply.SOME.value if is_known else Supply.NONE.value


@routine
def describe(embeddings: Embeddings, scratch: Scratch, union: Union, known: Floats) -> None:
    positions, labels = embeddings.clusters.positions, embeddings.labels
    best, tenth, share_known = scratch.facts[0], scratch.facts[1], scratch.facts[2]
    for place in union.places[n_scored(union) : size(union)]:
        prefetch(labels.scales, positions[place])
        prefetch(labels.values, positions[place] * N_DIMENSIONS)
        prefetch(labels.values, positions[place] * N_DIMENSIONS + PART_SIZE)
    for slot in range(n_scored(union), size(union)):
        inputs = known[slot]
        cosine = dot(labels, positions[union.places[slot]] + 0, scratch.rounded)
        inputs[Input.CLOSENESS], inputs[Input.CLOSENESS_GAP] = cosine, min(cosine - best, 0)
        inputs[Input.CLOSEST], inputs[Input.CLOSEST_LEAD] = best, best - tenth
        inputs[Input.PIECES_KNOWN] = share_known


@helper
def _width(embeddings: Embeddings, depth: int) -> int:
    n_doublings = int(math.log2(max(len(embeddings.labels.scales), 1)))
    return max(_LEAST_BEAM, 2 * (n_doublings - 12), depth // _LABELS_A_NODE)
