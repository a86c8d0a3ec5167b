"""Rows and labels that a Python program holds."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np
import scipy.sparse

from model_store.errors import DataError
from model_store.labels import Labels
from model_store.rows import as_rows, count_rows, matrix_vectors
from trainer.dataset import Dataset, LabelLists, join_label_lists, name_labels
from trainer.readers.label_names import label_names

_CHUNK = 2**16


def read_memory(rows: Any, labels: Any) -> Dataset:
    """Texts or a matrix, with a list of labels for each row or a matrix of rows by labels."""
    dataset = Dataset(as_rows(rows), join_label_lists(list(_label_chunks(labels))))
    n_lists = len(dataset.label_lists.offsets) - 1
    if n_lists != count_rows(dataset.rows):
        raise DataError(f"there are {dataset.n_rows} rows, but labels for {n_lists}")
    if n_lists == 0:
        raise DataError("there are no rows")
    return dataset


def _label_chunks(labels: Any) -> Iterator[LabelLists]:
    if getattr(labels, "ndim", 1) == 2 and not scipy.sparse.issparse(labels):
        labels = np.asarray(labels)
    if scipy.sparse.issparse(labels) or (getattr(labels, "ndim", 1) == 2 and _is_numeric(labels)):
        yield _matrix_labels(labels)
        return
    if isinstance(labels, str | bytes | Mapping | Set) or not isinstance(labels, Iterable):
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
    yield name_labels([])
    while chunk := list(itertools.islice(rows, _CHUNK)):
        yield name_labels([_row_labels(i, given) for i, given in chunk])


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


def _row_labels(i: int, given: object) -> list[bytes]:
    try:
        return label_names(given)
    except DataError as error:
        raise DataError(f"row {i}: {error}") from None


def _matrix_labels(matrix: Any) -> LabelLists:
    vectors = matrix_vectors(matrix, "the labels")
    offsets, columns, values = vectors.rows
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
    kept = np.concatenate([[0], np.cumsum(values > 0)])
    return LabelLists(kept[offsets], columns[values > 0].astype(np.int64), Labels(vectors.width))
