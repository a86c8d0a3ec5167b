"""A trained model, as Python programs see it."""

import functools
import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, cast

import msgspec
import scipy.sparse

from model_store.errors import DataError, LabelError
from model_store.inputs.html import page_text
from model_store.inputs.rows import (
    Rows,
    as_rows,
    count_dimensions,
    is_missing,
    matrix_vectors,
    sparse_vector,
)
from model_store.model.model_file import ModelFile, model_from_bytes
from model_store.options import parse_options
from model_store.store.ledger import open_model_or_store
from parabel.options import count_threads
from parabel.predictions import Predictions, predictions_of
from service.engine.options import LISTS, SearchOptions
from service.engine.predictor import Predictor
from service.engine.searcher import Ranking

__all__ = ["Model", "Ranking", "load"]

Ranking.__module__ = __name__  # for pickles, since the private module's name may change

_FIELDS = SearchOptions.__struct_fields__
_EXCLUDED, _NEGATIVE, _CANDIDATES = map(_FIELDS.index, LISTS)


class Model:
    """Made by `parabel.train` or `parabel.load`. Threads may share it."""

    def __init__(self, file: ModelFile, holdout_metrics: dict[str, float] | None = None) -> None:
        self._file, self._holdout_metrics = file, holdout_metrics
        self._predictor = Predictor(file)

    def __repr__(self) -> str:
        return f"<parabel.Model {self.model_id}: {self._file.contents.labels.describe()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self._file.to_bytes(),)

    @property
    def model_id(self) -> str:
        """The checksum of the model's file."""
        return self._file.info.model_id

    @property
    def labels(self) -> Sequence[str]:
        """The string of each label number. It raises for -1, which pads a ranking."""
        return self._file.contents.labels

    @property
    def info(self) -> dict[str, Any]:
        """What `parabel inspect --json` prints."""
        info: dict[str, Any] = msgspec.to_builtins(self._file.info)
        return info

    @property
    def holdout_metrics(self) -> dict[str, float] | None:
        """After `train(holdout=...)`, what `evaluate` gives on the held-out rows. Not saved."""
        return self._holdout_metrics

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model's one file. It appears whole or not at all."""
        self._file.save(Path(path))

    def name_of(self, label: str) -> str | None:
        """The name that the label file gave a label, if any."""
        if not isinstance(label, str):
            raise LabelError(f"a label is a string, as in `model.labels[i]`, not {label!r}")
        labels = self._file.contents.labels
        numbers = labels.look_up([label])
        if labels.places(numbers)[0] < 0:
            raise LabelError(f"the model has no label {label!r}")
        return labels.names_of(numbers.tolist())[0]

    def predict(
        self,
        row: Any = None,
        k: int | None = None,
        *,
        html: str | None = None,
        beam: int | None = None,
        min_score: float | None = None,
        tail: float | None = None,
        exclude_labels: Collection[str] | None = None,
        negative_keywords: Collection[str] | None = None,
        candidates: Collection[str] | None = None,
        explain: bool | None = None,
    ) -> Predictions:
        """The best `k` labels (10 by default) of one row, highest score first.

        The row is a text, a tuple `(indices, values)`, a one-row matrix or a dense vector; or give
        a page as `html`. If the list is empty, its `reason` says why. The other options are those
        of `parabel predict --help`.
        """
        options = _search_options(
            k, beam, min_score, tail, exclude_labels, negative_keywords, candidates, explain
        )
        if html is not None or row is None:
            _check_one_given(row, html)
            row = page_text(cast(str, html))
        return predictions_of(self._predictor.predict(self._one_row(row), options))

    def predict_many(
        self,
        rows: Any = None,
        k: int | None = None,
        *,
        html: Iterable[str] | None = None,
        beam: int | None = None,
        min_score: float | None = None,
        tail: float | None = None,
        exclude_labels: Collection[str] | None = None,
        negative_keywords: Collection[str] | None = None,
        candidates: Collection[str] | None = None,
        threads: int | None = None,
    ) -> Ranking:
        """`predict` for a list of texts or a matrix, on all cores unless `threads` says otherwise.

        `.indices` and `.scores` are rows by `k`, padded with -1 and 0.
        """
        options = _search_options(
            k, beam, min_score, tail, exclude_labels, negative_keywords, candidates, None
        )
        _check_one_given(rows, html)
        if html is not None:
            if isinstance(html, str) or not isinstance(html, Iterable):
                raise DataError("predict_many takes a list of pages as `html`")
            rows = [None if is_missing(page) else page_text(page) for page in html]
        return self._predictor.predict_many(as_rows(rows), options, count_threads(threads))

    def _one_row(self, row: Any) -> Rows:
        if isinstance(row, str):
            return self._predictor.text(row)
        if isinstance(row, tuple) and len(row) == 2 and hasattr(row[0], "__len__"):
            return self._predictor.sparse(*row)
        if isinstance(row, list) and row and isinstance(row[0], str):
            raise DataError("predict takes one text; give a list of them to predict_many")
        if isinstance(row, list) and len(row) == 1 and isinstance(row[0], list):
            row = row[0]
        if scipy.sparse.issparse(row) and row.ndim == 1:
            row = row.reshape(1, -1)
        if count_dimensions(row) != 2:
            return self._predictor.dense(row)
        if row.shape[0] != 1:
            raise DataError(f"predict takes one row, not {row.shape[0]}; give them to predict_many")
        if getattr(row, "format", "") == "csr":  # building a matrix takes longer than a search
            start, stop = row.indptr
            return sparse_vector(row.indices[start:stop], row.data[start:stop], row.shape[1])
        return matrix_vectors(row, "the row's values")


def _from_bytes(data: bytes) -> Model:
    """Pickles name this function, so it keeps its name, its module and its argument for good."""
    return Model(model_from_bytes(data))


def _check_one_given(rows: Any, html: Any) -> None:
    if (rows is None) == (html is None):
        raise DataError("give either the row itself or `html`")


def _search_options(*given: Any) -> SearchOptions:
    """In the order of their fields. Those without a list are remembered, since they recur."""
    try:
        if given[_EXCLUDED] is given[_NEGATIVE] is given[_CANDIDATES] is None:
            return _remembered_options(*given)
    except TypeError:  # something unhashable, which parsing refuses by name
        pass
    return _parse_options(*given)


def _parse_options(*given: Any) -> SearchOptions:
    return parse_options(dict(zip(_FIELDS, given)), SearchOptions)  # noqa: B905


_remembered_options = functools.lru_cache(maxsize=256, typed=True)(_parse_options)


def load(path: str | os.PathLike[str]) -> Model:
    """Map a model file, or a store's current model, after checking all of it.

    While the model is in use, replace the file only by renaming over it, as `save` does.
    """
    return Model(open_model_or_store(Path(path)))
