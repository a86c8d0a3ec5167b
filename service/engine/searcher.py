"""The pipeline's kernel, with one model's arrays filled in. Labels are numbers here."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from model_store.errors import DataError
from model_store.inputs.features import NO_LIMIT, Vocabulary
from model_store.inputs.layouts import as_dense, as_sparse
from model_store.inputs.rows import Rows, Vectors, count_rows, slice_rows, sparse_vector
from model_store.inputs.strings import Strings, pack_strings
from model_store.inputs.text import character_kinds
from model_store.kernels.arena import Arena, this_thread
from model_store.kernels.arrays import DenseRows, Floats, VectorRows
from model_store.kernels.bundles import bind
from model_store.kernels.simd import whole_vectors
from model_store.model.contents import Contents
from model_store.model.label_table import LabelTable
from model_store.model.reranker import TEXT_INPUTS, make_reranker
from model_store.wording import counted
from service.engine.conditions import Where
from service.engine.eligibility.controls import NO_CONTROLS, Controls
from service.engine.eligibility.normaliser import NO_NORMALISER, Normaliser, make_normaliser
from service.engine.eligibility.shelves import NO_SHELVES, Shelves
from service.engine.options import SearchOptions
from service.engine.pipeline import SUMMARY, Engine, Results, search
from service.engine.plan import EVERY_LABEL, MAX_FEATURES, Plan, planner
from service.engine.sources.clicks.source import N_TEXTS
from service.engine.sources.every import open_sources
from service.engine.threads import share_out

Numbers = NDArray[np.int32]
WordCounts = tuple[int, int]  # all words, repeats included, and the unknown ones
_Search = Callable[[Strings | VectorRows, int, Plan, Controls, Results, Arena], WordCounts]

_NO_FINDERS, _NO_INPUTS = np.empty(0, np.uint8), np.empty(0, np.float32)
_CATALOGUE_SEARCHES = 8  # its deep passes, and those of its own texts
# For `estimate_cost`.
_PROPOSAL_COST = 24  # of each label that a source other than the trees proposes
_VALUE_COST = 16  # of each value in `where`
_BITMAP_WORDS = 32  # that a condition of `where` goes through for a cost of 1
_DENSE_FEATURES = 512  # that take about as long as a sparse classifier does for a long text
# So that a change of the catalogue does not read all of the model's labels again.
_normalisers: WeakKeyDictionary[LabelTable, Normaliser] = WeakKeyDictionary()


class Ranking(NamedTuple):
    """Rows by k: label numbers padded with -1, and scores padded with 0."""

    indices: Numbers
    scores: Floats

    @property
    def fields(self) -> dict[str, NDArray[Any]] | None:
        """With `fields`: rows by k of each of those columns, padded with None."""
        return getattr(self, "_columns", None)


class Searcher:
    """A search changes nothing in it, so threads may share it."""

    def __init__(self, contents: Contents, shelves: Shelves = NO_SHELVES) -> None:
        """The caller keeps alive the catalogue of its `shelves`."""
        self._has_catalogue = shelves is not NO_SHELVES
        self.contents, self._space = contents, contents.space
        self._is_dense, self._n_features = contents.is_dense, contents.n_features
        forest, sources = contents.forest, open_sources(contents)
        self._most_columns: list[int] = sources.trees.most_columns.tolist()
        self._widest_beam = len(self._most_columns) - 1
        reranker = contents.reranker or make_reranker([])
        self._engine = Engine(
            character_kinds(), contents.space, contents.labels.arrays, NO_NORMALISER, shelves,
            sources, reranker, int(np.isin(reranker.inputs, TEXT_INPUTS).any()),
            int(contents.clicks is not None), contents.n_rows, self._widest_beam,
        )  # fmt: skip
        smallest_leaf = int(np.diff(forest.node_columns)[forest.is_leaf == 1].min())
        stages = contents.reranker is not None, contents.clicks is not None
        self._plan = planner(smallest_leaf, self._widest_beam, *stages, contents.has_only_trees)
        self._n_searches = len(contents.sources) + N_TEXTS * stages[1]
        self._depth_cost = _PROPOSAL_COST * (len(contents.sources) - 1)
        self._column_cost = len(forest.roots)
        if self._is_dense:
            self._column_cost *= -(-self._n_features // _DENSE_FEATURES)

    def width(self, given: str) -> int:
        """Of the model's vectors. `given` names what a model of text refuses."""
        if isinstance(self._space, Vocabulary):
            raise DataError(f"the model was trained on text, so it takes `text`, not {given}")
        return self._space.width

    def plan(
        self,
        rows: Rows | None,
        options: SearchOptions,
        controls: Controls = NO_CONTROLS,
        is_quick: bool = False,
    ) -> Plan:
        """Also checks that these are rows for this model."""
        most_features = MAX_FEATURES
        if isinstance(rows, Vectors):
            width = self.width("vectors")
            if rows.width > width or (rows.width < width and rows.exact_width):
                features = counted(rows.width, "feature")
                raise DataError(f"the rows have {features}, but the model has {width:,}")
            most_features = NO_LIMIT if rows.dense else MAX_FEATURES
        elif rows is not None and not isinstance(self._space, Vocabulary):
            raise DataError(
                "the model was trained on vectors, so it takes `indices` with `values`, or "
                "`vector`, not `text` or `html`"
            )
        return self._plan(
            options.k, options.beam, options.min_score, options.tail, most_features,
            controls.has_filters or self._has_catalogue, controls.has_candidates,
            options.boost_by is not None or bool(options.max_per), is_quick,
        )  # fmt: skip

    def plan_all_reached(self, rows: Rows, options: SearchOptions) -> Plan:
        """For every label that this request's sources propose, or that trees alone reach."""
        plan = self.plan(rows, SearchOptions(k=options.k, beam=options.beam))
        if not self.contents.has_only_trees or plan.blends:
            n_searches = self._n_searches + _CATALOGUE_SEARCHES * self._has_catalogue
            return plan._replace(k=plan.reach.depth * n_searches, reranks=False)
        k = len(self.contents.forest.roots) * self._most_columns[plan.reach.beam]
        return plan._replace(k=k, reach=plan.reach._replace(depth=EVERY_LABEL), reranks=False)

    def estimate_cost(self, options: SearchOptions, where: object = None) -> int:
        """What a search costs at most. The unit is one classifier on each level of one tree.

        A wide dense one counts several times, since all of it is read however short the request.
        """
        beam, depth = self.plan(None, options).reach
        n_columns = self._most_columns[beam]
        if options.candidates:
            n_columns += len(options.candidates) * self._most_columns[1]
        cost = self._column_cost * n_columns + self._depth_cost * depth
        if where:
            parsed, n_words = Where(where), len(self._engine.shelves.servable)
            cost += parsed.n_tests * n_words // _BITMAP_WORDS + parsed.n_values * _VALUE_COST
        return cost

    def search_few(
        self, rows: Rows, plan: Plan, controls: Controls, explains: bool = False
    ) -> tuple[Results, WordCounts]:
        """In one kernel call. If it `explains`, the results say which sources found each label."""
        arrays = self._arrays(rows)
        results = _new_results(len(arrays.offsets) - 1, plan.k)
        if explains:
            results = results._replace(finders=np.zeros(results.labels.size, np.uint8))
        kernel = self._filtering_search if controls.has_filters else self._search
        return results, kernel(arrays, 0, plan, controls, results, this_thread.arena)

    def search_many(
        self, rows: Rows, plan: Plan, controls: Controls, threads: int, n_inputs: int = 0
    ) -> Results:
        """With the re-ranker's width as `n_inputs`, the results have its inputs too."""
        labels, scores, summaries, *_ = _new_results(count_rows(rows), plan.k)
        inputs = np.empty((len(labels), plan.k * n_inputs), np.float32)
        kernel = self._filtering_search if controls.has_filters else self._search

        def search_span(span: slice) -> None:
            parts = labels[span], scores[span], summaries[span]
            some = Results(*parts, _NO_FINDERS, inputs[span].ravel())
            kernel(*self._locate(rows, span), plan, controls, some, this_thread.arena)

        share_out(search_span, len(labels), threads)
        return Results(labels, scores, summaries, _NO_FINDERS, inputs.ravel())

    def describe_candidates(self, rows: Rows, threads: int) -> tuple[Numbers, Floats]:
        """What a re-ranker is fitted on: a plain request's candidates, by the forest's scores.

        Gives rows by labels, padded with -1, and a line of inputs for each of those places.
        """
        plan = self.plan(rows, SearchOptions())
        plan = plan._replace(k=plan.reach.depth * len(self.contents.sources), reranks=False)
        width = whole_vectors(len(self._engine.reranker.inputs))
        results = self.search_many(rows, plan, NO_CONTROLS, threads, width)
        return results.labels, results.inputs.reshape(-1, width)

    def score_unblended(self, rows: Rows, threads: int) -> Ranking:
        """What the clicks are fitted on: a plain request's candidates, with the model's scores."""
        plan = self.plan(rows, SearchOptions())
        plan = plan._replace(k=plan.reach.depth * self._n_searches, blends=False)
        return Ranking(*self.search_many(rows, plan, NO_CONTROLS, threads)[:2])

    def compile(self) -> None:
        """Make or load the kernel now."""
        _ = self._search

    @functools.cached_property
    def _search(self) -> _Search:
        return self._bind(self._engine)

    @functools.cached_property
    def _filtering_search(self) -> _Search:
        """The same kernel with a `Normaliser`, which reads every label and so is made on demand."""
        labels = self.contents.labels
        if labels not in _normalisers:
            _normalisers[labels] = make_normaliser(labels.arrays)
        return self._bind(self._engine._replace(normaliser=_normalisers[labels]))

    def _bind(self, engine: Engine) -> _Search:
        is_text = isinstance(self._space, Vocabulary)
        rows: Rows = pack_strings([b""]) if is_text else sparse_vector([], [], self._n_features)
        plan = self.plan(rows, SearchOptions())
        request = self._arrays(rows), 0, plan, NO_CONTROLS
        return bind(search, engine, *request, _new_results(0, 0), this_thread.arena)

    def _arrays(self, rows: Rows) -> Strings | VectorRows:
        """In the layout that this model's kernel takes."""
        if not isinstance(rows, Vectors):
            return rows
        return (as_dense if self._is_dense else as_sparse)(rows.rows, self._n_features)

    def _locate(self, rows: Rows, span: slice) -> tuple[Strings | VectorRows, int]:
        """Arrays that hold a span of the rows, and its start there. No other row is converted."""
        if isinstance(rows, Vectors) and isinstance(rows.rows, DenseRows) != self._is_dense:
            return self._arrays(slice_rows(rows, span.start, span.stop)), 0
        return self._arrays(rows), span.start


def _new_results(n_rows: int, k: int) -> Results:
    labels, scores = np.empty((n_rows, k), np.int32), np.empty((n_rows, k), np.float32)
    summaries = np.empty(n_rows, SUMMARY)
    # This takes half the time that the named tuple's constructor does.
    return tuple.__new__(Results, (labels, scores, summaries, _NO_FINDERS, _NO_INPUTS))
