"""Texts or vectors as unit-length rows, by the kernels that search also uses."""

from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np

from model_store.arrays import Bytes, DenseRows, Floats, Longs, SparseRows, VectorRows
from model_store.features import NO_LIMIT, InputColumns, Row, Vocabulary, text_row, vector_row
from model_store.jit import helper, kernel
from model_store.strings import Strings
from model_store.text import character_kinds, most_terms
from trainer.batches import split_by_size
from trainer.sparse import join_sparse_rows, new_sparse_rows


def text_rows(vocabulary: Vocabulary, texts: Strings, executor: Executor) -> SparseRows:
    kinds = character_kinds()
    return _in_spans(
        lambda span: _text_rows(vocabulary, kinds, texts, span.start, span.stop),
        texts.offsets,
        executor,
    )


def vector_rows(given: VectorRows, width: int, executor: Executor) -> VectorRows:
    """In the same layout."""
    columns = InputColumns(np.empty(0, np.uint32), width)
    if isinstance(given, SparseRows):
        return _in_spans(
            lambda span: _sparse_rows(columns, given, span.start, span.stop),
            given.offsets,
            executor,
        )
    units = np.zeros(len(given.values), np.float32)
    spans = split_by_size(given.offsets)
    list(
        executor.map(lambda span: _dense_rows(columns, given, span.start, span.stop, units), spans)
    )
    return given._replace(values=units)


def _in_spans(
    convert: Callable[[range], SparseRows], offsets: Longs, executor: Executor
) -> SparseRows:
    return join_sparse_rows(list(executor.map(convert, split_by_size(offsets))))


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
        _append(rows, i - start, vector_row(columns, given, i, NO_LIMIT))
    size = rows.offsets[-1]
    return SparseRows(rows.offsets, rows.indices[:size], rows.values[:size])


@kernel
def _dense_rows(
    columns: InputColumns, given: DenseRows, start: int, stop: int, units: Floats
) -> None:
    for i in range(start, stop):
        values, unit = vector_row(columns, given, i, NO_LIMIT).values, units[given.offsets[i] :]
        for at in range(min(len(values), columns.width)):
            unit[at] = values[at]


@helper
def _append(rows: SparseRows, i: int, row: Row) -> None:
    start = rows.offsets[i]
    rows.offsets[i + 1] = start + len(row.features)
    for at in range(len(row.features)):
        rows.indices[start + at], rows.values[start + at] = row.features[at], row.values[at]
