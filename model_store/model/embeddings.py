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
    dot_nibbles,
    load,
    load_nibbles,
    prefetch,
    splat,
    store,
    sum_lanes,
    unsigned,
)

N_PARTS, PART_SIZE = 2, 64
N_DIMENSIONS = N_PARTS * PART_SIZE
# A stored vector is one cache line. The low half of each byte is of the first part, and the high
# half of the second.
VECTOR_BYTES = PART_SIZE

_FIRST_TOKENS = 32  # only these give pairs and trigrams
MOST_PIECES = MOST_TOKENS + _FIRST_TOKENS * (MOST_LETTERS + 1)
_EDGE = ord(" ")  # stands before and after a token, in its trigrams
_ONE = np.uint64(1)
_UNIT = np.float32(2**14)  # what 1 becomes in a rounded vector

Shorts = NDArray[np.int16]


class PackedVectors(NamedTuple):
    """Vectors of `VECTOR_BYTES`. Each is to be multiplied by its scale."""

    values: NDArray[np.int8]
    scales: Floats


class Clusters(NamedTuple):
    """A tree over the labels' vectors. Its nodes are in breadth-first order, from the root."""

    starts: Longs  # node `i` has the labels at the positions `starts[i]:stops[i]`
    stops: Longs
    children: Longs  # and is the parent of nodes `children[i]:children[i + 1]`
    centres: PackedVectors  # by node
    places: Indices  # of the label at each position
    positions: Indices  # by place


class Embeddings(NamedTuple):
    pieces: Vocabulary  # its `idf` are the scales of the table
    table: NDArray[np.int8]  # pieces by `VECTOR_BYTES`
    labels: PackedVectors  # by position. The dot product with a text's vector is their cosine.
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
        prefetch(table, piece * VECTOR_BYTES)
    for at in range(0, PART_SIZE, 2 * N_LANES):
        a = b = c = d = splat(0)
        for piece in pieces:
            start, scale = piece * VECTOR_BYTES + at, scales[piece]
            (e, f), (g, h) = load_nibbles(table, start), load_nibbles(table, start + N_LANES)
            a, b, c, d = a + scale * e, b + scale * f, c + scale * g, d + scale * h
        store(vector, at, a)
        store(vector, at + PART_SIZE, b)
        store(vector, at + N_LANES, c)
        store(vector, at + N_LANES + PART_SIZE, d)
    for part in range(0, N_DIMENSIONS, PART_SIZE):
        scale_part(1.0, vector[part:])


@helper
def scale_part(length: float, vector: Floats) -> None:
    """Give the first `PART_SIZE` numbers this length, unless they are all zeros."""
    squares = splat(0)
    for at in range(0, PART_SIZE, N_LANES):
        squares += load(vector, at) * load(vector, at)
    factor = length / max(math.sqrt(sum_lanes(squares)), 1e-20)
    for at in range(0, PART_SIZE, N_LANES):
        store(vector, at, factor * load(vector, at))


@helper
def round_vector(vector: Floats, rounded: Shorts) -> None:
    """For `dot`, since products of whole numbers take half the time."""
    for at in range(N_DIMENSIONS):
        rounded[at] = math.floor(vector[at] * _UNIT + np.float32(0.5))


@helper
def dot(vectors: PackedVectors, i: int, rounded: Shorts) -> np.float32:
    product = np.float32(dot_nibbles(vectors.values, i * VECTOR_BYTES, rounded))
    return np.float32(product * vectors.scales[unsigned(i)] * (np.float32(1) / _UNIT))
