"""A row as it is given, to the row that classifiers see: known features, in order, of length 1.

Training and search both call `text_row` and `vector_row`, so the two cannot drift apart.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from model_store.inputs.text import find_terms, is_word, most_terms
from model_store.kernels.arrays import (
    Bytes,
    DenseRows,
    Floats,
    Hashes,
    Indices,
    Longs,
    Reals,
    SparseRows,
    offsets_of,
)
from model_store.kernels.hashing import bucket_of
from model_store.kernels.heap import (
    keep_smallest,
    key_index,
    key_order,
    lower_bound,
    make_key,
    sort_keys,
    sort_spread,
)
from model_store.kernels.jit import allocator, by_kind, helper
from model_store.kernels.simd import float_bits, padded, prefetch

NO_LIMIT = 2**32
# Pairs, and words that one row has, get the highest idf and would crowd the other words out of a
# row's unit length. On held-out training rows this gained up to a point of P@1 on real data.
WEAK_TERM_WEIGHT = 0.6


class Vocabulary(NamedTuple):
    """The features of a model trained on text. A feature's number is its term's place."""

    terms: Hashes  # ascending
    buckets: Indices  # where the terms of each `bucket_of` start, and where all end
    idf: Floats
    ngrams: int


class InputColumns(NamedTuple):
    """The features of a model trained on vectors: the input columns that training saw."""

    seen: Indices  # ascending; empty where training saw every column
    width: int


class Row(NamedTuple):
    """Ascending, distinct features and their values, of unit length unless there are none.

    A dense row lists no features. It has a value for each, and then zeros to whole vectors.
    """

    features: Indices
    values: Floats


class TextRow(NamedTuple):
    row: Row
    n_words: int  # repeats included
    n_unknown_words: int


def make_vocabulary(terms: Hashes, idf: Floats, ngrams: int) -> Vocabulary:
    return Vocabulary(terms, bucket_starts(terms), idf, ngrams)


def bucket_starts(terms: Hashes) -> Indices:
    """Where the ascending terms of each `bucket_of` start, and where all end."""
    n_buckets = len(terms) // 2 + 1
    sizes = np.bincount((((terms >> 32) * n_buckets) >> 32).astype(np.int64), minlength=n_buckets)
    return offsets_of(sizes).astype(np.uint32)


def count_features(space: Vocabulary | InputColumns) -> int:
    """How many features have a row of weights."""
    return len(space.terms) if isinstance(space, Vocabulary) else len(space.seen) or space.width


@allocator
def text_row(vocabulary: Vocabulary, kinds: Bytes, text: Bytes, limit: int) -> TextRow:
    """A normalised text as tf-idf with sublinear counts, cut to its `limit` heaviest features."""
    terms = np.empty(most_terms(len(text), vocabulary.ngrams), np.uint64)
    n_terms = find_terms(text, kinds, vocabulary.ngrams, terms)
    keys, weights = np.empty(n_terms, np.int64), np.empty(n_terms, np.float64)
    n_known, n_words, n_unknown_words = look_up(vocabulary, terms[:n_terms], keys)
    sort_spread(keys[:n_known], len(vocabulary.terms), terms.view(np.int64))
    size = first = 0
    for at in range(n_known):
        if at + 1 == n_known or keys[at + 1] != keys[at]:
            frequency = 1.0 if at == first else 1.0 + math.log(at + 1 - first)
            keys[size], weights[size] = keys[at], frequency * vocabulary.idf[keys[at]]
            size, first = size + 1, at + 1
    return TextRow(_unit_row(keys[:size], weights, limit), n_words, n_unknown_words)


@allocator
def _sparse_row(columns: InputColumns, rows: SparseRows, i: int, limit: int) -> Row:
    """Row `i`, with repeated indices summed, cut to its `limit` heaviest features.

    Every index must be under `columns.width`.
    """
    start, n_given = rows.offsets[i], rows.offsets[i + 1] - rows.offsets[i]
    keys, weights = np.empty(n_given, np.int64), np.empty(n_given, np.float64)
    in_order = True
    for at in range(n_given):
        keys[at] = make_key(rows.indices[start + at] + 0, at)
        in_order &= at == 0 or keys[at - 1] < keys[at]
    if not in_order:
        sort_keys(keys, n_given)
    size, total = 0, 0.0
    for at in range(n_given):
        index = key_order(keys[at])
        total += rows.values[start + key_index(keys[at])]
        if at + 1 == n_given or key_order(keys[at + 1]) != index:
            feature = _column_feature(columns, index)
            if feature >= 0 and total != 0.0:
                keys[size], weights[size] = feature, total
                size += 1
            total = 0.0
    return _unit_row(keys[:size], weights, limit)


@allocator
def _dense_row(columns: InputColumns, rows: DenseRows, i: int, limit: int) -> Row:
    """Row `i`, whole, with the values that `_sparse_row` would give. It has `columns.width`."""
    given = rows.values[rows.offsets[i] : rows.offsets[i + 1]]
    size = len(columns.seen) or len(given)
    values, squares = np.zeros(padded(size), np.float32), 0.0
    for at in range(size):
        values[at] += given[columns.seen[at] + 0 if len(columns.seen) else at]
        squares += np.float64(values[at]) * values[at]
    length = math.sqrt(squares)
    for at in range(size):
        values[at] /= length
    return Row(np.empty(0, np.uint32), values[: len(values) * (squares > 0)])


vector_row: Callable[..., Row] = by_kind({SparseRows: _sparse_row, DenseRows: _dense_row})


@helper
def look_up(vocabulary: Vocabulary, terms: Hashes, features: Longs) -> tuple[int, int, int]:
    """Write the features of the known terms. Count them, the words, and the unknown words."""
    n_buckets = len(vocabulary.buckets) - 1
    for at in range(len(terms)):
        first = vocabulary.buckets[bucket_of(terms[at], n_buckets)]
        prefetch(vocabulary.terms, first)
        prefetch(vocabulary.idf, first)
    n_known = n_words = n_known_words = 0
    for at in range(len(terms)):
        n_words += is_word(terms[at])
        feature = feature_of(vocabulary, terms[at])
        if feature >= 0:
            features[n_known] = feature
            n_known += 1
            n_known_words += is_word(terms[at])
    return n_known, n_words, n_words - n_known_words


@helper
def feature_of(vocabulary: Vocabulary, term: np.uint64) -> int:
    """-1 for a term that is not known."""
    bucket = bucket_of(term, len(vocabulary.buckets) - 1)
    for feature in range(vocabulary.buckets[bucket] + 0, vocabulary.buckets[bucket + 1] + 0):
        if vocabulary.terms[feature] == term:
            return feature
    return -1


@helper
def count_texts(vocabulary: Vocabulary, n_texts: int, term: np.uint64) -> float:
    """How many of the texts that the forest learnt from have this word. It follows from its idf."""
    feature = feature_of(vocabulary, term)
    if feature < 0:
        return 0.0
    idf, lone_idf = vocabulary.idf[feature], WEAK_TERM_WEIGHT * (math.log((1 + n_texts) / 2) + 1)
    return 1.0 if abs(idf - lone_idf) < 2e-6 else max((1 + n_texts) * math.exp(1 - idf) - 1, 1.0)


@helper
def _column_feature(columns: InputColumns, index: int) -> int:
    """The feature of an input column, or -1."""
    n_seen = len(columns.seen)
    if n_seen == 0:
        return index
    place = lower_bound(columns.seen, 0, n_seen, index)
    return place if place < n_seen and columns.seen[place] == index else -1


@allocator
def _unit_row(features: Longs, weights: Reals, limit: int) -> Row:
    size = len(features)
    if size > limit:
        _move_heaviest_to_front(features, weights, np.empty(limit, np.int64))
        size = limit
    squares = 0.0
    for at in range(size):
        squares += weights[at] * weights[at]
    length = math.sqrt(squares)
    row = Row(np.empty(size, np.uint32), np.empty(size, np.float32))
    for at in range(size):
        row.features[at], row.values[at] = features[at], weights[at] / length
    return row


@helper
def _move_heaviest_to_front(features: Longs, weights: Reals, heap: Longs) -> None:
    """They keep their order. Of equal weights, the earlier feature stays."""
    size = 0
    for at in range(len(features)):
        size = keep_smallest(heap, size, len(heap), make_key(-float_bits(abs(weights[at])), at))
    kept = 0
    for at in range(len(features)):
        if make_key(-float_bits(abs(weights[at])), at) <= heap[0]:
            features[kept], weights[kept] = features[at], weights[at]
            kept += 1
