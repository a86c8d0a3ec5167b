"""The kernels that Python calls: a span of rows in, their best labels out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.features import InputColumns, Row, Vocabulary, text_row, vector_row
from model_store.inputs.strings import Strings
from model_store.kernels.arrays import Bytes, Floats, VectorRows
from model_store.kernels.jit import allocator, by_kind, helper, kernel
from model_store.model.forest import AnyWeights, DenseWeights, Forest, Weights
from model_store.model.reranker import Reranker
from service.engine.plan import Plan
from service.engine.scoring.reranking import Notes, new_notes, rerank
from service.engine.sources.trees.beam import Beam, Candidates, beam_search, new_beam
from service.engine.sources.trees.margins import prefetch_features
from service.engine.sources.trees.ranking import Tally, new_tally, rank_labels


class _Scratch(NamedTuple):
    beam: Beam
    found: Candidates
    tally: Tally
    labels: NDArray[np.int32]  # the forest's best
    scores: Floats
    notes: Notes


@kernel
def search_texts(
    kinds: Bytes,
    vocabulary: Vocabulary,
    forest: Forest,
    weights: Weights,
    reranker: Reranker,
    texts: Strings,
    start: int,
    plan: Plan,
    labels: NDArray[np.int32],
    scores: Floats,
) -> tuple[int, int]:
    """Fill `labels` and `scores`, which are rows by k, for the texts from `start` on.

    Gives how many words those texts have, and how many of them the model does not know.
    """
    scratch = _new_scratch(plan, len(forest.roots))
    n_words = n_unknown_words = 0
    for i in range(len(labels)):
        text = text_row(vocabulary, kinds, texts, start + i, plan.most_features)
        n_ranked = _search(forest, weights, text.row, scratch)
        if n_ranked and plan.pool:
            data = texts.data[texts.offsets[start + i] : texts.offsets[start + i + 1]]
            _rerank(reranker, text.row, data, scratch, n_ranked)
        _keep(scratch, n_ranked, labels[i], scores[i])
        n_words += text.n_words
        n_unknown_words += text.n_unknown_words
    return n_words, n_unknown_words


@kernel
def search_vectors(
    columns: InputColumns,
    forest: Forest,
    weights: AnyWeights,
    reranker: Reranker,
    rows: VectorRows,
    start: int,
    plan: Plan,
    labels: NDArray[np.int32],
    scores: Floats,
) -> tuple[int, int]:
    """As `search_texts`, for rows of the model's width, dense if and only if its weights are."""
    scratch = _new_scratch(plan, len(forest.roots))
    for i in range(len(labels)):
        row = vector_row(columns, rows, start + i, plan.most_features)
        n_ranked = _search(forest, weights, row, scratch)
        if n_ranked and plan.pool:
            _rerank(reranker, row, reranker.texts[:0], scratch, n_ranked)
        _keep(scratch, n_ranked, labels[i], scores[i])
    return 0, 0


@kernel
def row_of_text(kinds: Bytes, vocabulary: Vocabulary, texts: Strings, i: int, limit: int) -> Row:
    return text_row(vocabulary, kinds, texts, i, limit).row


@kernel
def row_of_vector(columns: InputColumns, rows: VectorRows, i: int, limit: int) -> Row:
    return vector_row(columns, rows, i, limit)


@allocator
def _new_scratch(plan: Plan, n_trees: int) -> _Scratch:
    most, depth = n_trees * plan.most_columns, max(plan.k, plan.pool)
    return _Scratch(
        new_beam(plan.beam, plan.most_blocks, plan.most_columns),
        Candidates(np.empty(most, np.uint32), np.empty(most, np.float32)),
        new_tally(most, depth),
        np.empty(depth, np.int32),
        np.empty(depth, np.float32),
        new_notes(depth if plan.pool else 0),
    )


@helper
def _prefetch_nothing(weights: DenseWeights, row: Row) -> None:
    pass


_prefetch = by_kind({Weights: prefetch_features, DenseWeights: _prefetch_nothing})


@helper
def _search(forest: Forest, weights: AnyWeights, row: Row, scratch: _Scratch) -> int:
    """Algorithm 3. A row with no features gets nothing, not the labels that biases favour."""
    if len(row.values) == 0:
        return 0
    _prefetch(weights, row)
    n_trees = len(forest.roots)
    n_first = n_found = 0
    for tree in range(n_trees):
        n_found = beam_search(forest, weights, tree, row, scratch.beam, scratch.found, n_found)
        n_first = n_first or n_found
    found = Candidates(scratch.found.labels[:n_found], scratch.found.costs[:n_found])
    return rank_labels(found, n_first, n_trees, scratch.tally, scratch.labels, scratch.scores)


@helper
def _rerank(reranker: Reranker, row: Row, text: Bytes, scratch: _Scratch, n_ranked: int) -> None:
    rerank(reranker, row, text, scratch.labels[:n_ranked], scratch.scores[:n_ranked], scratch.notes)


@helper
def _keep(scratch: _Scratch, n_ranked: int, labels: NDArray[np.int32], scores: Floats) -> None:
    for i in range(min(n_ranked, len(labels))):
        labels[i], scores[i] = scratch.labels[i], scratch.scores[i]
    labels[n_ranked:], scores[n_ranked:] = -1, 0
