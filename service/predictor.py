"""The one way to search a model, for Python, the commands and every route."""

from concurrent.futures import ThreadPoolExecutor
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.arrays import Floats, offsets_of
from model_store.errors import DataError
from model_store.features import NO_LIMIT, Vocabulary
from model_store.forest import BLOCK_COLUMNS
from model_store.model_file import ModelFile
from model_store.rows import Rows, Vectors, count_rows, dense_vector, sparse_vector
from model_store.simd import N_LANES
from model_store.strings import Strings
from model_store.text import character_kinds, normalise
from service.options import MAX_K, SearchOptions
from service.search.queries import Plan, search_texts, search_vectors

MAX_FEATURES = 1024

_ROWS_A_CALL = 256  # few enough to share out evenly, and for Ctrl-C to be heard

Reason = Literal["no_known_features", "below_min_score"]


class Answer(NamedTuple):
    """The best labels of one row, highest score first. If there are none, `reason` says why."""

    labels: list[str]
    scores: list[float]
    reason: Reason | None


class Ranking(NamedTuple):
    """Rows by k: label numbers padded with -1, and scores padded with 0."""

    indices: NDArray[np.int32]
    scores: Floats


class Predictor:
    """It changes nothing after it is made, so threads may share it."""

    def __init__(self, model: ModelFile) -> None:
        self.model = model
        contents = model.contents
        self._space, self._labels = contents.space, contents.labels
        self._forest, self._weights = contents.forest, contents.weights
        widths = np.diff(self._forest.node_columns)
        self._smallest_leaf = int(widths[self._forest.is_leaf == 1].min())
        # Entry n of each bounds what any n nodes take.
        widest = -np.sort(-widths)[:MAX_K]
        self._most_columns: list[int] = offsets_of(-(-widest // N_LANES) * N_LANES).tolist()
        self._most_blocks = offsets_of(-(-widest // BLOCK_COLUMNS)).tolist()

    def text(self, text: str) -> Strings:
        data = normalise(text)
        return Strings(np.array([0, len(data)], np.int64), np.frombuffer(data, np.uint8))

    def sparse(self, indices: object, values: object) -> Vectors:
        return sparse_vector(indices, values, self._width("`indices`"))

    def dense(self, vector: object) -> Vectors:
        return dense_vector(vector, self._width("`vector`"))

    def predict(self, row: Rows, options: SearchOptions) -> Answer:
        """Search one row, such as `text`, `sparse` and `dense` make."""
        labels, scores = np.empty((1, options.k), np.int32), np.empty((1, options.k), np.float32)
        self._search(row, 0, self._plan(row, options), labels, scores)
        numbers, values = labels.tolist()[0], scores.tolist()[0]
        if numbers[0] < 0:
            return Answer([], [], "no_known_features")
        while numbers and (numbers[-1] < 0 or values[-1] < options.min_score):
            del numbers[-1], values[-1]
        return Answer(self._labels.spell(numbers), values, None if numbers else "below_min_score")

    def predict_many(self, rows: Rows, options: SearchOptions, threads: int = 1) -> Ranking:
        n_rows = count_rows(rows)
        labels = np.empty((n_rows, options.k), np.int32)
        scores = np.empty((n_rows, options.k), np.float32)
        plan = self._plan(rows, options)

        def search(start: int) -> None:
            span = slice(start, start + _ROWS_A_CALL)
            self._search(rows, start, plan, labels[span], scores[span])

        starts = range(0, n_rows, _ROWS_A_CALL)
        if threads == 1:
            list(map(search, starts))
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(search, starts))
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
        return len(self._forest.roots) * self._most_columns[self._beam(options)]

    def _width(self, given: str) -> int:
        if isinstance(self._space, Vocabulary):
            raise _takes_text(given)
        return self._space.width

    def _beam(self, options: SearchOptions) -> int:
        """Wide enough to reach k labels, and no wider than the forest."""
        wanted = max(options.beam, -(-options.k // self._smallest_leaf))
        return min(wanted, len(self._most_columns) - 1)

    def _plan(self, rows: Rows, options: SearchOptions) -> Plan:
        beam = self._beam(options)
        most_features = NO_LIMIT if isinstance(rows, Vectors) and rows.dense else MAX_FEATURES
        return Plan(
            options.k, beam, most_features, self._most_blocks[beam], self._most_columns[beam]
        )

    def _search(
        self, rows: Rows, start: int, plan: Plan, labels: NDArray[np.int32], scores: Floats
    ) -> None:
        space, forest, weights = self._space, self._forest, self._weights
        if isinstance(space, Vocabulary):
            if isinstance(rows, Vectors):
                raise _takes_text("vectors")
            kinds = character_kinds()
            search_texts(space, kinds, forest, weights, rows, start, plan, labels, scores)
        elif isinstance(rows, Strings):
            raise DataError(
                "the model was trained on vectors, so it takes `indices` with `values`, or "
                "`vector`, not `text`"
            )
        elif rows.width > space.width or (rows.width < space.width and rows.exact_width):
            raise DataError(f"the rows have {rows.width} features, but the model has {space.width}")
        else:
            search_vectors(space, forest, weights, rows.rows, start, plan, labels, scores)


def _takes_text(given: str) -> DataError:
    return DataError(f"the model was trained on text, so it takes `text`, not {given}")
