"""A trained model, as Python programs see it."""

import functools
import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import scipy.sparse

from model_store.errors import DataError
from model_store.model_file import ModelFile
from model_store.options import parse_options
from model_store.rows import Rows, as_rows, matrix_vectors, sparse_vector
from model_store.store.ledger import open_model_or_store
from parabel.options import count_threads
from service.options import SearchOptions
from service.predictor import Predictor, Ranking

__all__ = ["Model", "Prediction", "Ranking", "load"]


class Prediction(NamedTuple):
    label: str
    score: float


_PREDICTION = itertools.repeat(Prediction)  # for tuple.__new__: twice as fast as the constructor


class Model:
    """Made by `parabel.train` or `parabel.load`. Threads may share it."""

    def __init__(self, file: ModelFile) -> None:
        self._file = file
        self._predictor = Predictor(file)

    def __repr__(self) -> str:
        return f"<parabel.Model {self.model_id}: {len(self.labels):,} labels>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the file's bytes, for joblib and multiprocessing."""
        return Model, (self._file,)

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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model's one file. It appears whole or not at all."""
        self._file.save(Path(path))

    def predict(
        self,
        row: Any,
        k: int | None = None,
        *,
        beam: int | None = None,
        min_score: float | None = None,
    ) -> list[Prediction]:
        """The best `k` labels (10 by default) of one row, highest score first.

        The row is a text, a tuple `(indices, values)`, a one-row matrix or a dense vector. If it
        has no feature that the model knows, the list is empty.
        """
        options = _search_options(k, beam, min_score)
        answer = self._predictor.predict(self._one_row(row), options)
        return list(map(tuple.__new__, _PREDICTION, zip(answer.labels, answer.scores)))  # noqa: B905

    def predict_many(
        self,
        rows: Any,
        k: int | None = None,
        *,
        beam: int | None = None,
        min_score: float | None = None,
        threads: int | None = None,
    ) -> Ranking:
        """`predict` for a list of texts or a matrix, on all cores unless `threads` says otherwise.

        `.indices` and `.scores` are rows by `k`, padded with -1 and 0.
        """
        options = _search_options(k, beam, min_score)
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
        if getattr(row, "ndim", 1) != 2:
            return self._predictor.dense(row)
        if row.shape[0] != 1:
            raise DataError(f"predict takes one row, not {row.shape[0]}; give them to predict_many")
        if (
            getattr(row, "format", "") == "csr"
        ):  # building a scipy matrix takes longer than a search
            start, stop = row.indptr
            return sparse_vector(row.indices[start:stop], row.data[start:stop], row.shape[1])
        return matrix_vectors(row, "the row's values")


def _search_options(*given: Any) -> SearchOptions:
    try:
        return _parse_search_options(*given)
    except TypeError:  # something unhashable, which parsing refuses by name
        return _parse_search_options.__wrapped__(*given)


@functools.lru_cache(maxsize=256, typed=True)
def _parse_search_options(k: Any, beam: Any, min_score: Any) -> SearchOptions:
    return parse_options({"k": k, "beam": beam, "min_score": min_score}, SearchOptions)


def load(path: str | os.PathLike[str]) -> Model:
    """Map a model file, or a store's current model, after checking all of it.

    While the model is in use, replace the file only by renaming over it, as `save` does.
    """
    return Model(open_model_or_store(Path(path)))
