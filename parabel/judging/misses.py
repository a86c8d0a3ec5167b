"""Why each true label that a search did not give was missed."""

import enum
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Longs, rows_of
from parabel.judging.cases import pairs_in
from parabel.judging.judge import Judge
from parabel.judging.latency import spread_over
from parabel.judging.rankings import split_rows
from service.engine.answers import Answer
from service.engine.eligibility.controls import NO_CONTROLS
from service.engine.options import SearchOptions
from trainer.metrics import ABSENT, find_ranks
from trainer.prepare.examples import take_rows

_EXAMPLES_OF_EACH = 4


class Fate(enum.IntEnum):
    """What became of a true label. The first that applies counts."""

    HIT = 0
    UNSEEN = 1  # the model has no such label
    NO_FEATURES = 2  # the row has no feature that the model knows
    LOST_BY_BEAM = 3  # no source proposed it or, with trees alone, no beam reached its leaf
    RANKED_LOW = 4


class Miss(NamedTuple):
    fate: Fate
    row: int  # among the judge's
    label: str
    name: str | None
    n_training_rows: int  # of the label
    answer: Answer
    is_true: list[bool]  # for each label of the answer


def find_fates(judge: Judge, search: SearchOptions) -> Longs:
    labels, searcher = judge.model.labels, judge.predictor.searcher
    everything = searcher.plan_all_reached(judge.rows, search)
    is_blank, is_reached = np.empty((2, len(judge.truth)), bool)
    for span, rows in split_rows(judge.rows, everything.k):
        reached = searcher.search_many(rows, everything, NO_CONTROLS, judge.threads).labels
        pairs, offsets = pairs_in(judge.offsets, span)
        is_reached[pairs] = find_ranks(reached, offsets, judge.truth[pairs]) != ABSENT
        is_blank[pairs] = reached[rows_of(offsets), 0] < 0
    is_unseen = labels.places(judge.truth) < 0
    tests = [judge.ranks(search) != ABSENT, is_unseen, is_blank, ~is_reached, is_reached]
    return np.select(tests, list(Fate)).astype(np.int64)


def pick_misses(judge: Judge, search: SearchOptions, fates: Longs) -> list[Miss]:
    """A few of each kind, at even steps through the data."""
    labels, rows, misses = judge.model.labels, rows_of(judge.offsets), []
    for fate in list(Fate)[1:]:
        pairs = np.flatnonzero(fates == fate)
        for pair in pairs[spread_over(len(pairs), _EXAMPLES_OF_EACH)].tolist():
            row, name = int(rows[pair]), None
            if fate != Fate.UNSEEN:
                (name,) = labels.names_of([int(judge.truth[pair])])
            true = judge.lists.numbers[judge.offsets[row] : judge.offsets[row + 1]]
            spelt = set(judge.lists.labels.spell(true.tolist()))
            answer = judge.predictor.predict(take_rows(judge.rows, np.array([row])), search)
            label, count = judge.lists.labels[judge.lists.numbers[pair]], int(judge.counts[pair])
            is_true = [given in spelt for given in answer.labels]
            misses.append(Miss(fate, row, label, name, count, answer, is_true))
    return misses
