"""The kernels that Python calls: a span of rows in, their best labels out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.arrays import Bytes, Floats, SparseRows
from model_store.features import InputColumns, Row, Vocabulary, sparse_row, text_row
from model_store.forest import Forest, Weights
from model_store.jit import allocator, helper, kernel
from model_store.strings import Strings
from service.search.beam import Beam, Candidates, beam_search, new_beam
from service.search.margins import prefetch_features
from service.search.plan import Plan
from service.search.ranking import Tally, new_tally, rank_labels


class _Scratch(NamedTuple):
    beam: Beam
    found: Candidates
    tally: Tally


@kernel
def search_texts(
    kinds: Bytes,
    vocabulary: Vocabulary,
    forest: Forest,
    weights: Weights,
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
        _search(forest, weights, text.row, scratch, labels[i], scores[i])
        n_words += text.n_words
        n_unknown_words += text.n_unknown_words
    return n_words, n_unknown_words


@kernel
def search_vectors(
    columns: InputColumns,
    forest: Forest,
    weights: Weights,
    rows: SparseRows,
    start: int,
    plan: Plan,
    labels: NDArray[np.int32],
    scores: Floats,
) -> tuple[int, int]:
    """As `search_texts`, for rows whose indices are all under the model's width."""
    scratch = _new_scratch(plan, len(forest.roots))
    for i in range(len(labels)):
        row = sparse_row(columns, rows, start + i, plan.most_features)
        _search(forest, weights, row, scratch, labels[i], scores[i])
    return 0, 0


@allocator
def _new_scratch(plan: Plan, n_trees: int) -> _Scratch:
    most = n_trees * plan.most_columns
    return _Scratch(
        new_beam(plan.beam, plan.most_blocks, plan.most_columns),
        Candidates(np.empty(most, np.uint32), np.empty(most, np.float32)),
        new_tally(most, plan.k),
    )


@helper
def _search(
    forest: Forest,
    weights: Weights,
    row: Row,
    scratch: _Scratch,
    labels: NDArray[np.int32],
    scores: Floats,
) -> None:
    """Algorithm 3. A row with no features gets nothing, not the labels that biases favour."""
    n_ranked = 0
    if len(row.features):
        prefetch_features(weights, row)
        n_trees = len(forest.roots)
        n_first = n_found = 0
        for tree in range(n_trees):
            n_found = beam_search(forest, weights, tree, row, scratch.beam, scratch.found, n_found)
            n_first = n_first or n_found
        found = Candidates(scratch.found.labels[:n_found], scratch.found.costs[:n_found])
        n_ranked = rank_labels(found, n_first, n_trees, scratch.tally, labels, scores)
    labels[n_ranked:], scores[n_ranked:] = -1, 0
