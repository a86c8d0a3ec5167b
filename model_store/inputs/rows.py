"""Rows from Python, checked and converted to the one form that kernels take."""

import functools
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any

import msgspec
import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from model_store.errors import DataError
from model_store.inputs.layouts import from_matrix, is_dense
from model_store.inputs.strings import Strings, pack_strings
from model_store.inputs.text import normalise
from model_store.kernels.arrays import (
    MAX_WIDTH,
    DenseRows,
    Floats,
    Indices,
    Longs,
    Reals,
    SparseRows,
    VectorRows,
)
from model_store.kernels.jit import kernel, specialise

LARGEST_VALUE = float(np.finfo(np.float32).max)


class Vectors(msgspec.Struct, frozen=True):
    """Rows of finite numbers. Indices are under `width`, in any order and maybe repeated."""

    rows: VectorRows
    width: int
    dense: bool = False  # given as dense vectors, which are searched whole, whatever the layout
    exact_width: bool = True  # else `width` is only the least that holds the indices


Rows = Strings | Vectors  # the strings are normalised text


def count_rows(rows: Rows) -> int:
    return len(rows.offsets if isinstance(rows, Strings) else rows.rows.offsets) - 1


def slice_rows(rows: Rows, start: int, stop: int) -> Rows:
    """A view, for search, which follows the offsets. They need not start at 0."""
    if isinstance(rows, Strings):
        return rows._replace(offsets=rows.offsets[start : stop + 1])
    some = rows.rows._replace(offsets=rows.rows.offsets[start : stop + 1])
    return msgspec.structs.replace(rows, rows=some)


def as_rows(rows: Any) -> Rows:
    """Several rows: texts, a scipy matrix, a two-dimensional array or a data frame."""
    if scipy.sparse.issparse(rows):
        return matrix_vectors(rows, "the rows")
    if isinstance(rows, str | bytes | Mapping | Set) or not isinstance(rows, Iterable):
        raise DataError(f"the rows must be a list of texts or a matrix, not {type(rows).__name__}")
    if count_dimensions(rows) == 1:
        rows = rows.tolist() if hasattr(rows, "tolist") else list(rows)
    texts = as_texts(rows)
    if texts is None:
        return matrix_vectors(rows, "the rows")
    return pack_strings([_text(row, i) for i, row in enumerate(texts)])


def as_texts(rows: Any) -> list[Any] | None:
    """The items of a list or of a lone column, if they are texts, of which some may be missing."""
    if count_dimensions(rows) == 2 and rows.shape[1] == 1 and not scipy.sparse.issparse(rows):
        column = np.asarray(rows)[:, 0]
        rows = column if column.dtype.kind in "OUT" else rows
    if count_dimensions(rows) != 1 or not isinstance(rows, Iterable):
        return None
    items = list(rows)
    is_text = any(isinstance(item, str) for item in items) or all(map(is_missing, items))
    return items if is_text else None


def count_dimensions(given: Any) -> int:
    """A list has one. A polars frame has a shape, but no `ndim`."""
    return len(getattr(given, "shape", (0,)))


def is_missing(cell: object) -> bool:
    """Whether it is how a data frame marks an empty cell: None, NaN or pandas' NA."""
    is_nan = isinstance(cell, float | np.floating) and cell != cell
    return bool(is_nan) or cell is None or type(cell).__name__ == "NAType"


def matrix_vectors(matrix: Any, name: str) -> Vectors:
    """A sparse matrix of any format and dtype, or anything that numpy reads as a matrix."""
    dense = not scipy.sparse.issparse(matrix)
    if dense:
        matrix = _numbers(matrix, name)
    if matrix.ndim != 2:
        raise DataError(f"{name} must have two dimensions, not {matrix.ndim}")
    if matrix.shape[1] > MAX_WIDTH:
        raise DataError(f"{name} have {matrix.shape[1]:,} columns; the limit is {MAX_WIDTH:,}")
    shape = matrix.shape
    if dense:
        matrix = finite_floats(matrix, name)
        if is_dense(matrix, *shape):
            return Vectors(from_matrix(matrix), shape[1], dense)
    elif matrix.format == "coo":  # repeats are summed on conversion, which must not wrap around
        matrix = finite_floats(matrix.data, name), matrix.coords
    try:
        # scipy's own check passes over a matrix with no entries, and its conversions then crash.
        if hasattr(matrix, "indptr") and (matrix.indptr[1:] < matrix.indptr[:-1]).any():
            raise ValueError("`indptr` must not decrease")
        if getattr(matrix, "format", "") in ("csc", "bsr"):  # scipy converts them without a check
            matrix = matrix.copy()
            matrix.check_format(full_check=True)
        matrix = scipy.sparse.csr_array(matrix, shape)
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise DataError(f"{name} are not a valid sparse matrix: {error}") from None
    offsets, indices = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)
    rows = SparseRows(offsets, indices, finite_floats(matrix.data, name))
    return Vectors(rows, matrix.shape[1], dense)


