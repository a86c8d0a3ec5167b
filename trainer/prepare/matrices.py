"""From examples to the matrices that Algorithm 1 starts from."""

from concurrent.futures import Executor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse

from model_store.inputs.features import InputColumns, Vocabulary
from model_store.inputs.layouts import as_matrix, as_sparse, from_matrix, is_dense
from model_store.inputs.rows import Vectors, count_rows
from model_store.inputs.strings import Strings
from model_store.kernels.arrays import Longs, SparseRows, VectorRows, offsets_of
from trainer.prepare.examples import Examples
from trainer.prepare.unit_rows import text_rows
from trainer.prepare.vocabulary import choose_ngrams, count_words, learn_vocabulary
from trainer.runtime.spans import SPAN_SIZE, split_by_size
from trainer.runtime.sparse import as_scipy, from_scipy
from trainer.runtime.spill import Spool, join_parts


class Matrices(NamedTuple):
    """If labels have texts, a row for each label follows the examples' rows. It may be empty."""

    space: Vocabulary | InputColumns
    rows: VectorRows  # of unit length
    label_rows: SparseRows  # the rows of each label, ascending, with what a miss on each costs


def make_matrices(
    examples: Examples, ngrams: int, executor: Executor, folder: Path | None = None
) -> Matrices:
    rows, label_rows = examples.rows, examples.label_rows
    if isinstance(rows, Vectors):  # by the values, so that the file's format changes nothing
        dense = is_dense(rows.rows.values, count_rows(rows), rows.width)
        return Matrices(*(_seen_dense if dense else _seen_sparse)(rows, folder), label_rows)
    ngrams, texts = ngrams or choose_ngrams(count_words(rows)), [rows]
    if examples.texts is not None:
        label_rows = _with_text_rows(label_rows, len(rows.offsets) - 1, examples.texts)
        texts.append(examples.texts)
    vocabulary = learn_vocabulary(texts, ngrams, executor, folder)
    return Matrices(vocabulary, text_rows(vocabulary, texts, executor, folder), label_rows)


def summed_entries(matrices: Matrices) -> Longs:
    """As offsets: how many entries the rows of each label have."""
    _, rows, label_rows = matrices
    return offsets_of(np.diff(rows.offsets)[label_rows.indices])[label_rows.offsets]


def _seen_dense(vectors: Vectors, folder: Path | None) -> tuple[InputColumns, VectorRows]:
    """Without the columns that are all zeros."""
    matrix = as_matrix(vectors.rows, vectors.width)
    seen = np.flatnonzero(matrix.any(axis=0)).astype(np.uint32)
    if len(seen) == vectors.width:
        return InputColumns(np.empty(0, np.uint32), vectors.width), from_matrix(matrix)
    spans = split_by_size(vectors.rows.offsets)
    parts = (from_matrix(matrix[span.start : span.stop].take(seen, axis=1)) for span in spans)
    return InputColumns(seen, vectors.width), join_parts(parts, folder)


def _seen_sparse(vectors: Vectors, folder: Path | None) -> tuple[InputColumns, VectorRows]:
    """Without the columns that no row has."""
    rows = as_sparse(vectors.rows, vectors.width)
    step = 8 * SPAN_SIZE
    parts = [rows.indices[start : start + step] for start in range(0, len(rows.indices), step)]
    seen = np.empty(0, np.uint32)
    for part in parts:
        ordered = np.sort(np.concatenate([seen, part]))
        seen = ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]
    if len(seen) == vectors.width:
        return InputColumns(np.empty(0, np.uint32), vectors.width), rows
    features = Spool(np.uint32, folder)
    for part in parts:
        features.append(np.searchsorted(seen, part))
    return InputColumns(seen, vectors.width), rows._replace(indices=features.finish())


def _with_text_rows(label_rows: SparseRows, n_rows: int, texts: Strings) -> SparseRows:
    has_text = np.diff(texts.offsets) > 0
    own = np.flatnonzero(has_text).astype(np.uint32)
    diagonal = SparseRows(offsets_of(has_text), own, np.ones(len(own), np.float32))
    parts = as_scipy(label_rows, n_rows), as_scipy(diagonal, len(has_text))
    return from_scipy(scipy.sparse.hstack(parts, "csr"))
