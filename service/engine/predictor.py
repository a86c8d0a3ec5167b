"""Searching a model and its catalogue, for Python, the commands and every route."""

import functools
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from model_store.catalogue.live_model import LiveModel, catalogue_of
from model_store.catalogue.values import fold_column
from model_store.errors import OptionError
from model_store.inputs.features import Row, Vocabulary
from model_store.inputs.rows import (
    Rows,
    Vectors,
    count_rows,
    dense_vector,
    one_row,
    slice_rows,
    sparse_vector,
)
from model_store.inputs.strings import Strings, pack_strings, string_at
from model_store.inputs.text import normalise
from model_store.model.model_file import ModelFile
from service.engine.answers import REASONS, Answer, Answers, Status
from service.engine.eligibility.candidates import find_unknown, suggest_labels
from service.engine.eligibility.causes import find_causes
from service.engine.eligibility.controls import Controls
from service.engine.eligibility.filters import NO_FILTER, Filter, Resolver
from service.engine.eligibility.shelves import NO_SHELVES, make_shelves
from service.engine.eligibility.targeting import Targeter
from service.engine.explanation import Explainer
from service.engine.options import OF_CATALOGUE, SearchOptions
from service.engine.pipeline import Results
from service.engine.searcher import Ranking, Searcher
from service.engine.sources.trees.gains import path_gains

_TOO_WIDE = int(Status.TOO_WIDE)


