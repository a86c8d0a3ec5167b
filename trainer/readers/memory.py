"""Rows and labels that a Python program holds."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np
import scipy.sparse

from model_store.errors import DataError
from model_store.inputs.layouts import as_sparse
from model_store.inputs.rows import as_rows, count_dimensions, count_rows, matrix_vectors
from model_store.kernels.arrays import offsets_of, rows_of
from model_store.model.labels import Labels
from model_store.wording import counted
from trainer.readers.dataset import Dataset, LabelLists, RowLabels, join_label_lists, list_labels
from trainer.readers.row_labels import row_labels
from trainer.runtime.sparse import as_scipy

_CHUNK = 2**16


def read_memory(rows: Any, labels: Any, weights: Any = None) -> Dataset:
    """Texts or a matrix, with a list of labels for each row or a matrix of rows by labels.

    `weights` have the same form as the labels.
    """
    dataset = Dataset(as_rows(rows), read_label_lists(labels, weights))
    n_lists = len(dataset.label_lists.offsets) - 1
    if n_lists != count_rows(dataset.rows):
        raise DataError(
            f"the data has {counted(dataset.n_rows, 'row')}, but labels for {n_lists:,}"
        )
    if n_lists == 0:
        raise DataError("there are no rows")
    return dataset


def read_label_lists(labels: Any, weights: Any = None) -> LabelLists:
    return join_label_lists(list(_label_chunks(labels, weights)))


def _label_chunks(labels: Any, weights: Any) -> Iterator[LabelLists]:
    is_table = count_dimensions(labels) == 2 and not scipy.sparse.issparse(labels)
    if is_table:
        labels = np.asarray(labels)
        if labels.shape[1] == 1 and isinstance(next(labels.flat, None), list | np.ndarray):
            labels, is_table = labels[:, 0], False  # a frame of one column of lists
    if scipy.sparse.issparse(labels) or (is_table and _is_numeric(labels)):
        lists = _matrix_labels(labels)
        yield lists if weights is None else _weighted(lists, weights)
        return
    if not _is_sequence(labels):
        kind = type(labels).__name__
        raise DataError(f"the labels must be a list for each row, or a matrix, not {kind}")
    numbered = enumerate(labels)
    passed: list[tuple[int, Any]] = []
    for i, given in numbered:
        passed.append((i, given))
        if not (_is_flags(given) and len(given) == len(passed[0][1])):
            break
    else:
        if passed:
            raise DataError(
                "the label lists look like rows of a 0/1 matrix; if they are, pass a numpy array, "
                "and if they are not, pass the labels as strings"
            )
    rows = itertools.chain(passed, numbered)
    if weights is not None and (not _is_sequence(weights) or scipy.sparse.issparse(weights)):
        raise DataError("the labels are lists, so the weights must be a list for each row")
    if count_dimensions(weights) == 2:  # a data frame would give its columns
        weights = np.asarray(weights)
    row_weights = itertools.repeat(None) if weights is None else iter(weights)
    yield list_labels([])
    while chunk := list(itertools.islice(rows, _CHUNK)):
        yield list_labels([_row_labels(i, given, row_weights) for i, given in chunk])
    if weights is not None and list(itertools.islice(row_weights, 1)):
        raise DataError("there are weights for more rows than there are labels for")


def _is_sequence(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping | Set)


def _is_flags(row: Any) -> bool:
    """[0, 1] could be two labels, or the second of two. It is ambiguous if every row is so."""
    if not isinstance(row, list | tuple | np.ndarray):
        return False
    try:
        flags = np.asarray(row)
    except ValueError:  # it holds lists of different lengths
        return False
    is_numbers = flags.ndim == 1 and len(flags) > 1 and flags.dtype.kind in "biuf"
    return is_numbers and bool(((flags == 0) | (flags == 1)).all())


def _is_numeric(array: Any) -> bool:
    return array.dtype.kind in "biuf" or not any(isinstance(item, str) for item in array.flat)


def _row_labels(i: int, given: object, weights: Iterator[object]) -> RowLabels:
    try:
        return row_labels(given, next(weights))
    except StopIteration:
        raise DataError(f"row {i}: the weights end before it; give some for every row") from None
    except DataError as error:
        raise DataError(f"row {i}: {error}") from None


def _matrix_labels(matrix: Any) -> LabelLists:
    vectors = matrix_vectors(matrix, "the labels")
    offsets, columns, values = as_sparse(vectors.rows, vectors.width)
    if values.min(initial=0) < 0:
        raise DataError("the label matrix has a negative entry; use 0 where a row lacks a label")
    if vectors.dense and values.max(initial=0) > 1:
        raise DataError(
            "a dense label matrix must hold 0 to 1, with a column for each label; "
            "for counts pass `labels > 0`, and for label numbers `labels.tolist()`"
        )
    if vectors.dense and vectors.width == 1 and len(values) < len(offsets) - 1:
        raise DataError(
            "one column of 0 and 1 is ambiguous; for two classes, pass `labels.ravel()`"
        )
    kept = offsets_of(values > 0)
    return LabelLists(kept[offsets], columns[values > 0].astype(np.int64), Labels(vectors.width))


def _weighted(lists: LabelLists, matrix: Any) -> LabelLists:
    vectors = matrix_vectors(matrix, "the weights")
    shape = len(lists.offsets) - 1, len(lists.labels)
    if (count_rows(vectors), vectors.width) != shape:
        raise DataError(f"the weights must be {shape[0]} by {shape[1]}, as the labels are")
    if vectors.rows.values.min(initial=0) < 0:
        raise DataError("the weights have a negative entry")
    lists = join_label_lists([lists])
    rows = rows_of(lists.offsets)
    if len(rows) == 0:
        return lists
    weights = as_scipy(vectors.rows, shape[1]).astype(np.float64)[rows, lists.numbers].A1
    return lists._replace(weights=weights)
