"""What the embeddings source stores: a vector for each piece of text, and one for each label.

A text's *pieces* are its tokens, the pairs of them, and their runs of three letters. Its vector is
the sum of theirs. That is in `N_PARTS` parts, which are trained apart, and each has length 1.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.features import Vocabulary
from model_store.inputs.text import LETTER
from model_store.inputs.tokens import MOST_LETTERS, MOST_TOKENS, Tokens
from model_store.kernels.arrays import Floats, Hashes, Indices, Longs
from model_store.kernels.hashing import combine, mix
from model_store.kernels.jit import helper
from model_store.kernels.simd import (
    N_LANES,
    dot_int8,
    load_int8,
    prefetch,
    splat,
    store,
    sum_lanes,
    unsigned,
)

N_PARTS, PART_SIZE = 2, 64
N_DIMENSIONS = N_PARTS * PART_SIZE

_FIRST_TOKENS = 32  # only these give pairs and trigrams
MOST_PIECES = MOST_TOKENS + _FIRST_TOKENS * (MOST_LETTERS + 1)
_EDGE, _ONE = 32, np.uint64(1)  # a space stands before and after a token
_UNIT = np.float32(2**14)

Shorts = NDArray[np.int16]


class Vectors8(NamedTuple):
    """Vectors of `N_DIMENSIONS` bytes. Each is to be multiplied by its scale."""

    values: NDArray[np.int8]
    scales: Floats


class Clusters(NamedTuple):
    """A tree over the labels' vectors. Its nodes are in breadth-first order, from the root."""

    starts: Longs  # node `i` has the labels at the positions `starts[i]:stops[i]`
    stops: Longs
    children: Longs  # and is the parent of nodes `children[i]:children[i + 1]`
    centres: Vectors8  # by node
    places: Indices  # of the label at each position
    positions: Indices  # by place


class Embeddings(NamedTuple):
    pieces: Vocabulary  # its `idf` are the scales of the table
    table: NDArray[np.int8]  # pieces by `N_DIMENSIONS`
    labels: Vectors8  # by position. The dot product with a text's vector is their cosine.
    clusters: Clusters


@helper
def find_pieces(tokens: Tokens, terms: Hashes) -> int:
    """Write the pieces' terms, repeats included, and give their number. Only tokens' are odd."""
    n_terms = 0
    for i in range(len(tokens)):
        token = tokens[i]
        terms[n_terms], n_terms = token.term, n_terms + 1
        if 0 < i < _FIRST_TOKENS:
            terms[n_terms], n_terms = combine(tokens[i - 1].term, token.term) & ~_ONE, n_terms + 1
        if i < _FIRST_TOKENS and token.kind == LETTER and token.length > 2:
            window = _EDGE << 21 | token.letters[0]
            for at in range(1, token.length + 1):
                letter = token.letters[at] + 0 if at < token.length else _EDGE
                window = (window & (2**42 - 1)) << 21 | letter
                terms[n_terms], n_terms = mix(np.uint64(window)) & ~_ONE, n_terms + 1
    return n_terms


@helper
def sum_pieces(table: NDArray[np.int8], scales: Floats, pieces: Longs, vector: Floats) -> None:
    """Overwrite `vector` with that of a text. Without pieces it is all zeros."""
    for piece in pieces:
        prefetch(table, piece * N_DIMENSIONS)
        prefetch(table, piece * N_DIMENSIONS + PART_SIZE)
    for part in range(0, N_DIMENSIONS, PART_SIZE):
        a = b = c = d = splat(0)
        for piece in pieces:
            at, scale = piece * N_DIMENSIONS + part, scales[piece]
            a += scale * load_int8(table, at)
            b += scale * load_int8(table, at + N_LANES)
            c += scale * load_int8(table, at + 2 * N_LANES)
            d += scale * load_int8(table, at + 3 * N_LANES)
        factor = 1 / max(math.sqrt(sum_lanes(a * a + b * b + c * c + d * d)), 1e-20)
        store(vector, part, factor * a)
        store(vector, part + N_LANES, factor * b)
        store(vector, part + 2 * N_LANES, factor * c)
        store(vector, part + 3 * N_LANES, factor * d)


@helper
def round_vector(vector: Floats, rounded: Shorts) -> None:
    """For `dot`, since products of whole numbers take half the time."""
    for at in range(N_DIMENSIONS):
        rounded[at] = math.floor(vector[at] * _UNIT + np.float32(0.5))


@helper
def dot(vectors: Vectors8, i: int, rounded: Shorts) -> np.float32:
    product = np.float32(dot_int8(vectors.values, i * N_DIMENSIONS, rounded, 0))
    return np.float32(product * vectors.scales[unsigned(i)] * (np.float32(1) / _UNIT))
