"""From a data set to the matrices that Algorithm 1 starts from."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from model_store.arrays import Bytes, Longs, SparseRows
from model_store.contents import LabelCounts
from model_store.errors import DataError
from model_store.features import (
    NO_LIMIT,
    InputColumns,
    Row,
    Vocabulary,
    count_features,
    sparse_row,
    text_row,
)
from model_store.jit import helper, kernel
from model_store.labels import Labels
from model_store.rows import Vectors
from model_store.strings import Strings, take_strings
from model_store.text import character_kinds, most_terms
from trainer.batches import split_by_size
from trainer.dataset import Dataset, LabelLists
from trainer.sparse import as_scipy, from_scipy, join_sparse_rows, new_sparse_rows
from trainer.vocabulary import choose_ngrams, count_words, learn_vocabulary


class Skipped(NamedTuple):
    """How many rows could teach nothing."""

    no_labels: int
    no_features: int

    def __str__(self) -> str:
        reasons = zip(self, ("with no label", "with no text or features"), strict=True)
        return ", ".join(f"{count:,} {reason}" for count, reason in reasons if count)


class Problem(NamedTuple):
    """Only labels that have rows are trained: label `i` here is `label_counts.labels[i]`."""

    space: Vocabulary | InputColumns
    labels: Labels
    label_counts: LabelCounts
    rows: SparseRows  # of unit length
    label_rows: SparseRows  # the rows of each label, ascending, with values of 1
    skipped: Skipped


def pose_problem(dataset: Dataset, ngrams: int, executor: Executor) -> Problem:
    """A skipped row leaves no trace: the problem is the same as if it had not been there."""
    labelled = np.diff(dataset.label_lists.offsets) > 0
    space: Vocabulary | InputColumns
    if isinstance(dataset.rows, Strings):
        space, rows, kept = _from_texts(dataset.rows, labelled, ngrams, executor)
    else:
        space, rows, kept = _from_vectors(dataset.rows, labelled, executor)
    labels, label_counts, label_rows = _number_labels(dataset.label_lists, kept)
    return Problem(space, labels, label_counts, rows, label_rows, _skipped(labelled, len(kept)))


def _skipped(labelled: Any, n_kept: int) -> Skipped:
    n_labelled = int(labelled.sum())
    return Skipped(len(labelled) - n_labelled, n_labelled - n_kept)


def _keep(labelled: Any, has_features: Any) -> Longs:
    kept = np.flatnonzero(labelled & has_features)
    if len(kept) == 0:
        raise DataError(f"there are no rows to learn from: {_skipped(labelled, 0)}")
    return kept


def _from_texts(
    texts: Strings, labelled: Any, ngrams: int, executor: Executor
) -> tuple[Vocabulary, SparseRows, Longs]:
    n_words = count_words(texts)
    kept = _keep(labelled, n_words > 0)
    if len(kept) < len(labelled):
        texts = take_strings(texts, kept)
    vocabulary = learn_vocabulary(texts, ngrams or choose_ngrams(n_words[kept]), executor)
    kinds = character_kinds()
    rows = _in_spans(
        lambda span: _text_rows(vocabulary, kinds, texts, span.start, span.stop),
        texts.offsets,
        executor,
    )
    return vocabulary, rows, kept


def _from_vectors(
    vectors: Vectors, labelled: Any, executor: Executor
) -> tuple[InputColumns, SparseRows, Longs]:
    every_column = InputColumns(np.empty(0, np.uint32), vectors.width)
    rows = _in_spans(
        lambda span: _sparse_rows(every_column, vectors.rows, span.start, span.stop),
        vectors.rows.offsets,
        executor,
    )
    kept = _keep(labelled, np.diff(rows.offsets) > 0)
    if len(kept) < len(labelled):
        rows = from_scipy(as_scipy(rows, vectors.width)[kept])
    ordered = np.sort(rows.indices)
    seen = ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]
    if len(seen) == count_features(every_column):
        return every_column, rows, kept
    features = np.searchsorted(seen, rows.indices).astype(np.uint32)
    return InputColumns(seen, vectors.width), rows._replace(indices=features), kept


def _in_spans(
    convert: Callable[[range], SparseRows], offsets: Longs, executor: Executor
) -> SparseRows:
    return join_sparse_rows(list(executor.map(convert, split_by_size(offsets))))


def _number_labels(lists: LabelLists, kept: Longs) -> tuple[Labels, LabelCounts, SparseRows]:
    ones = np.ones(len(lists.numbers), np.float32)
    given = SparseRows(lists.offsets, lists.numbers.astype(np.uint32), ones)
    pairs = from_scipy(as_scipy(given, len(lists.labels))[kept])
    seen, places, counts = np.unique(pairs.indices, return_inverse=True, return_counts=True)
    by_label = as_scipy(pairs._replace(indices=places.astype(np.uint32)), len(seen)).tocsc()
    labels = lists.labels
    if labels.names is not None:
        labels = Labels(len(seen), take_strings(labels.names, seen.astype(np.int64)))
        seen = np.arange(len(seen), dtype=np.uint32)
    return labels, LabelCounts(seen, counts.astype(np.uint32)), from_scipy(by_label)


@kernel
def _text_rows(
    vocabulary: Vocabulary, kinds: Bytes, texts: Strings, start: int, stop: int
) -> SparseRows:
    n_bytes = texts.offsets[stop] - texts.offsets[start] + 2 * (stop - start)
    rows = new_sparse_rows(stop - start, most_terms(n_bytes, vocabulary.ngrams))
    for i in range(start, stop):
        _append(rows, i - start, text_row(vocabulary, kinds, texts, i, NO_LIMIT).row)
    size = rows.offsets[-1]
    return SparseRows(rows.offsets, rows.indices[:size].copy(), rows.values[:size].copy())


@kernel
def _sparse_rows(columns: InputColumns, given: SparseRows, start: int, stop: int) -> SparseRows:
    rows = new_sparse_rows(stop - start, given.offsets[stop] - given.offsets[start])
    for i in range(start, stop):
        _append(rows, i - start, sparse_row(columns, given, i, NO_LIMIT))
    size = rows.offsets[-1]
    return SparseRows(rows.offsets, rows.indices[:size], rows.values[:size])


@helper
def _append(rows: SparseRows, i: int, row: Row) -> None:
    start = rows.offsets[i]
    rows.offsets[i + 1] = start + len(row.features)
    for at in range(len(row.features)):
        rows.indices[start + at], rows.values[start + at] = row.features[at], row.values[at]
