"""Reading scikit-learn's `y`: a class for each row, a list of labels for each, or a 0/1 matrix."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from model_store.errors import DataError
from model_store.inputs.rows import count_dimensions, is_missing

Form = Literal["classes", "lists", "dense", "sparse"]
NAMED_FORMS = "classes", "lists"  # a matrix has only column numbers


def read_target(y: Any) -> tuple[Form, NDArray[Any], Any]:
    """The form of `y`, its classes, and a sparse 0/1 matrix of rows by classes."""
    if y is None:
        raise DataError("ParabelClassifier requires y to be passed, but the target y is None")
    if count_dimensions(y) == 2 and y.shape[1] == 1 and not scipy.sparse.issparse(y):
        column = np.asarray(y)[:, 0]
        y = column if any(map(is_list, column)) else y
    if isinstance(y, Iterable) and count_dimensions(y) == 1 and not scipy.sparse.issparse(y):
        y = y if hasattr(y, "shape") else list(y)
        if any(map(is_list, y)) and (hasattr(y, "shape") or not _is_matrix(y)):
            binarizer = MultiLabelBinarizer(sparse_output=True)
            truth = binarizer.fit_transform(list(map(_labels, y)))
            return "lists", binarizer.classes_, scipy.sparse.csr_array(truth)
    y = y if scipy.sparse.issparse(y) else np.asarray(y)
    if y.ndim == 2 and y.shape[1] > 1:
        truth = scipy.sparse.csr_array(check_array(y, accept_sparse="csr", input_name="y"))
        if not np.isin(truth.data, (0, 1)).all():
            raise DataError("a matrix y must hold only 0 and 1, with a column for each label")
        classes = np.arange(y.shape[1])
        return "sparse" if scipy.sparse.issparse(y) else "dense", classes, truth > 0
    y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
    check_classification_targets(y)
    classes, columns = np.unique(y, return_inverse=True)
    ones = np.ones(len(y)), columns, np.arange(len(y) + 1)
    return "classes", classes, scipy.sparse.csr_array(ones, (len(y), len(classes)))


def _labels(row: Any) -> list[Any]:
    """A row's labels, cleaned as `parabel.train` cleans them, except that numbers stay numbers."""
    given = (label for label in (row if is_list(row) else [row]) if not is_missing(label))
    stripped = (label.strip() if isinstance(label, str) else label for label in given)
    return [label for label in stripped if label != ""]


def is_list(row: object) -> bool:
    return isinstance(row, Iterable) and not isinstance(row, str | bytes)


def _is_matrix(y: Any) -> bool:
    """Nested lists of 0 and 1, all of one length, are a matrix."""
    are_sequences = all(isinstance(row, list | tuple | np.ndarray) for row in y)
    if not are_sequences or len(set(map(len, y))) > 1:
        return False
    numbers = np.asarray(list(y))
    return (
        numbers.dtype.kind in "biuf"
        and numbers.shape[1] > 1
        and bool(np.isin(numbers, (0, 1)).all())
    )
