"""A trained model, as Python programs see it."""

import contextlib
import io
import os
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from model_store.catalogue.catalogue import Catalogue
from model_store.catalogue.live_model import LiveModel, catalogue_of
from model_store.catalogue.segment_file import SegmentFile
from model_store.disk.files import is_store, nameless_copy
from model_store.errors import LabelError
from model_store.inputs.html import page_text
from model_store.model.model_file import ModelFile, model_from_bytes, open_model
from model_store.options import parse_options
from model_store.store.ledger import Canary
from model_store.store.opening import open_both
from model_store.store.split import Split
from model_store.wording import counted
from parabel.arguments import as_many_rows, as_one_row, check_one_given, check_time, search_options
from parabel.options import count_threads
from parabel.predictions import Predictions, predictions_of
from service.engine.options import SearchOptions
from service.engine.predictor import Predictor
from service.engine.routing import Routing
from service.engine.searcher import Ranking

__all__ = ["Model", "Ranking", "load"]

Ranking.__module__ = __name__  # for pickles, since the private module's name may change


class _DetailedRanking(Ranking):
    """A ranking with `fields`, which still unpacks as a pair. Pickles name this class."""

    _columns: dict[str, NDArray[Any]]


class Model:
    """Made by `parabel.train` or `parabel.load`. Threads may share it."""

    def __init__(self, file: ModelFile, holdout_metrics: dict[str, Any] | None = None) -> None:
        self._file, self._holdout_metrics = file, holdout_metrics
        self._predictor = Predictor(file)
        self._canary: tuple[Split, Model] | None = None

    def __repr__(self) -> str:
        described = self._file.contents.labels.describe()
        if catalogue := catalogue_of(self._file):
            ads = counted(catalogue.info.n_ads, "ad")
            described += f", with catalogue {self.catalogue_id} of {ads}"
        return f"<parabel.Model {self.model_id}: {described}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if self._canary:
            split, canary = self._canary
            return _with_canary, (Model(self._file), canary, split.info.percent, split.canary.seed)
        if catalogue := catalogue_of(self._file):
            files = [file.to_bytes() for file in catalogue.files]
            return _from_bytes_with_catalogue, (self._file.to_bytes(), files)
        return _from_bytes, (self._file.to_bytes(),)

    @property
    def model_id(self) -> str:
        """The checksum of the model's file."""
        return self._file.info.model_id

    @property
    def catalogue_id(self) -> str | None:
        """The id of the model's catalogue, or None if it has none."""
        return self._predictor.catalogue_id

    @property
    def labels(self) -> Sequence[str]:
        """The string of each label number. It raises for -1, which pads a ranking.

        A catalogue's new ads have the numbers after the model's own.
        """
        return self._file.labels

    @property
    def info(self) -> dict[str, Any]:
        """What `parabel inspect --json` prints, without a store's `versions`."""
        info: dict[str, Any] = msgspec.to_builtins(self._file.info)
        if catalogue := catalogue_of(self._file):
            info["catalogue"] = msgspec.to_builtins(catalogue.info)
        if self._canary:
            info["canary"] = msgspec.to_builtins(self._canary[0].info)
        return info

    @property
    def holdout_metrics(self) -> dict[str, Any] | None:
        """After `train(holdout=...)`, what `evaluate` gives on the held-out rows. Not saved."""
        return self._holdout_metrics

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model's one file. It appears whole or not at all, and has no catalogue."""
        self._file.save(Path(path))

    def with_catalogue(self, ads: Any, *, threads: int | None = None, **reading: Any) -> "Model":
        """A model that serves only these ads, given as a path, a data frame or a list of dicts.

        This model is unchanged. The options are `types`, `label_column`, `name_column`, `format`,
        `encoding` and `sheet`, as for `parabel catalogue`. `types` may be a dict, such as
        `{"zip": "string"}`.
        """
        from parabel.catalogues import attach_catalogue, catalogue_options

        model = Model(attach_catalogue(self._file, ads, catalogue_options(reading), threads))
        if self._canary:
            split, canary = self._canary
            model._canary = split, canary.with_catalogue(ads, threads=threads, **reading)
        return model

    def for_key(self, key: str | None) -> "Model":
        """The store's canary, if a server would give it this key, and otherwise this model."""
        parse_options({"key": key}, Routing)
        if self._canary and key is not None and self._canary[0].takes(key):
            return self._canary[1]
        return self

    def name_of(self, label: str) -> str | None:
        """The name that the catalogue, or else the label file, gave a label, if any."""
        if not isinstance(label, str):
            raise LabelError(f"a label is a string, as in `model.labels[i]`, not {label!r}")
        labels = self._file.labels
        if len(numbers := labels.only_trained(labels.look_up([label]))) == 0:
            whose = "catalogue" if self.catalogue_id else "model"
            raise LabelError(f"the {whose} has no label {label!r}")
        return labels.names_of(numbers.tolist())[0]

    def fields_of(self, label: str, fields: Collection[str] | None = None) -> dict[str, Any]:
        """An ad's columns in the catalogue: these, or else all. An empty cell is None."""
        catalogue = catalogue_of(self._file)
        names = fields if fields is not None or not catalogue else list(catalogue.info.columns)
        options = parse_options({"fields": names or ()}, SearchOptions)
        self._predictor.check(options)
        self.name_of(label)
        numbers = self._file.labels.look_up([label]).tolist()
        return next(iter(self._predictor.read_fields(numbers, options.fields or ())), {})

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
        where: Mapping[str, Any] | None = None,
        boost_by: str | None = None,
        max_per: Mapping[str, int] | None = None,
        fields: Collection[str] | None = None,
        key: str | None = None,
        timeout_ms: float | None = None,
    ) -> Predictions:
        """The best `k` labels (10 by default) of one row, the best first.

        The row is a text, a tuple `(indices, values)`, a one-row matrix or a dense vector; or give
        a page as `html`. If the list is empty, its `reason` says why. The other options are those
        of `parabel predict --help`.
        """
        options = search_options(
            k, beam, min_score, tail, exclude_labels, negative_keywords, candidates, explain,
            where, boost_by, max_per, fields,
        )  # fmt: skip
        started = 0.0 if timeout_ms is None else time.perf_counter()
        model = self if key is None else self.for_key(key)
        if html is not None or row is None:
            check_one_given(row, html)
            row = page_text(cast(str, html))
        rows = as_one_row(model._predictor, row)
        if timeout_ms is not None:
            check_time(timeout_ms, started)
        return predictions_of(model._predictor.predict(rows, options))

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
        where: Mapping[str, Any] | None = None,
        boost_by: str | None = None,
        max_per: Mapping[str, int] | None = None,
        fields: Collection[str] | None = None,
        threads: int | None = None,
        key: str | None = None,
        timeout_ms: float | None = None,
    ) -> Ranking:
        """`predict` for a list of texts or a matrix, on all cores unless `threads` says otherwise.

        `.indices` and `.scores` are rows by `k`, padded with -1 and 0. With `fields`, `.fields` has
        an array of that shape for each, padded with None. The indices are into this model's
        `labels`, even if the `key` meets the canary.
        """
        options = search_options(
            k, beam, min_score, tail, exclude_labels, negative_keywords, candidates, None,
            where, boost_by, max_per, fields,
        )  # fmt: skip
        started, model = time.perf_counter(), self.for_key(key)
        rows = as_many_rows(rows, html)
        check_time(timeout_ms, started)
        ranking = model._predictor.predict_many(rows, options, count_threads(threads))
        if model is not self:
            self._renumber(ranking.indices, model)
        return self._with_fields(ranking, options.fields) if options.fields else ranking

    def _renumber(self, indices: NDArray[Any], canary: "Model") -> None:
        """In place, from the canary's label numbers to this model's."""
        numbers, places = np.unique(indices[indices >= 0], return_inverse=True)
        own = self._file.labels.find(canary._file.labels, numbers)
        if (own < 0).any():
            raise LabelError(
                "the canary found a label that this model has no number for; call predict_many "
                "on `model.for_key(key)`, and use the `labels` of that"
            )
        indices[indices >= 0] = own[places]

    def _with_fields(self, ranking: Ranking, names: Sequence[str]) -> Ranking:
        numbers, places = np.unique(np.append(-1, ranking.indices), return_inverse=True)
        rows = [{}, *self._predictor.read_fields(numbers[1:].tolist(), names)]
        detailed, places = _DetailedRanking(*ranking), places[1:].reshape(ranking.indices.shape)
        vars(detailed)["_columns"] = {
            name: np.fromiter((row.get(name) for row in rows), object)[places] for name in names
        }
        return detailed


# Pickles name the next three functions, so they keep their names, module and arguments for good.
def _from_bytes(data: bytes) -> Model:
    return Model(model_from_bytes(data))


def _from_bytes_with_catalogue(data: bytes, files: list[bytes]) -> Model:
    with contextlib.ExitStack() as stack:
        copies = (stack.enter_context(nameless_copy(io.BytesIO(file))) for file in files)
        return Model(LiveModel(model_from_bytes(data), Catalogue(*map(SegmentFile, copies))))


def _with_canary(model: Model, canary: Model, percent: float, seed: str) -> Model:
    model._canary = Split(Canary(canary.model_id, percent, seed)), canary
    return model


def load(path: str | os.PathLike[str]) -> Model:
    """Map a model file, or a store's current model and its catalogue, after checking all of it.

    A store's canary is mapped too, for the calls that give a `key`.
    While the model is in use, replace the file only by renaming over it, as `save` does.
    """
    if not is_store(Path(path)):
        return Model(open_model(Path(path)))
    current, trial = open_both(Path(path))
    if trial is None:
        return Model(current)
    canary, its_file = trial
    return _with_canary(Model(current), Model(its_file), canary.percent, canary.seed)
