"""One model on labelled rows: the service ranks, and the trainer's metrics score the rankings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Longs, Mask, rows_of
from model_store.model.label_table import inverse_propensities
from model_store.model.model_file import ModelFile
from parabel.judging.cases import Cases, numbers_for, pairs_in, spelt_for
from parabel.judging.rankings import plan_searches, split_rows
from parabel.options import MetricOptions
from service.engine.options import SearchOptions
from service.engine.predictor import Predictor
from service.engine.searcher import Ranking
from trainer.metrics import ABSENT, Scorer, find_ranks, name_by_depth


class Graded(NamedTuple):
    """The rankings of a span of rows."""

    ranking: Ranking
    is_hit: Mask  # in the shape of the ranking
    ranks: Longs  # of the rows' true labels


class Judge:
    """A *pair* is a row and one of its true labels. Row `i` has those at `offsets[i:i + 2]`."""

    def __init__(self, model: ModelFile, cases: Cases, threads: int) -> None:
        lists = spelt_for(model, cases.lists)
        self.model, self.cases, self.threads = model, cases, threads
        self.predictor = Predictor(model)
        self.rows, self.lists, self.offsets = cases.rows_for(model), lists, lists.offsets
        self.truth = numbers_for(model, lists)
        self.counts = model.labels.counts_of(self.truth)  # in training

    def grade(self, search: SearchOptions) -> Iterator[Graded]:
        for span, rows in split_rows(self.rows, search.k):
            ranking = self.predictor.predict_many(rows, search, self.threads)
            pairs, offsets = pairs_in(self.offsets, span)
            ranks = find_ranks(ranking.indices, offsets, self.truth[pairs])
            is_hit, is_found = np.zeros(ranking.indices.shape, bool), ranks != ABSENT
            is_hit[rows_of(offsets)[is_found], ranks[is_found]] = True
            yield Graded(ranking, is_hit, ranks)

    def ranks(self, search: SearchOptions) -> Longs:
        """Where each pair's label stands in its row's ranking."""
        return np.concatenate([graded.ranks for graded in self.grade(search)])

    def metrics(self, options: MetricOptions, search: SearchOptions) -> dict[str, float]:
        """Each depth is measured on what a request for that many labels gets."""
        weights = inverse_propensities(self.counts, self.model.info.n_rows, *options.propensity)
        scorer, at = Scorer(self.offsets, weights), dict[int, dict[str, float]]()
        for deepest, ks in plan_searches([self.predictor.searcher], search, options.k):
            ranks = self.ranks(deepest)
            at |= {k: scorer.percents(ranks, k) for k in ks}
        return name_by_depth(at, options.k)
