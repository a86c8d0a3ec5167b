"""Turning the arguments of `Model.predict` and `Model.predict_many` into rows and options."""

import functools
from collections.abc import Iterable
from typing import Any

import scipy.sparse

from model_store.errors import DataError
from model_store.inputs.html import page_text
from model_store.inputs.rows import (
    Rows,
    as_rows,
    count_dimensions,
    is_missing,
    matrix_vectors,
    sparse_vector,
)
from model_store.options import parse_options
from service.engine.options import LISTS, SearchOptions
from service.engine.predictor import Predictor
from service.engine.routing import Routing

_FIELDS = SearchOptions.__struct_fields__
_EXCLUDED, _NEGATIVE, _CANDIDATES = map(_FIELDS.index, LISTS)
_WHERE = _FIELDS.index("where")


def as_one_row(predictor: Predictor, row: Any) -> Rows:
    """From a text, a tuple `(indices, values)`, a one-row matrix or a dense vector."""
    if isinstance(row, str):
        return predictor.text(row)
    if isinstance(row, tuple) and len(row) == 2 and hasattr(row[0], "__len__"):
        return predictor.sparse(*row)
    if isinstance(row, list) and row and isinstance(row[0], str):
        raise DataError("predict takes one text; give a list of them to predict_many")
    if isinstance(row, list) and len(row) == 1 and isinstance(row[0], list):
        row = row[0]
    if scipy.sparse.issparse(row) and row.ndim == 1:
        row = row.reshape(1, -1)
    if count_dimensions(row) != 2:
        return predictor.dense(row)
    if row.shape[0] != 1:
        raise DataError(f"predict takes one row, not {row.shape[0]}; give them to predict_many")
    if getattr(row, "format", "") == "csr":  # building a matrix takes longer than a search
        start, stop = row.indptr
        return sparse_vector(row.indices[start:stop], row.data[start:stop], row.shape[1])
    return matrix_vectors(row, "the row's values")


def as_many_rows(rows: Any, html: Any) -> Rows:
    check_one_given(rows, html)
    if html is not None:
        if isinstance(html, str) or not isinstance(html, Iterable):
            raise DataError("predict_many takes a list of pages as `html`")
        rows = [None if is_missing(page) else page_text(page) for page in html]
    return as_rows(rows)


def check_one_given(rows: Any, html: Any) -> None:
    if (rows is None) == (html is None):
        raise DataError("give either the row itself or `html`")


def check_time(timeout_ms: float | None, started: float) -> None:
    parse_options({"timeout_ms": timeout_ms}, Routing).check_time(started)


def search_options(*given: Any) -> SearchOptions:
    """The values come in the order of the struct's fields.

    The same few options recur from call to call, so those without a filter are parsed only once.
    """
    try:
        if given[_EXCLUDED] is given[_NEGATIVE] is given[_CANDIDATES] is given[_WHERE] is None:
            return _remembered_options(*given)
    except TypeError:  # a list or a dict, such as `fields` or `max_per`, cannot be a cache's key
        pass
    return _parse_options(*given)


def _parse_options(*given: Any) -> SearchOptions:
    return parse_options(dict(zip(_FIELDS, given)), SearchOptions)  # noqa: B905


_remembered_options = functools.lru_cache(maxsize=256, typed=True)(_parse_options)
