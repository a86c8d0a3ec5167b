"""The one way to search a model, for Python, the commands and every route."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.arrays import Floats, SparseRows
from model_store.errors import DataError
from model_store.features import NO_LIMIT, Vocabulary
from model_store.jit import specialise
from model_store.model_file import ModelFile
from model_store.rows import Rows, Vectors, count_rows, dense_vector, one_row, sparse_vector
from model_store.strings import Strings, pack_strings
from model_store.text import character_kinds, normalise
from service.answers import Answer, Answers, Reason
from service.options import SearchOptions
from service.search.plan import Plan, planner
from service.search.queries import search_texts, search_vectors
from service.threads import share_out

MAX_FEATURES = 1024


class Ranking(NamedTuple):
    """Rows by k: label numbers padded with -1, and scores padded with 0."""

    indices: NDArray[np.int32]
    scores: Floats


class Predictor:
    """A search changes nothing in it, so threads may share it."""

    def __init__(self, model: ModelFile) -> None:
        self.model = model
        contents = model.contents
        self._space, self._labels = contents.space, contents.labels
        self._forest, self._weights = contents.forest, contents.weights
        self._sizes = planner(self._forest)

    def text(self, text: str) -> Strings:
        data = normalise(text)
        return Strings(one_row(len(data)), np.frombuffer(data, np.uint8))

    def sparse(self, indices: object, values: object) -> Vectors:
        return sparse_vector(indices, values, self._width("`indices`"))

    def dense(self, vector: object) -> Vectors:
        return dense_vector(vector, self._width("`vector`"))

    def texts(self, texts: Sequence[str]) -> Strings:
        return self.text(texts[0]) if len(texts) == 1 else pack_strings(list(map(normalise, texts)))

    def predict(self, row: Rows, options: SearchOptions) -> Answer:
        """Search one row, such as `text`, `sparse` and `dense` make."""
        labels, scores, _ = self._rank(row, options)
        return self._answer(labels[0], scores[0], options.min_score)

    def predict_few(self, rows: Rows, options: SearchOptions) -> Answers:
        """Search one row or more, in one kernel call."""
        labels, scores, words = self._rank(rows, options)
        floors = itertools.repeat(options.min_score)
        return Answers(list(map(self._answer, labels, scores, floors)), *words)

    def predict_many(self, rows: Rows, options: SearchOptions, threads: int = 1) -> Ranking:
        n_rows = count_rows(rows)
        labels = np.empty((n_rows, options.k), np.int32)
        scores = np.empty((n_rows, options.k), np.float32)
        if n_rows == 0:
            return Ranking(labels, scores)
        plan, kernel = self._plan(rows, options), self._search

        def search(span: slice) -> None:
            kernel(_arrays(rows), span.start, plan, labels[span], scores[span])

        share_out(search, n_rows, threads)
        if options.min_score > 0:
            dropped = scores < np.float64(options.min_score)
            labels[dropped], scores[dropped] = -1, 0
        return Ranking(labels, scores)

    def warm_up(self) -> None:
        """Compile or load the one kernel that this model's requests use."""
        row = self.text("warm") if isinstance(self._space, Vocabulary) else self.sparse([0], [1.0])
        self.predict(row, SearchOptions())

    def count_columns(self, options: SearchOptions) -> int:
        """At most how many classifiers a search works out on one level: a measure of its cost."""
        return len(self._forest.roots) * self._sizes(options.k, options.beam, 0).most_columns

    def _rank(
        self, rows: Rows, options: SearchOptions
    ) -> tuple[list[list[int]], list[list[float]], tuple[int, int]]:
        arrays, plan = _arrays(rows), self._plan(rows, options)
        shape = len(arrays.offsets) - 1, options.k
        labels, scores = np.empty(shape, np.int32), np.empty(shape, np.float32)
        words = self._search(arrays, 0, plan, labels, scores)
        return labels.tolist(), scores.tolist(), words

    def _answer(self, numbers: list[int], scores: list[float], min_score: float) -> Answer:
        if numbers[0] < 0:
            return Answer([], [], "no_known_features", 0.0)
        top_score = scores[0]
        while numbers and (numbers[-1] < 0 or scores[-1] < min_score):
            del numbers[-1], scores[-1]
        reason: Reason | None = None if numbers else "below_min_score"
        return Answer(self._labels.spell(numbers), scores, reason, top_score)

    def _width(self, given: str) -> int:
        if isinstance(self._space, Vocabulary):
            raise DataError(f"the model was trained on text, so it takes `text`, not {given}")
        return self._space.width

    def _plan(self, rows: Rows, options: SearchOptions) -> Plan:
        """Also checks that these are rows for this model."""
        most_features = MAX_FEATURES
        if isinstance(rows, Vectors):
            width = self._width("vectors")
            if rows.width > width or (rows.width < width and rows.exact_width):
                raise DataError(f"the rows have {rows.width} features, but the model has {width}")
            most_features = NO_LIMIT if rows.dense else MAX_FEATURES
        elif not isinstance(self._space, Vocabulary):
            raise DataError(
                "the model was trained on vectors, so it takes `indices` with `values`, or "
                "`vector`, not `text`"
            )
        return self._sizes(options.k, options.beam, most_features)

    @functools.cached_property
    def _search(
        self,
    ) -> Callable[[Strings | SparseRows, int, Plan, NDArray[np.int32], Floats], tuple[int, int]]:
        """The one kernel that this model's requests use, with the model's arrays filled in."""
        model: tuple[Any, ...] = (self._space, self._forest, self._weights)
        search: Callable[..., tuple[int, int]]
        if isinstance(self._space, Vocabulary):
            search, model, rows = search_texts, (character_kinds(), *model), _arrays(self.text(""))
        else:
            search, rows = search_vectors, _arrays(self.sparse([], []))
        results = np.empty((0, 0), np.int32), np.empty((0, 0), np.float32)
        examples = (*model, rows, 0, Plan(0, 0, 0, 0, 0), *results)
        return functools.partial(specialise(search, *examples), *model)


def _arrays(rows: Rows) -> Strings | SparseRows:
    return rows.rows if isinstance(rows, Vectors) else rows
