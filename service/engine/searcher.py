"""The search kernels, with one model's arrays filled in. Labels are numbers here."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.errors import DataError
from model_store.inputs.features import NO_LIMIT, Row, Vocabulary
from model_store.inputs.layouts import as_dense, as_sparse
from model_store.inputs.rows import Rows, Vectors, count_rows, slice_rows, sparse_vector
from model_store.inputs.strings import Strings, pack_strings
from model_store.inputs.text import character_kinds
from model_store.kernels.arrays import DenseRows, Floats, Longs, VectorRows
from model_store.kernels.jit import specialise
from model_store.kernels.simd import N_LANES
from model_store.model.contents import Contents
from model_store.model.reranker import no_reranker
from service.engine.options import SearchOptions
from service.engine.pipeline import row_of_text, row_of_vector, search_texts, search_vectors
from service.engine.plan import MAX_FEATURES, Plan, planner
from service.engine.scoring.reranking import describe_labels, probabilities
from service.engine.threads import share_out

POOL = 24  # of the forest's best labels, which the re-ranker scores; or k, if that is more

Numbers = NDArray[np.int32]
WordCounts = tuple[int, int]  # all words, repeats included, and the unknown ones


class Ranking(NamedTuple):
    """Rows by k: label numbers padded with -1, and scores padded with 0."""

    indices: Numbers
    scores: Floats


class Query(NamedTuple):
    """One of several rows, and the plan for them."""

    rows: Rows
    i: int
    plan: Plan


class Searcher:
    """A search changes nothing in it, so threads may share it."""

    def __init__(self, contents: Contents) -> None:
        self.contents, self._space = contents, contents.space
        self._is_dense, self._n_features = contents.is_dense, contents.n_features
        self._reranker = contents.reranker or no_reranker()
        self.sizes = planner(contents.forest, POOL if contents.reranker else 0)

    def width(self, given: str) -> int:
        if isinstance(self._space, Vocabulary):
            raise DataError(f"the model was trained on text, so it takes `text`, not {given}")
        return self._space.width

    def plan(self, rows: Rows, options: SearchOptions) -> Plan:
        """Also checks that these are rows for this model."""
        most_features = MAX_FEATURES
        if isinstance(rows, Vectors):
            width = self.width("vectors")
            if rows.width > width or (rows.width < width and rows.exact_width):
                raise DataError(f"the rows have {rows.width} features, but the model has {width}")
            most_features = NO_LIMIT if rows.dense else MAX_FEATURES
        elif not isinstance(self._space, Vocabulary):
            raise DataError(
                "the model was trained on vectors, so it takes `indices` with `values`, or "
                "`vector`, not `text` or `html`"
            )
        return self.sizes(options.k, options.beam, most_features)

    def rank_few(self, rows: Rows, plan: Plan) -> tuple[Numbers, Floats, WordCounts]:
        """As in a `Ranking`, from one kernel call."""
        arrays = self._arrays(rows)
        shape = len(arrays.offsets) - 1, plan.k
        labels, scores = np.empty(shape, np.int32), np.empty(shape, np.float32)
        return labels, scores, self._search(arrays, 0, plan, labels, scores)

    def rank_many(self, rows: Rows, plan: Plan, threads: int) -> Ranking:
        shape, kernel = (count_rows(rows), plan.k), self._search
        labels, scores = np.empty(shape, np.int32), np.empty(shape, np.float32)

        def search(span: slice) -> None:
            kernel(*self._locate(rows, span.start, span.stop), plan, labels[span], scores[span])

        share_out(search, len(labels), threads)
        return Ranking(labels, scores)

    def rank_one(self, query: Query) -> tuple[Numbers, Floats, WordCounts]:
        """Without padding. The plan's k may be more than its beam was widened for."""
        shape = 1, query.plan.k
        labels, scores = np.empty(shape, np.int32), np.empty(shape, np.float32)
        words = self._search(*self._locate(query.rows, query.i), query.plan, labels, scores)
        n_ranked = np.count_nonzero(labels >= 0)
        return labels[0, :n_ranked], scores[0, :n_ranked], words

    def row(self, query: Query) -> Row:
        """What the classifiers see."""
        place: tuple[Any, ...] = *self._locate(query.rows, query.i), query.plan.most_features
        if isinstance(self._space, Vocabulary):
            return row_of_text(character_kinds(), self._space, *place)
        return row_of_vector(self._space, *place)

    def rescore(
        self, query: Query, row: Row, labels: Numbers, scores: Floats, best: float
    ) -> Floats:
        """From the forest's scores of some labels, and its beam's best, to the model's scores."""
        if not self.contents.reranker:
            return scores
        return probabilities(
            self._reranker.network, self._describe(query, row, labels, scores, best)
        )

    def describe_pools(self, rows: Rows, threads: int) -> tuple[Longs, Numbers, Floats]:
        """What a re-ranker is fitted on: each candidate's row, its label, and its 16 inputs."""
        plan = self.plan(rows, SearchOptions())._replace(k=POOL, pool=0)
        labels, scores = self.rank_many(rows, plan, threads)
        is_found = labels >= 0
        inputs = [np.empty(0, np.float32)]
        for i, n in enumerate(is_found.sum(axis=1).tolist()):
            if n:
                query, pool = Query(rows, i, plan), (labels[i, :n], scores[i, :n])
                inputs.append(self._describe(query, self.row(query), *pool, scores[i, 0]))
        return (
            np.nonzero(is_found)[0],
            labels[is_found],
            np.concatenate(inputs).reshape(-1, N_LANES),
        )

    def _describe(
        self, query: Query, row: Row, labels: Numbers, scores: Floats, best: float
    ) -> Floats:
        rows, i, text = query.rows, query.i, self._reranker.texts[:0]
        if isinstance(rows, Strings):
            text = rows.data[rows.offsets[i] : rows.offsets[i + 1]]
        return describe_labels(self._reranker, row, text, labels, scores, float(best))

    @functools.cached_property
    def _search(self) -> Callable[[Strings | VectorRows, int, Plan, Numbers, Floats], WordCounts]:
        """The one kernel that this model's searches use."""
        contents = self.contents
        model: tuple[Any, ...] = (self._space, contents.forest, contents.weights, self._reranker)
        search: Callable[..., WordCounts]
        rows: Rows
        if isinstance(self._space, Vocabulary):
            search, model, rows = search_texts, (character_kinds(), *model), pack_strings([b""])
        else:
            search, rows = search_vectors, sparse_vector([], [], self._space.width)
        results = np.empty((0, 0), np.int32), np.empty((0, 0), np.float32)
        examples = (*model, self._arrays(rows), 0, self.sizes(1, 1, 1), *results)
        return functools.partial(specialise(search, *examples), *model)

    def _arrays(self, rows: Rows) -> Strings | VectorRows:
        """In the layout that this model's kernels take."""
        if not isinstance(rows, Vectors):
            return rows
        return (as_dense if self._is_dense else as_sparse)(rows.rows, self._n_features)

    def _locate(self, rows: Rows, start: int, stop: int = 0) -> tuple[Strings | VectorRows, int]:
        """Arrays that hold a row, or a span of them, and its place there. No other is converted."""
        if isinstance(rows, Vectors) and isinstance(rows.rows, DenseRows) != self._is_dense:
            rows, start = slice_rows(rows, start, stop or start + 1), 0
        return self._arrays(rows), start
