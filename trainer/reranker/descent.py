"""The kernels that fit the re-ranker's network, by Adam on log loss, and run it on candidates."""

import math
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Floats, Longs, Reals
from model_store.kernels.jit import helper, kernel
from model_store.kernels.simd import N_LANES, Lanes, load, prefetch, store, where_less
from model_store.model.reranker import N_UNITS, hidden_units, log_odds, total_log_odds
from trainer.runtime.randomness import draw

BATCH = 256  # candidates
_AHEAD = 4


class Scaled(NamedTuple):
    """Candidate `i` has the inputs `(lines[which[i]] - centres) * factors`."""

    lines: Floats
    which: Longs
    centres: Floats
    factors: Floats


@kernel
def find_moments(inputs: Floats, which: Longs) -> tuple[Reals, Reals]:
    """Each input's mean and standard deviation, over `inputs[which]`."""
    means, squares = np.zeros(inputs.shape[1]), np.zeros(inputs.shape[1])
    for i in which:
        for at in range(len(means)):
            means[at] += inputs[i, at]
    for at in range(len(means)):
        means[at] /= len(which)
    for i in which:
        for at in range(len(means)):
            squares[at] += (inputs[i, at] - means[at]) ** 2
    for at in range(len(means)):
        squares[at] = math.sqrt(squares[at] / len(which))
    return means, squares


@kernel
def all_log_odds(network: Floats, inputs: Scaled) -> Reals:
    odds, line = np.empty(len(inputs.which)), np.empty(len(inputs.centres), np.float32)
    for i in range(len(odds)):
        _read_line(inputs, i, line)
        odds[i] = total_log_odds(network, line)
    return odds


@kernel
def adam(
    inputs: Scaled,
    weights: Floats,
    signs: Floats,
    n_steps: int,
    first_rate: float,
    penalty: float,
    seed: int,
    network: Floats,
) -> None:
    """Improve `network` in place, at a rate that falls to 0.

    `weights` are the candidates': positive for a hit, 0 for a miss, and -n for a miss that stands
    for n. A weight of the network that would take the opposite of its sign in `signs` stops at 0.
    """
    lines, which, line = inputs.lines, inputs.which, np.empty(len(inputs.centres), np.float32)
    state, size = np.zeros((3, len(network)), np.float32), (N_UNITS + 1) * len(line) + N_UNITS
    direct, units = size - len(line), np.empty(len(network) // size * N_UNITS, np.float32)
    gradient, mean, square = state[0], state[1], state[2]
    for step in range(n_steps):
        gradient[:] = 0
        for turn in range(step * BATCH, (step + 1) * BATCH):
            i, coming = draw(seed, turn, len(weights)), draw(seed, turn + _AHEAD, len(weights))
            prefetch(weights, coming)
            prefetch(which, draw(seed, turn + 2 * _AHEAD, len(weights)))
            for at in range(0, len(line) + 1, N_LANES):
                prefetch(lines[which[coming]], min(at, len(line) - 1))
            _read_line(inputs, i, line)
            _add_gradient(network, line, weights[i], units, gradient)
        rate = first_rate * (1 - step / n_steps) * math.sqrt(1 - 0.99 ** (step + 1))
        for at in range(len(network)):
            slope = gradient[at] / BATCH + penalty * network[at] * (at % size < direct)
            mean[at] += 0.1 * (slope - mean[at])
            square[at] += 0.01 * (slope * slope + 1e-16 - square[at])
            moved = network[at] - rate * mean[at] / math.sqrt(square[at])
            network[at] = moved if moved * signs[at] >= 0 and abs(moved) > 1e-12 else 0


@helper
def _add_gradient(
    network: Floats, inputs: Floats, weight: float, units: Floats, gradient: Floats
) -> None:
    """`units` is scratch, for the hidden units of all the blocks."""
    n_blocks, odds = len(units) // N_UNITS, 0.0
    size = len(network) // n_blocks
    for block in range(n_blocks):
        hidden = hidden_units(network[block * size :], inputs)
        odds += log_odds(network[block * size :], inputs, hidden)
        store(units, block * N_UNITS, hidden)
    chance = 1 / (1 + math.exp(-max(odds, -30)))
    error = (chance - 1) * weight if weight > 0 else chance * max(-weight, 1)
    for block in range(n_blocks):
        hidden = load(units, block * N_UNITS)
        _add_to_block(network[block * size :], inputs, hidden, error, gradient[block * size :])


@helper
def _add_to_block(
    network: Floats, inputs: Floats, hidden: Lanes, error: float, gradient: Floats
) -> None:
    output = len(inputs) * N_UNITS
    back = where_less(0, hidden, error * load(network, output), 0)
    for i in range(len(inputs)):
        store(gradient, i * N_UNITS, load(gradient, i * N_UNITS) + inputs[i] * back)
    store(gradient, output, load(gradient, output) + error * hidden)
    for start in range(0, len(inputs), N_LANES):
        at = output + N_UNITS + start
        store(gradient, at, load(gradient, at) + error * load(inputs, start))


@helper
def _read_line(scaled: Scaled, i: int, line: Floats) -> None:
    given = scaled.lines[scaled.which[i]]
    for at in range(0, len(line), N_LANES):
        store(line, at, (load(given, at) - load(scaled.centres, at)) * load(scaled.factors, at))
