"""Fitting the re-ranker's network: log loss, by Adam, on the candidates of held-out rows."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Floats, Mask, Reals
from model_store.kernels.jit import helper, kernel
from model_store.kernels.simd import N_LANES, load, store, where_less, whole_vectors
from model_store.model.reranker import (
    N_UNITS,
    RISING,
    Input,
    Reranker,
    hidden_units,
    log_odds,
    make_reranker,
    network_size,
    split_layers,
)
from trainer.runtime.randomness import draw

_FEWEST_OF_EACH = 100  # hits, and misses
_BATCH, _N_PASSES, _MOST_STEPS = 256, 12, 3000  # 2,000 steps did as well as 8,000 on real data
_RATE = 0.02
_PENALTY = 4.0  # on the summed loss, so that a few rows get a simpler network
_LEAST_SLOPE = 0.05  # so that labels that the inputs cannot tell apart keep the forest's order


def fit_network(
    names: Sequence[Input], inputs: Floats, weights: Floats, seed: int
) -> Reranker | None:
    """None if hits or misses are too rare.

    `inputs` are candidates by `names`, among which must be `ONE` and `LOG_SCORE`. `weights` are 0
    for a miss.
    """
    is_hit, one = weights > 0, names.index(Input.ONE)
    if min(is_hit.sum(), (~is_hit).sum()) < _FEWEST_OF_EACH:
        return None
    inputs = np.pad(inputs, [(0, 0), (0, whole_vectors(len(names)) - len(names))])
    centres, spreads = inputs.mean(axis=0, dtype=np.float64), inputs.std(axis=0, dtype=np.float64)
    # An input that never varied, or hardly, must not decide anything where it does.
    factors = np.where(spreads > 1e-4, 1 / np.maximum(spreads, 0.1), 0)
    centres[one], factors[one] = 0, 1
    standard = (inputs - centres.astype(np.float32)) * factors.astype(np.float32)
    network = _fit_standard(names, np.ascontiguousarray(standard), weights, seed)
    return make_reranker(names, _for_raw_inputs(network.astype(np.float64), centres, factors, one))


def _fit_standard(names: Sequence[Input], inputs: Floats, weights: Floats, seed: int) -> Floats:
    """The network for inputs that have been centred and scaled."""
    is_hit, one, log_score = weights > 0, names.index(Input.ONE), names.index(Input.LOG_SCORE)
    signs = _signs(names)
    network = np.random.default_rng(seed).normal(0, 0.2, len(signs)).astype(np.float32)
    network = np.where(signs == 0, network, signs * np.abs(network))
    _, output, direct = split_layers(network)
    direct[:] = 0
    direct[one] = math.log(is_hit.sum() / (~is_hit).sum())
    n_steps = min(max(_N_PASSES * len(inputs) // _BATCH, 500), _MOST_STEPS)
    _adam(inputs, weights, signs, n_steps, _PENALTY / len(inputs), seed, network)
    direct[log_score] = max(direct[log_score], _LEAST_SLOPE)
    odds = _all_log_odds(network, inputs)
    is_top = odds >= np.quantile(odds, 2 / 3)  # about a row's best ten, where thresholds lie
    slope, shift = _platt_scaling(odds[is_top], is_hit[is_top])
    output *= slope
    direct *= slope
    direct[one] += shift
    return network


def _signs(names: Sequence[Input]) -> Floats:
    """The sign that each weight must keep, or 0. Half of the units add, and half subtract."""
    signs = np.zeros(network_size(len(names)), np.float32)
    hidden, output, direct = split_layers(signs)
    rising = [i for i, name in enumerate(names) if name in RISING]
    hidden[rising] = output[:] = np.resize([1, -1], N_UNITS)
    direct[rising] = 1
    return signs


def _platt_scaling(odds: Reals, is_hit: Mask) -> tuple[float, float]:
    """A slope and a shift, by Newton's method. It undoes what click weights do to the mean."""
    slope, shift = 1.0, 0.0
    for _ in range(10):
        chances = 0.5 + 0.5 * np.tanh(0.5 * (slope * odds + shift))
        errors, curves = chances - is_hit, chances * (1 - chances)
        # A prior of no change keeps it finite where hits and misses can be told apart.
        gradient = [(errors * odds).sum() + 10 * (slope - 1), errors.sum() + shift]
        cross = (curves * odds).sum()
        hessian = [[(curves * odds**2).sum() + 10, cross], [cross, curves.sum() + 1]]
        step = np.linalg.solve(hessian, gradient)
        step /= max(1, 2 * np.abs(step).max())
        slope, shift = max(slope - step[0], 0.1), shift - step[1]
    return slope, shift


def _for_raw_inputs(network: Reals, centres: Reals, factors: Reals, one: int) -> Floats:
    hidden, _, direct = split_layers(network)
    for weights in (hidden, direct[:, None]):
        weights *= factors[:, None]
        weights[one] -= (weights * centres[:, None]).sum(axis=0)
    return network.astype(np.float32)


@kernel
def _adam(
    inputs: Floats,
    weights: Floats,
    signs: Floats,
    n_steps: int,
    penalty: float,
    seed: int,
    network: Floats,
) -> None:
    """Its rate falls to 0. A weight that would cross to the wrong sign stops at 0."""
    state, direct = np.zeros((3, len(network)), np.float32), len(network) - inputs.shape[1]
    gradient, mean, square = state[0], state[1], state[2]
    for step in range(n_steps):
        gradient[:] = 0
        for turn in range(step * _BATCH, (step + 1) * _BATCH):
            i = draw(seed, turn, len(weights))
            _add_gradient(network, inputs[i], weights[i], gradient)
        rate = _RATE * (1 - step / n_steps) * math.sqrt(1 - 0.99 ** (step + 1))
        for at in range(len(network)):
            slope = gradient[at] / _BATCH + penalty * network[at] * (at < direct)
            mean[at] += 0.1 * (slope - mean[at])
            square[at] += 0.01 * (slope * slope + 1e-16 - square[at])
            moved = network[at] - rate * mean[at] / math.sqrt(square[at])
            network[at] = moved if moved * signs[at] >= 0 and abs(moved) > 1e-12 else 0


@helper
def _add_gradient(network: Floats, inputs: Floats, weight: float, gradient: Floats) -> None:
    hidden, output = hidden_units(network, inputs), len(inputs) * N_UNITS
    chance = 1 / (1 + math.exp(-max(log_odds(network, inputs, hidden), -30)))
    error = (chance - 1) * weight if weight > 0 else chance
    back = where_less(0, hidden, error * load(network, output), 0)
    for i in range(len(inputs)):
        store(gradient, i * N_UNITS, load(gradient, i * N_UNITS) + inputs[i] * back)
    store(gradient, output, load(gradient, output) + error * hidden)
    for start in range(0, len(inputs), N_LANES):
        at = output + N_UNITS + start
        store(gradient, at, load(gradient, at) + error * load(inputs, start))


@kernel
def _all_log_odds(network: Floats, inputs: Floats) -> NDArray[np.float64]:
    odds = np.empty(len(inputs), np.float64)
    for i in range(len(odds)):
        odds[i] = log_odds(network, inputs[i], hidden_units(network, inputs[i]))
    return odds