def sparse_vector(indices: Any, values: Any, width: int) -> Vectors:
    """One row, from its indices and values."""
    indices, values = _numbers(indices, "`indices`"), _numbers(values, "`values`")
    if indices.ndim != 1 or indices.shape != values.shape:
        raise DataError("`indices` and `values` must be flat lists of the same length")
    size = len(indices)
    if size and indices.dtype.kind not in "iu":
        raise DataError("`indices` must be whole numbers")
    narrow = np.empty(size, np.uint32), np.empty(size, np.float32)
    wrong = _narrower()(indices.astype(np.int64), values.astype(np.float64), width, *narrow)
    if wrong < size:
        finite_floats(values, "`values`")
        raise DataError(
            f"`indices` holds {indices[wrong]}, but the model has features 0 to {width - 1}"
        )
    return Vectors(SparseRows(one_row(size), *narrow), width)


@kernel
def _narrow(
    indices: Longs, values: Reals, width: int, to_indices: Indices, to_values: Floats
) -> int:
    """Copy up to the first entry that is out of range, and give its place.

    numpy's calls for these checks would take a fifth as long as the row's search.
    """
    for at in range(len(indices)):
        if not (0 <= indices[at] < width and abs(values[at]) <= LARGEST_VALUE):
            return at
        to_indices[at], to_values[at] = indices[at], values[at]
    return len(indices)


@functools.cache
def _narrower() -> Callable[..., int]:
    wide, narrow = map(np.empty, (0, 0), ("i8", "f8")), map(np.empty, (0, 0), ("u4", "f4"))
    return specialise(_narrow, *wide, 0, *narrow)


def dense_vector(vector: Any, width: int) -> Vectors:
    """One row, from a number for every feature."""
    values = finite_floats(vector, "`vector`")
    if values.shape != (width,):
        size = " x ".join(map(str, values.shape)) or "1"
        raise DataError(f"`vector` has {size} numbers, but the model takes exactly {width}")
    return Vectors(DenseRows(one_row(width), values), width, dense=True)


def finite_floats(numbers: Any, name: str) -> Floats:
    """A new float32 array."""
    array = _numbers(numbers, name)
    lowest, highest = float(array.min(initial=0)), float(array.max(initial=0))
    if not -LARGEST_VALUE <= lowest <= highest <= LARGEST_VALUE:
        raise DataError(f"{name} must be finite: no NaN, no infinity and nothing past 3.4e38")
    return array.astype(np.float32, order="C")


@functools.lru_cache(maxsize=1024)
def one_row(size: int) -> Longs:
    """The offsets of a single row. They are shared, so nothing may write to them."""
    return np.array([0, size], np.int64)


def _numbers(numbers: Any, name: str) -> NDArray[Any]:
    try:
        array = np.asarray(numbers)
        if array.dtype.kind in "biuf":
            return array
        if array.dtype.kind == "O":  # such as a data frame of mixed number types
            array = np.array(array.tolist())
    except ValueError:
        raise DataError(f"{name} must be numbers, in rows of one length") from None
    if array.dtype.kind == "U" and array.ndim == 2:
        raise DataError(f"{name} are a table of strings; pass one flat list of texts")
    if array.dtype.kind not in "biuf":
        raise DataError(f"{name} must be real numbers, not {array.dtype}")
    return array


def _text(row: object, i: int) -> bytes:
    if isinstance(row, str):
        return normalise(row)
    if not is_missing(row):
        raise DataError(f"row {i} must be text, not {type(row).__name__}")
    return b""
