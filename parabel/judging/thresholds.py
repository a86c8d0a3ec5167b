"""What a `min_score` keeps."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from model_store.kernels.arrays import Longs
from parabel.judging.judge import Judge
from service.engine.options import SearchOptions

FEWEST_GIVEN = 20  # with fewer labels than this, a precision is mostly chance
# Steps of 0.001, and two digits below 0.01, where the rates of clicks lie.
_FINE = sorted({n / 10**e for e in (4, 5) for n in range(100)} | {n / 1000 for n in range(1000)})
_WITH_TAIL = [n / 50 for n in range(50)]  # fewer, since with `tail` each takes a search


class Kept(NamedTuple):
    """The first three are in percent."""

    precision: float  # of the labels given, those that are true; NaN if none is given
    recall: float  # of the true labels of all rows, those that are given
    answered: float  # of the rows, those that get a label
    labels_per_row: float


def try_thresholds(judge: Judge, search: SearchOptions, thresholds: Sequence[float]) -> list[Kept]:
    """What requests for `search.k` labels get, with each of these as their `min_score`."""
    if search.tail:  # the order is not by score, so a label that is dropped makes room for another
        counts = [_count(judge, replace(search, min_score=t), [t])[0] for t in thresholds]
    else:
        counts = list(_count(judge, replace(search, min_score=0.0), thresholds))
    n_rows, n_pairs = len(judge.offsets) - 1, len(judge.truth)
    return [
        Kept(percent(hits, given), percent(hits, n_pairs), percent(rows, n_rows), given / n_rows)
        for hits, given, rows in (count.tolist() for count in counts)
    ]


def lowest_thresholds(
    judge: Judge, search: SearchOptions, precisions: Sequence[float]
) -> dict[float, tuple[float, Kept]]:
    """For each of the precisions that some threshold reaches: the lowest, and what it keeps."""
    thresholds, n_rows = _WITH_TAIL if search.tail else _FINE, len(judge.offsets) - 1
    found: dict[float, tuple[float, Kept]] = {}
    for threshold, kept in zip(thresholds, try_thresholds(judge, search, thresholds), strict=True):
        for precision in precisions:
            if kept.precision >= precision and round(kept.labels_per_row * n_rows) >= FEWEST_GIVEN:
                found.setdefault(precision, (threshold, kept))
    return found


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else math.nan


def _count(judge: Judge, search: SearchOptions, thresholds: Sequence[float]) -> Longs:
    """For each threshold: the hits, the labels given, and the rows answered."""
    counts = np.zeros((len(thresholds), 3), np.int64)
    for (labels, scores), is_hit, _ in judge.grade(search):
        given = np.where(labels >= 0, scores.astype(np.float64), -np.inf)
        for count, some in zip(counts.T, (given[is_hit], given, given.max(axis=1)), strict=True):
            count += some.size - np.searchsorted(np.sort(some, axis=None), thresholds)
    return counts
