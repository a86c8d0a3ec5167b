"""Sixteen sibling classifiers at once, by dual coordinate descent.

Each minimises ½‖w‖² + C·Σ loss(y·w·x) with a bias feature of 1, as liblinear does. Siblings share
their rows, so each takes one lane, and a visit to a row is one vector dot product and one update.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Floats, Indices, VectorRows
from model_store.kernels.exponential import exp_minus
from model_store.kernels.jit import allocator, helper, kernel
from model_store.kernels.simd import (
    N_LANES,
    Lanes,
    absolute,
    ask_for_huge_pages,
    bits_less,
    load,
    load_int8,
    prefetch,
    splat,
    store,
    where_less,
)
from trainer.runtime.randomness import draw
from trainer.solving.row_ops import add_row, dot_row, prefetch_row, prefetch_weights

_ROWS_AHEAD, _WEIGHTS_AHEAD = 8, 3
_CACHED_FLOATS = 2**20  # past 4 MB, waiting for memory is most of the time
_NEWTON_STEPS = 20
_FAR = 30.0  # a logit whose sigmoid is 0 or 1 for any purpose here
_SQUARED_LENGTH = 2.0  # of every row: a unit vector and the bias feature

# A mark is one byte for a row in a lane. A negative row has -`UNIT_MARK`. A positive one has a
# positive mark, and (mark / `UNIT_MARK`)² multiplies its cost.
UNIT_MARK = 32


class Objective(NamedTuple):
    logistic: bool  # else the squared hinge
    cost: float
    is_weighted: bool = False  # else every mark is ±`UNIT_MARK` or 0, which saves divisions
    tolerance: float = 0.1  # on the spread of the projected gradient, in every lane
    max_passes: int = 20
    stride: float = 1.0  # under 2; the hinge's step is this times the best step for its row


@kernel
def solve(
    rows: VectorRows, n_features: int, marks: NDArray[np.int8], objective: Objective, seed: int
) -> Floats:
    """Weights as features × 16, flat, with the biases as one more feature at the end.

    `rows` have unit length. `marks` is rows × 16 marks, flat, with 0 throughout an unused lane.
    """
    n_rows = len(rows.offsets) - 1
    weights = _aligned_lanes(n_features + 1, 0.0)
    # With log loss a dual variable is kept as its logit, which never leaves the feasible range.
    duals = _aligned_lanes(n_rows, -_FAR if objective.logistic else 0.0)
    order = np.arange(n_rows).astype(np.uint32)
    for done in range(objective.max_passes):
        _shuffle(order, seed, done * n_rows)
        if _coordinate_descent(rows, marks, order, objective, duals, weights):
            break
    return weights


@helper
def _coordinate_descent(
    rows: VectorRows,
    marks: NDArray[np.int8],
    order: Indices,
    objective: Objective,
    duals: Floats,
    weights: Floats,
) -> bool:
    """One pass over the rows. Says whether every lane has converged."""
    biases = load(weights, len(weights) - N_LANES)
    highest = lowest = splat(0)
    cost = splat(objective.cost)
    ridge, rate = _hinge_constants(cost, objective.stride)
    for turn in range(len(order)):
        _look_ahead(rows, marks, duals, weights, order, turn)
        row = order[turn]
        mark, dual = load_int8(marks, row * N_LANES), load(duals, row * N_LANES)
        sign = mark * (1 / UNIT_MARK)
        if objective.is_weighted:
            cost = where_less(0, sign, sign * sign, 1) * objective.cost
            sign = where_less(0, sign, 1, sign)
            ridge, rate = _hinge_constants(cost, objective.stride)
        margin = sign * (biases + dot_row(rows, row, weights))
        if objective.logistic:
            dual, step, gradient = _logistic_step(dual, margin, cost)
        else:
            dual, step, gradient = _hinge_step(dual, margin, ridge, rate)
        step, gradient = step * sign, gradient * sign * sign
        store(duals, row * N_LANES, dual)
        if bits_less(0, absolute(step)):
            biases += step
            add_row(rows, row, step, weights)
        highest = where_less(highest, gradient, gradient, highest)
        lowest = where_less(gradient, lowest, gradient, lowest)
    store(weights, len(weights) - N_LANES, biases)
    return not bits_less(objective.tolerance, highest - lowest)


@helper
def _hinge_constants(cost: Lanes, stride: float) -> tuple[Lanes, Lanes]:
    ridge = 0.5 / cost
    return ridge, stride / (_SQUARED_LENGTH + ridge)


@helper
def _hinge_step(
    alpha: Lanes, margin: Lanes, ridge: Lanes, rate: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """Hsieh et al. 2008: the new alpha, its change, and the projected gradient."""
    gradient = margin - 1 + alpha * ridge
    moved = alpha - gradient * rate
    moved = where_less(moved, 0, 0, moved)
    return moved, moved - alpha, where_less(0, alpha + moved, gradient, 0)


@helper
def _logistic_step(logit: Lanes, margin: Lanes, cost: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Yu, Huang and Lin 2011, with alpha = C·sigmoid(logit): the same three for log loss.

    The gradient rises with the logit, convex below 0 and concave above, so Newton's method finds
    its root from anywhere if no step may cross 0.
    """
    gradient = logit + margin
    first = share = _sigmoid(logit)
    for _ in range(_NEWTON_STEPS):
        residual = logit + margin + (share - first) * (_SQUARED_LENGTH * cost)
        if not bits_less(1e-3, absolute(residual)):
            break
        moved = logit - residual / (1 + share * (1 - share) * (_SQUARED_LENGTH * cost))
        logit = where_less(moved * logit, 0, 0, moved)
        share = _sigmoid(logit)
    return logit, (share - first) * cost, gradient


@helper
def _sigmoid(logit: Lanes) -> Lanes:
    small = exp_minus(where_less(absolute(logit), _FAR, absolute(logit), _FAR))
    return where_less(logit, 0, small, 1) / (1 + small)


@helper
def _look_ahead(
    rows: VectorRows,
    marks: NDArray[np.int8],
    duals: Floats,
    weights: Floats,
    order: Indices,
    turn: int,
) -> None:
    prefetch(rows.offsets, order[min(turn + 2 * _ROWS_AHEAD, len(order) - 1)])
    row = order[min(turn + _ROWS_AHEAD, len(order) - 1)]
    prefetch_row(rows, row, weights)
    prefetch(marks, row * N_LANES)
    prefetch(duals, row * N_LANES)
    if len(weights) > _CACHED_FLOATS:
        prefetch_weights(rows, order[min(turn + _WEIGHTS_AHEAD, len(order) - 1)], weights)


@helper
def _shuffle(order: Indices, seed: int, turn: int) -> None:
    for at in range(1, len(order)):
        other = draw(seed, turn + at, at + 1)
        order[at], order[other] = order[other], order[at]


@allocator
def _aligned_lanes(count: int, value: float) -> Floats:
    """`count` × 16 floats, each 16 in one cache line."""
    room = np.empty((count + 1) * N_LANES, np.float32)
    if len(room) > _CACHED_FLOATS:
        ask_for_huge_pages(room, room.nbytes)
    room[:] = value
    skip = (-np.int64(room.ctypes.data) & 63) // 4
    return room[skip : skip + count * N_LANES]
