"""Checking the parts that format 2 adds."""

import numpy as np

from model_store.inputs.features import Vocabulary
from model_store.inputs.spelling import N_ENDINGS
from model_store.kernels.arrays import Floats, Indices
from model_store.kernels.jit import kernel
from model_store.model.checks.arrays import (
    LARGEST_NUMBER,
    are_offsets,
    check_strings,
    check_vocabulary,
    need,
)
from model_store.model.contents import Contents
from model_store.model.embeddings import VECTOR_BYTES, Clusters, Embeddings, PackedVectors
from model_store.model.reranker import SOURCE_INPUTS
from model_store.model.words import MOST_LABEL_WORDS, LabelWords, Lexicon, Postings, Words

_MOST_TEXTS = 2.0**34  # rows and labels
_LARGEST_IDF = 100
_WIDEST_NODE, _MOST_LEVELS = 4096, 64  # so that no file can make a search take long


def check_sources(contents: Contents) -> None:
    """Among other things, that some source works out each input that the re-ranker takes."""
    if contents.reranker is not None:
        known = [name for source in contents.sources for name in SOURCE_INPUTS[source]]
        need(np.isin(contents.reranker.inputs, known).all(), "re-ranker inputs")
    if contents.has_only_trees:
        return
    need(isinstance(contents.space, Vocabulary) and contents.reranker is not None, "sources")
    n_labels = contents.labels.n_trained
    if contents.words is not None:
        check_own_words(contents.words, n_labels)
        need(len(contents.words.lexicon.endings) == N_ENDINGS, "lexicon")
    if contents.embeddings is not None:
        _check_embeddings(contents.embeddings, n_labels)


def check_own_words(words: Words, n_labels: int) -> None:
    """All but the endings, which a catalogue takes from its model."""
    lexicon, postings, labels = words
    _check_lexicon(lexicon)
    _check_postings(postings, len(lexicon.counts), n_labels)
    _check_label_words(labels, len(lexicon.counts), n_labels)


def _check_lexicon(lexicon: Lexicon) -> None:
    vocabulary, counts, spellings, near, _ = lexicon
    check_vocabulary(vocabulary)
    n_words = len(vocabulary.terms)
    check_strings(spellings, n_words, "word")
    need(_are_within(vocabulary.idf, n_words, _LARGEST_IDF), "lexicon")
    need(_are_within(counts, n_words, _MOST_TEXTS), "lexicon")
    need(are_offsets(near.buckets, len(near.buckets) - 1, len(near.words)), "near words")
    need(len(near.tags) == len(near.words) and (near.words < n_words).all(), "near words")


def _check_postings(postings: Postings, n_words: int, n_labels: int) -> None:
    need(are_offsets(postings.offsets, n_words, len(postings.ranks)), "postings")
    need(_ranks_ascend(postings, n_labels) and _is_order(postings.places, n_labels), "postings")
    norms = postings.norms
    need(_are_within(norms, n_labels, LARGEST_NUMBER) and (norms[1:] <= norms[:-1]).all(), "norms")


def _check_label_words(labels: LabelWords, n_words: int, n_labels: int) -> None:
    need(are_offsets(labels.offsets, n_labels, len(labels.words)), "label words")
    need(np.diff(labels.offsets).max() <= MOST_LABEL_WORDS, "label words")
    need((labels.words < n_words).all(), "label words")
    need(_are_within(labels.masses, n_labels, LARGEST_NUMBER), "label words")


def _check_embeddings(embeddings: Embeddings, n_labels: int) -> None:
    pieces, table, labels, clusters = embeddings
    check_vocabulary(pieces)
    need(0 < len(table) == len(pieces.terms) * VECTOR_BYTES, "pieces")
    check_nearest(labels, clusters, n_labels)


def check_nearest(labels: PackedVectors, clusters: Clusters, n_labels: int) -> None:
    """The labels' vectors and the tree over them, which a catalogue has too."""
    _check_vectors(labels, n_labels, "label vectors")
    _check_vectors(clusters.centres, len(clusters.starts), "clusters")
    _check_clusters(clusters, n_labels)


def _check_vectors(vectors: PackedVectors, count: int, part: str) -> None:
    need(len(vectors.values) == count * VECTOR_BYTES, part)
    need(_are_within(vectors.scales, count, 1), part)


def _check_clusters(clusters: Clusters, n_labels: int) -> None:
    starts, stops, children, _, places, positions = clusters
    n_nodes = len(starts)
    need(len(stops) == n_nodes and are_offsets(children - 1, n_nodes, n_nodes - 1), "clusters")
    need(((starts >= 0) & (starts < stops) & (stops <= n_labels)).all(), "clusters")
    n_children = np.diff(children)
    need(np.where(n_children, n_children, stops - starts).max() <= _WIDEST_NODE, "clusters")
    first = 0  # of a level
    for _ in range(_MOST_LEVELS):
        first = children[first]
    need(first == n_nodes and (children[:-1] > np.arange(n_nodes)).all(), "clusters")
    need(_is_order(places, n_labels) and len(positions) == n_labels, "clusters")
    need(np.array_equal(positions[places], np.arange(n_labels, dtype=np.uint32)), "clusters")


def _are_within(numbers: Floats, count: int, largest: float) -> bool:
    return len(numbers) == count and bool(((numbers >= 0) & (numbers <= largest)).all())


def _is_order(places: Indices, count: int) -> bool:
    """Whether it has each number under `count` once."""
    if len(places) != count or places.max() >= count:
        return False
    is_there = np.zeros(count, bool)
    is_there[places] = True
    return bool(is_there.all())


@kernel
def _ranks_ascend(postings: Postings, n_labels: int) -> bool:
    for word in range(len(postings.offsets) - 1):
        last = -1
        for rank in postings.ranks[postings.offsets[word] : postings.offsets[word + 1]]:
            if not last < rank < n_labels:
                return False
            last = rank + 0
    return True
