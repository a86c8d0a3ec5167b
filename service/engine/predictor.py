"""The one way to search a model, for Python, the commands and every route."""

import itertools
from collections.abc import Sequence

import numpy as np

from model_store.errors import OptionError
from model_store.inputs.features import Row, Vocabulary, count_features
from model_store.inputs.rows import Rows, Vectors, count_rows, dense_vector, one_row, sparse_vector
from model_store.inputs.strings import Strings, pack_strings, string_at
from model_store.inputs.text import normalise
from model_store.kernels.simd import whole_vectors
from model_store.model.model_file import ModelFile
from service.engine.answers import Answer, Answers, Reason
from service.engine.eligibility.filters import Filter
from service.engine.explanation import Explainer
from service.engine.options import SearchOptions
from service.engine.searcher import Query, Ranking, Searcher
from service.engine.selection import Selector
from service.engine.sources.trees.paths import score_paths
from service.engine.threads import share_out

_DENSE_FEATURES = 512  # that take about as long as a sparse classifier does for a long text


class Predictor:
    """A search changes nothing in it, so threads may share it."""

    def __init__(self, model: ModelFile) -> None:
        self.model, self._contents = model, model.contents
        self.searcher, self._labels = Searcher(model.contents), model.contents.labels
        self._has_names = model.contents.names is not None
        self._column_cost = len(model.contents.forest.roots)
        if model.contents.is_dense:
            self._column_cost *= -(-model.contents.n_features // _DENSE_FEATURES)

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
        if options.has_controls():
            return self.predict_few(row, options).answers[0]
        labels, scores, _ = self.searcher.rank_few(row, self.searcher.plan(row, options))
        return self._answer(labels.tolist()[0], scores.tolist()[0], options.min_score)

    def predict_few(
        self,
        rows: Rows,
        options: SearchOptions,
        blocklist: Filter | None = None,
        is_quick: bool = False,
    ) -> Answers:
        """Search one row or more; without controls, in one kernel call.

        With `is_quick`, filters that leave too few labels raise `NotQuickError`.
        """
        plan = self.searcher.plan(rows, options)
        if blocklist is None and not options.has_controls():
            labels, scores, words = self.searcher.rank_few(rows, plan)
            floors = itertools.repeat(options.min_score)
            return Answers(
                list(map(self._answer, labels.tolist(), scores.tolist(), floors)), *words
            )
        selector, found = Selector(self.searcher, options, blocklist, is_quick), Answers([], 0, 0)
        for i in range(count_rows(rows)):
            self._add_answer(selector, Query(rows, i, plan), options.explain, found)
        return found

    def predict_many(self, rows: Rows, options: SearchOptions, threads: int = 1) -> Ranking:
        shape = count_rows(rows), options.k
        if shape[0] and not options.has_controls():
            ranking = self.searcher.rank_many(rows, self.searcher.plan(rows, options), threads)
            if options.min_score > 0:
                dropped = ranking.scores < np.float64(options.min_score)
                ranking.indices[dropped], ranking.scores[dropped] = -1, 0
            return ranking
        ranking = Ranking(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))
        selector = Selector(self.searcher, options, None, is_quick=False)

        def select(span: slice) -> None:
            plan = self.searcher.plan(rows, options)
            for i in range(shape[0])[span]:
                labels, scores, *_ = selector.select(Query(rows, i, plan))
                ranking.indices[i, : len(labels)], ranking.scores[i, : len(labels)] = labels, scores

        share_out(select, shape[0], threads)
        return ranking

    def warm_up(self) -> None:
        """Compile or load every kernel that this model's requests can use."""
        space = self._contents.space
        is_text = isinstance(space, Vocabulary)
        rows: Rows = self.text("wärm") if is_text else self.sparse([0], [1.0])
        label = self._contents.label_counts.labels[:1].astype(np.int32)
        spelt = (*self._labels.spell(label.tolist()),)
        self.predict(rows, SearchOptions(candidates=spelt, exclude_labels=spelt, explain=is_text))
        # No text is sure to be known, so the kernels that follow a search get a row that is.
        query = Query(rows, 0, self.searcher.plan(rows, SearchOptions()))
        self.searcher.row(query)
        row = Row(np.zeros(1, np.uint32), np.ones(1, np.float32))
        if self._contents.is_dense:
            row = Row(row.features[:0], np.ones(whole_vectors(count_features(space)), np.float32))
        self.searcher.rescore(query, row, label, score_paths(self._contents, row, label), 1.0)

    def count_columns(self, options: SearchOptions) -> int:
        """At most how many classifiers a search works out on one level: a measure of its cost.

        A wide dense one counts several times, since all of it is read however short the request.
        """
        plan = self.searcher.sizes(options.k, options.beam, 0)
        return self._column_cost * plan.most_columns

    def _answer(self, numbers: list[int], scores: list[float], min_score: float) -> Answer:
        if numbers[0] < 0:
            return Answer([], [], "no_known_features", 0.0)
        top_score = scores[0]
        while numbers and (numbers[-1] < 0 or scores[-1] < min_score):
            del numbers[-1], scores[-1]
        reason: Reason | None = None if numbers else "below_min_score"
        names = self._contents.spell_names(numbers) if self._has_names else None
        return Answer(self._labels.spell(numbers), scores, reason, top_score, names)

    def _add_answer(self, selector: Selector, query: Query, explain: bool, found: Answers) -> None:
        labels, scores, reason, top_score, (n_words, n_unknown_words) = selector.select(query)
        numbers, space = labels.tolist(), self._contents.space
        names = self._contents.spell_names(numbers) if self._has_names else None
        answer = Answer(self._labels.spell(numbers), scores.tolist(), reason, top_score, names)
        if explain:
            if not isinstance(space, Vocabulary) or not isinstance(query.rows, Strings):
                raise OptionError("`explain` gives words, and the model was trained on vectors")
            explainer = Explainer(self._contents, space, string_at(query.rows, query.i))
            answer.because = explainer.because(self.searcher.row(query), labels)
            answer.unknown_words = explainer.unknown_words()
        found.answers.append(answer)
        found.n_words += n_words
        found.n_unknown_words += n_unknown_words
