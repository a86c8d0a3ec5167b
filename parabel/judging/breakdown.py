"""The labels that a search gives, by their score and by how often training saw them."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Longs
from parabel.judging.judge import Judge
from parabel.judging.thresholds import percent
from service.engine.options import SearchOptions

_N_BINS = 10
_BANDS = 0, 1, 2, 5, 10, 30, 100, 1000  # the fewest training rows of each


class ScoreBin(NamedTuple):
    least: float
    most: float
    n_given: int
    mean_score: float
    share_true: float


class Band(NamedTuple):
    """Labels with a similar number of training rows. Recall and precision are in percent."""

    name: str
    n_pairs: int
    recall: float
    n_given: int
    precision: float


def calibration(judge: Judge, search: SearchOptions, only_new: bool = False) -> list[ScoreBin]:
    """The bins of equal width that are not empty. `only_new` takes only labels without rows."""
    totals, counts_of = np.zeros((3, _N_BINS)), judge.model.labels.counts_of
    for (labels, scores), is_hit, _ in judge.grade(search):
        is_taken = (labels >= 0) & (counts_of(labels) == 0 if only_new else True)
        given, is_true = scores[is_taken].astype(np.float64), is_hit[is_taken]
        bins = np.minimum(given * _N_BINS, _N_BINS - 1).astype(np.int64)
        totals += [np.bincount(bins, values, _N_BINS) for values in (None, given, is_true)]
    return [
        ScoreBin(i / _N_BINS, (i + 1) / _N_BINS, int(n), score / n, n_true / n)
        for i, (n, score, n_true) in enumerate(totals.T.tolist())
        if n
    ]


def calibration_error(bins: list[ScoreBin]) -> float:
    """The mean gap between a bin's score and its share of true labels, over the labels given."""
    gaps = sum(one.n_given * abs(one.mean_score - one.share_true) for one in bins)
    return gaps / sum(one.n_given for one in bins) if bins else math.nan


def new_labels(judge: Judge, search: SearchOptions) -> dict[str, float]:
    """Figures for the model's labels that no training row had. Empty if no row here has one."""
    table = judge.model.labels
    n_pairs = int(np.count_nonzero((judge.counts == 0) & (table.places(judge.truth) >= 0)))
    if n_pairs == 0:
        return {}
    bins = calibration(judge, search, only_new=True)
    n_hits = round(sum(one.n_given * one.share_true for one in bins))
    return {
        "no_rows_share": percent(n_pairs, len(judge.truth)),
        "no_rows_recall": percent(n_hits, n_pairs),
        "no_rows_precision": percent(n_hits, sum(one.n_given for one in bins)),
        "no_rows_calibration_error": calibration_error(bins),
    }


def frequency_bands(judge: Judge, search: SearchOptions) -> list[Band]:
    """From the rarest labels up. A band with no true label and no given one is left out."""
    given, hits = np.zeros((2, len(_BANDS)), np.int64)
    counts_of = judge.model.labels.counts_of
    for (labels, _), is_hit, _ in judge.grade(search):
        given += _by_band(counts_of(labels[labels >= 0]))
        hits += _by_band(counts_of(labels[is_hit]))
    totals = np.column_stack([_by_band(judge.counts), given, hits])
    return [
        Band(name, n_pairs, percent(n_hits, n_pairs), n_given, percent(n_hits, n_given))
        for name, (n_pairs, n_given, n_hits) in zip(_names(), totals.tolist(), strict=True)
        if n_pairs or n_given
    ]


def _by_band(counts: Longs) -> Longs:
    return np.bincount(np.searchsorted(_BANDS, counts, "right") - 1, minlength=len(_BANDS))


def _names() -> list[str]:
    spans = (f"{a}" if b == a + 1 else f"{a}–{b - 1}" for a, b in itertools.pairwise(_BANDS))
    return [*spans, f"{_BANDS[-1]}+"]
