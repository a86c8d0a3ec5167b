"""Algorithm 1's one-against-all step for one block of columns: solve, prune and round to int8."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Floats, Longs, SparseRows, VectorRows
from model_store.kernels.jit import helper, kernel
from model_store.kernels.simd import (
    N_LANES,
    absolute,
    load,
    nearest_whole,
    padded,
    splat,
    store,
    store_int8,
    where_less,
)
from trainer.solving.pruning import Pruning
from trainer.solving.solver import UNIT_MARK, Objective, solve

_MOST_GROWTH = 3.0  # of a column that has lost its weak weights


class Classifiers(NamedTuple):
    """All are padded to whole vectors of columns."""

    weights: NDArray[np.int8]  # features by columns
    scales: Floats
    biases: Floats


@kernel
def fit_classifiers(
    rows: VectorRows,
    n_features: int,
    label_rows: SparseRows,
    bounds: Longs,
    objective: Objective,
    pruning: Pruning,
    seed: int,
) -> Classifiers:
    """Column `c` is positive on the rows of the labels `bounds[c]:bounds[c + 1]`."""
    width = padded(len(bounds) - 1)
    fitted = Classifiers(
        np.empty((n_features, width), np.int8),
        np.empty(width, np.float32),
        np.empty(width, np.float32),
    )
    marks = np.empty((len(rows.offsets) - 1) * N_LANES, np.int8)
    for first in range(0, width, N_LANES):
        _mark_rows(label_rows, bounds[first : first + N_LANES + 1], marks)
        weights = solve(rows, n_features, marks, objective, seed + first)
        _prune_and_round(weights, pruning, fitted, first)
    return fitted


@helper
def _mark_rows(label_rows: SparseRows, bounds: Longs, marks: NDArray[np.int8]) -> None:
    """Algorithm 1's z: whether each row is positive in each of 16 columns, as the solver's marks.

    A row with several labels under one column has the largest of their weights.
    """
    for at in range(len(marks)):
        marks[at] = -UNIT_MARK if at & (N_LANES - 1) < len(bounds) - 1 else 0
    for lane in range(len(bounds) - 1):
        for at in range(label_rows.offsets[bounds[lane]], label_rows.offsets[bounds[lane + 1]]):
            place = label_rows.indices[at] * N_LANES + lane
            marks[place] = max(
                marks[place], int(UNIT_MARK * math.sqrt(label_rows.values[at]) + 0.5)
            )


@helper
def _prune_and_round(weights: Floats, pruning: Pruning, fitted: Classifiers, first: int) -> None:
    """Fill the 16 columns from `first` on. A column's largest weight becomes 127.

    `before` and `after` are a column's squared length with and without its weak weights.
    """
    n_features = len(fitted.weights)
    largest = highest = before = after = splat(1e-20)
    for feature in range(n_features):
        weight = load(weights, feature * N_LANES)
        largest = where_less(largest, absolute(weight), absolute(weight), largest)
        highest = where_less(highest, weight, weight, highest)
    steps, biases, half = 127 / largest, load(weights, n_features * N_LANES), 0.5 * highest
    for feature in range(n_features):
        weight, strong = load(weights, feature * N_LANES), pruning.least_strong[feature]
        least = where_less(weight, 0, pruning.least_negative[feature], pruning.least)
        kept = where_less(absolute(weight), least, 0, weight)
        biases += (weight - kept) * pruning.means[feature]
        left = where_less(kept, where_less(half, strong, half, strong), 0, kept)
        left = where_less(kept, 0, kept, left)
        before, after = before + kept * kept, after + left * left
        store_int8(fitted.weights[feature], first, nearest_whole(left * steps))
    store(fitted.scales, first, before / after)
    for at in range(first, first + N_LANES):
        fitted.scales[at] = min(fitted.scales[at] ** pruning.power, _MOST_GROWTH)
    store(fitted.scales, first, load(fitted.scales, first) * largest / 127)
    store(fitted.biases, first, biases)
