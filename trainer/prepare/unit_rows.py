"""Texts or vectors as unit-length rows, by the kernels that search also uses."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import numpy as np

from model_store.inputs.features import (
    NO_LIMIT,
    InputColumns,
    Row,
    Vocabulary,
    text_row,
    vector_row,
)
from model_store.inputs.layouts import from_matrix
from model_store.inputs.strings import Strings
from model_store.inputs.text import character_kinds, most_terms
from model_store.kernels.arrays import Bytes, DenseRows, Floats, SparseRows, VectorRows
from model_store.kernels.jit import helper, kernel
from trainer.runtime.spans import split_by_size, text_spans
from trainer.runtime.sparse import new_sparse_rows
from trainer.runtime.spill import join_parts


def text_rows(
    vocabulary: Vocabulary, parts: Sequence[Strings], executor: Executor, folder: Path | None
) -> SparseRows:
    """The texts of each part, one part after another."""
    convert = partial(_text_rows, vocabulary, character_kinds())
    return join_parts(executor.map(lambda span: convert(*span), text_spans(parts)), folder)


def vector_rows(
    given: VectorRows, width: int, executor: Executor, folder: Path | None = None
) -> VectorRows:
    """In the same layout."""
    spans, columns = split_by_size(given.offsets), InputColumns(np.empty(0, np.uint32), width)
    if isinstance(given, DenseRows):
        return join_parts(executor.map(partial(unit_dense_rows, given, width), spans), folder)
    parts = executor.map(lambda span: _sparse_rows(columns, given, span.start, span.stop), spans)
    return join_parts(parts, folder)


def unit_dense_rows(given: DenseRows, width: int, span: range) -> DenseRows:
    units = np.zeros((len(span), width), np.float32)
    _dense_rows(InputColumns(np.empty(0, np.uint32), width), given, span.start, units)
    return from_matrix(units)


@kernel
def _text_rows(
    vocabulary: Vocabulary, kinds: Bytes, texts: Strings, start: int, stop: int
) -> SparseRows:
    n_bytes = texts.offsets[stop] - texts.offsets[start] + 2 * (stop - start)
    rows = new_sparse_rows(stop - start, most_terms(n_bytes, vocabulary.ngrams))
    for i in range(start, stop):
        text = texts.data[texts.offsets[i] : texts.offsets[i + 1]]
        _append(rows, i - start, text_row(vocabulary, kinds, text, NO_LIMIT).row)
    size = rows.offsets[-1]
    return SparseRows(rows.offsets, rows.indices[:size].copy(), rows.values[:size].copy())


@kernel
def _sparse_rows(columns: InputColumns, given: SparseRows, start: int, stop: int) -> SparseRows:
    rows = new_sparse_rows(stop - start, given.offsets[stop] - given.offsets[start])
    for i in range(start, stop):
        _append(rows, i - start, vector_row(columns, given, i, NO_LIMIT))
    size = rows.offsets[-1]
    return SparseRows(rows.offsets, rows.indices[:size], rows.values[:size])


@kernel
def _dense_rows(columns: InputColumns, given: DenseRows, start: int, units: Floats) -> None:
    for i in range(len(units)):
        values = vector_row(columns, given, start + i, NO_LIMIT).values
        for at in range(min(len(values), columns.width)):
            units[i, at] = values[at]


@helper
def _append(rows: SparseRows, i: int, row: Row) -> None:
    start = rows.offsets[i]
    rows.offsets[i + 1] = start + len(row.features)
    for at in range(len(row.features)):
        rows.indices[start + at], rows.values[start + at] = row.features[at], row.values[at]