class Predictor:
    """A search changes nothing in it, so threads may share it."""

    def __init__(self, model: ModelFile) -> None:
        self.model, self._contents = model, model.contents
        self._labels, self._has_names = model.labels, model.labels.has_names
        self._resolver = Resolver(model.labels, model.contents.labels)
        self.catalogue_id: str | None = None
        self._targeter, shelves = None, NO_SHELVES
        if isinstance(model, LiveModel):
            self.catalogue_id = model.catalogue.info.catalogue_id
            shelves = make_shelves(model.catalogue.segments, model.servable)
            self._targeter = Targeter(model.catalogue, shelves)
        self.searcher = Searcher(model.contents, shelves)

    def text(self, text: str) -> Strings:
        data = normalise(text)
        return Strings(one_row(len(data)), np.frombuffer(data, np.uint8))

    def sparse(self, indices: object, values: object) -> Vectors:
        return sparse_vector(indices, values, self.searcher.width("`indices`"))

    def dense(self, vector: object) -> Vectors:
        return dense_vector(vector, self.searcher.width("`vector`"))

    def texts(self, texts: Sequence[str]) -> Strings:
        return self.text(texts[0]) if len(texts) == 1 else pack_strings(list(map(normalise, texts)))

    def predict(self, row: Rows, options: SearchOptions) -> Answer:
        """Search one row, such as `text`, `sparse` and `dense` make."""
        controls = self._controls(options, NO_FILTER)
        plan = self.searcher.plan(row, options, controls)
        results, _ = self.searcher.search_few(row, plan, controls, options.explain)
        labels, scores, summaries, finders, _ = results
        (numbers,) = labels.tolist()
        answer = self._answer(numbers, scores.tolist()[0], summaries.item())
        if options.explain:
            self._explain(row, 0, numbers, finders.tolist(), answer)
            self._explain_filters(row, 0, options, NO_FILTER, answer)
        if controls.has_candidates:
            self._note_unknown(options, controls, [answer])
        if options.fields:
            answer.fields = self.read_fields(numbers, options.fields)
        return answer

    def predict_few(
        self,
        rows: Rows,
        options: SearchOptions,
        blocklist: Filter = NO_FILTER,
        is_quick: bool = False,
    ) -> Answers:
        """Search one row or more, in one kernel call.

        With `is_quick`, a row for which the filters need a much wider search gets no answer.
        """
        controls = self._controls(options, blocklist)
        plan = self.searcher.plan(rows, options, controls, is_quick)
        results, words = self.searcher.search_few(rows, plan, controls, options.explain)
        labels, scores, summaries, finders, _ = results
        answers: list[Answer | None] = []
        for numbers, its_scores, summary in zip(
            labels.tolist(), scores.tolist(), summaries.tolist(), strict=True
        ):
            answer = None if summary[0] == _TOO_WIDE else self._answer(numbers, its_scores, summary)
            if options.explain and answer:
                its_finders = finders.reshape(labels.shape)[len(answers)].tolist()
                self._explain(rows, len(answers), numbers, its_finders, answer)
                self._explain_filters(rows, len(answers), options, blocklist, answer)
            if options.fields and answer:
                answer.fields = self.read_fields(numbers, options.fields)
            answers.append(answer)
        if controls.has_candidates:
            self._note_unknown(options, controls, answers)
        return Answers(answers, *words)

    def predict_many(self, rows: Rows, options: SearchOptions, threads: int = 1) -> Ranking:
        return Ranking(*self.search_many(rows, options, threads)[:2])

    def search_many(self, rows: Rows, options: SearchOptions, threads: int = 1) -> Results:
        """As `predict_many`, with a summary of each row. Neither makes an object for a label."""
        controls = self._controls(options, NO_FILTER)
        plan = self.searcher.plan(rows if count_rows(rows) else None, options, controls)
        return self.searcher.search_many(rows, plan, controls, threads)

    def estimate_cost(self, options: SearchOptions) -> int:
        """As `Searcher.estimate_cost`. A `where` that has been solved costs nothing."""
        is_solved = options.where and self._targeter and self._targeter.is_solved(options)
        return self.searcher.estimate_cost(options, None if is_solved else options.where)

    def check(self, options: SearchOptions) -> None:
        """Raise now what a search with these options would."""
        self._controls(options, NO_FILTER)

    def prepare(self, blocklist: Filter) -> None:
        """Do now what the first search under this blocklist would, which is slow for a long one."""
        self._resolver.controls(SearchOptions(), blocklist)

    def read_fields(self, numbers: list[int], names: Sequence[str]) -> list[dict[str, Any]]:
        """The catalogue's columns for each of some of its ads. An empty cell is None."""
        assert self._targeter is not None
        columns = []
        for name in names:
            if read := self._targeter.field_reader(name):
                columns.append(list(map(read, numbers)))
            elif fold_column(name) == "name":
                columns.append(self._labels.names_of(numbers))
            else:
                columns.append(list(self._labels.spell(numbers)))
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def warm_up(self) -> None:
        """Compile or load every kernel, and make every table, that a request can need."""
        is_text = isinstance(self._contents.space, Vocabulary)
        rows: Rows = self.text("wärm") if is_text else self.sparse([0], [1.0])
        label = self._contents.labels.numbers[:1].tolist()
        spelt = (*self._contents.labels.spell(label),)
        self.predict(rows, SearchOptions())
        self.predict(
            rows, SearchOptions(candidates=spelt, negative_keywords=spelt, explain=is_text)
        )
        if is_text:  # that text may have no known word, and then `explain` skips these kernels
            row = Row(np.zeros(1, np.uint32), np.ones(1, np.float32))
            path_gains(self._contents, row, np.array(label, np.int64))

    def _controls(self, options: SearchOptions, blocklist: Filter) -> Controls:
        is_untargeted = options.where is None and options.boost_by is None
        if is_untargeted and options.max_per is None and options.fields is None:
            return self._resolver.controls(options, blocklist)
        if self._targeter is None:
            name = next(name for name in OF_CATALOGUE if getattr(options, name) is not None)
            raise OptionError(f"`{name}` needs a catalogue, and this model has none")
        for name in options.fields or ():
            self._targeter.field_reader(name)
        return self._resolver.controls(options, blocklist, self._targeter.targeting(options))

    def _answer(
        self, numbers: list[int], scores: list[float], summary: tuple[int, int, float]
    ) -> Answer:
        """It cuts the padding off both lists."""
        status, n_labels, top_score = summary
        del numbers[n_labels:], scores[n_labels:]
        names = self._labels.names_of(numbers) if self._has_names else None
        return Answer(self._labels.spell(numbers), scores, REASONS[status], top_score, names)

    def _explain(
        self, rows: Rows, i: int, numbers: list[int], finders: list[int], answer: Answer
    ) -> None:
        self._explainer.explain(string_at(cast(Strings, rows), i), numbers, finders, answer)

    def _explain_filters(
        self, rows: Rows, i: int, options: SearchOptions, blocklist: Filter, answer: Answer
    ) -> None:
        def search(options: SearchOptions, blocklist: Filter) -> list[str]:
            (found,) = self.predict_few(slice_rows(rows, i, i + 1), options, blocklist).answers
            return found.labels if found else []

        if answer.reason == "filtered":
            answer.filtered_by = find_causes(search, options, blocklist, bool(self.catalogue_id))

    def _note_unknown(
        self, options: SearchOptions, controls: Controls, answers: Sequence[Answer | None]
    ) -> None:
        given = options.candidates or ()
        if len(controls.candidates) < len(given) and (unknown := find_unknown(self._labels, given)):
            meant = options.explain and suggest_labels(self._labels, self._contents.labels, unknown)
            for answer in filter(None, answers):
                answer.unknown_candidates, answer.did_you_mean = unknown, meant or None

    @functools.cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._contents, catalogue_of(self.model))
