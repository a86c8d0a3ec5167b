"""What a `min_score` keeps."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from model_store.kernels.arrays import Longs
from parabel.judging.judge import Judge
from service.engine.options import SearchOptions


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


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else math.nan


def _count(judge: Judge, search: SearchOptions, thresholds: Sequence[float]) -> Longs:
    """For each threshold: the hits, the labels given, and the rows answered."""
    counts = np.zeros((len(thresholds), 3), np.int64)
    for (labels, scores), is_hit, _ in judge.grade(search):
        for count, threshold in zip(counts, thresholds, strict=True):
            is_given = (labels >= 0) & (scores >= np.float64(threshold))
            count += [(is_given & is_hit).sum(), is_given.sum(), is_given.any(axis=1).sum()]
    return counts
