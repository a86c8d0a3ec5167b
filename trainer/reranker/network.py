"""Fitting the re-ranker's network: log loss, by Adam, on the candidates of held-out rows."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Floats, Longs, Mask, Reals
from model_store.kernels.jit import helper, kernel
from model_store.kernels.simd import (
    N_LANES,
    Lanes,
    load,
    prefetch,
    store,
    where_less,
)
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
    total_log_odds,
)
from trainer.runtime.randomness import derive_seed, draw

_FEWEST_OF_EACH = 100  # hits, and misses
_BATCH, _FEWEST_STEPS, _AHEAD = 256, 500, 4
_SURE_MISS, _LEAST_KEPT = 0.05, 0.1  # a chance, and the share that thinning keeps far below it
_LEAST_SLOPE = 0.05  # so that labels that the inputs cannot tell apart keep the forest's order
_N_MEMBERS, _MANY_CANDIDATES, _MANY_PAIRS = 2, 300_000, 240_000


class Effort(NamedTuple):
    n_blocks: int
    n_passes: int  # over the candidates
    most_steps: int
    penalty: float  # on the summed loss, so that a few rows get a simpler network
    top_share: float  # of the candidates: about a row's best ten, where thresholds lie
    has_spare: bool = False  # if so, the first hidden unit is left at 0
    rate: float = 0.02
    thins: bool = False  # the misses that are easy to tell, so that its steps go to the others


PLAIN = Effort(1, 12, 3000, 4.0, 1 / 3)  # for trees alone. 2,000 steps did as well as 8,000.
QUICK = Effort(1, 4, 800, 10.0, 1 / 3)  # to compare sources by
_WIDE = Effort(1, 24, 3000, 10.0, 1 / 6)
# With many candidates this gained up to two points of P@1. With few, its scores were too sure.
_THOROUGH = Effort(1, 24, 12_000, 5.0, 1 / 6, rate=0.01, thins=True)


class Lines(NamedTuple):
    """Some candidates' inputs, left where they lie. Copying them took a tenth of a short run."""

    inputs: Floats  # any number of lines, each padded to whole vectors with zeros
    which: Longs

    def only(self, is_kept: Mask) -> "Lines":
        return Lines(self.inputs, self.which[is_kept])


class _Scaled(NamedTuple):
    """Lines that are read as `(input - centre) * factor`."""

    lines: Lines
    centres: Floats
    factors: Floats


def fit_wide_network(
    names: Sequence[Input],
    lines: Lines,
    weights: Floats,
    seed: int,
    n_pairs: int,
    threads: Executor,
    has_spare: bool = False,
) -> Reranker | None:
    """The mean of several networks' log odds. They are wider for data of many pairs."""
    effort = _THOROUGH if len(weights) > _MANY_CANDIDATES else _WIDE
    effort = effort._replace(n_blocks=1 + (n_pairs > _MANY_PAIRS), has_spare=has_spare)
    seeds = [derive_seed(seed, member) for member in range(_N_MEMBERS)]
    members = list(threads.map(lambda own: fit_network(names, lines, weights, own, effort), seeds))
    if members[0] is None:
        return None
    network = np.concatenate([member.network for member in members if member])
    for block in network.reshape(-1, network_size(len(names))):
        split_layers(block).output[:] /= _N_MEMBERS
        split_layers(block).direct[:] /= _N_MEMBERS
    return make_reranker(names, network)


def fit_network(
    names: Sequence[Input], lines: Lines, weights: Floats, seed: int, effort: Effort = PLAIN
) -> Reranker | None:
    """None if hits or misses are too rare.

    `names` are those of a line's inputs, among which must be `ONE` and `LOG_SCORE`. `weights` are
    0 for a miss.
    """
    is_hit, one = weights > 0, names.index(Input.ONE)
    if min(is_hit.sum(), (~is_hit).sum()) < _FEWEST_OF_EACH:
        return None
    centres, spreads = _moments(lines)
    # An input that never varied, or hardly, must not decide anything where it does.
    factors = np.where(spreads > 1e-4, 1 / np.maximum(spreads, 0.1), 0)
    centres[one], factors[one] = 0, 1
    scaled = _Scaled(lines, centres.astype(np.float32), factors.astype(np.float32))
    blocks = _fit_standard(names, scaled, weights, seed, effort).astype(np.float64)
    raw = [_for_raw_inputs(block, centres, factors, one) for block in blocks]
    return make_reranker(names, np.concatenate(raw))


def score_candidates(reranker: Reranker, lines: Lines) -> Reals:
    """Their log odds."""
    ones = np.ones(lines.inputs.shape[1], np.float32)
    return _all_log_odds(reranker.network, _Scaled(lines, 0 * ones, ones))


@kernel
def _moments(lines: Lines) -> tuple[Reals, Reals]:
    """Each input's mean and standard deviation."""
    inputs, which = lines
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


@helper
def _read_line(scaled: _Scaled, i: int, line: Floats) -> None:
    given = scaled.lines.inputs[scaled.lines.which[i]]
    for at in range(0, len(line), N_LANES):
        store(line, at, (load(given, at) - load(scaled.centres, at)) * load(scaled.factors, at))


def _fit_standard(
    names: Sequence[Input], inputs: _Scaled, weights: Floats, seed: int, effort: Effort
) -> Floats:
    """Blocks by their weights: the network for inputs that have been centred and scaled."""
    is_hit, one, log_score = weights > 0, names.index(Input.ONE), names.index(Input.LOG_SCORE)
    signs = np.tile(_signs(names), effort.n_blocks)
    network = np.random.default_rng(seed).normal(0, 0.2, len(signs)).astype(np.float32)
    network = np.where(signs == 0, network, signs * np.abs(network))
    blocks = [split_layers(block) for block in network.reshape(effort.n_blocks, -1)]
    for block in blocks:
        block.direct[:] = 0
        block.output[:] /= effort.n_blocks
    if effort.has_spare:  # it then gets no gradient
        blocks[0].hidden[:, 0] = blocks[0].output[0] = 0
    direct = blocks[0].direct
    direct[one] = math.log(is_hit.sum() / (~is_hit).sum())
    n_steps = min(max(effort.n_passes * len(weights) // _BATCH, _FEWEST_STEPS), effort.most_steps)

    def descend(these: _Scaled, their_weights: Floats, n_steps: int, start: Floats) -> None:
        penalty = effort.penalty / len(their_weights)
        _adam(these, their_weights, signs, n_steps, effort.rate, penalty, seed, start)

    kept, kept_weights = inputs, weights
    if effort.thins:
        descend(inputs, weights, _FEWEST_STEPS, rough := network.copy())
        kept, kept_weights = _thin(inputs, weights, _all_log_odds(rough, inputs), seed)
    descend(kept, kept_weights, n_steps, network)
    direct[log_score] = max(direct[log_score], _LEAST_SLOPE)
    odds = _all_log_odds(network, inputs)
    is_top = odds >= np.quantile(odds, 1 - effort.top_share)
    slope, shift = _platt_scaling(odds[is_top], is_hit[is_top])
    for block in blocks:
        block.output[:] *= slope
        block.direct[:] *= slope
    direct[one] += shift
    return network.reshape(effort.n_blocks, -1)


def _thin(inputs: _Scaled, weights: Floats, odds: Reals, seed: int) -> tuple[_Scaled, Floats]:
    """All hits, and a sample of the misses. One that stands for n misses gets the weight -n."""
    shares = np.clip(_chances(odds) / _SURE_MISS, _LEAST_KEPT, 1)
    is_kept = (weights > 0) | (np.random.default_rng(seed).random(len(odds)) < shares)
    kept_weights = np.where(weights > 0, weights, -1 / shares)[is_kept].astype(np.float32)
    return inputs._replace(lines=inputs.lines.only(is_kept)), kept_weights


def _chances(odds: Reals) -> Reals:
    return 0.5 + 0.5 * np.tanh(0.5 * odds)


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
        chances = _chances(slope * odds + shift)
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
    inputs: _Scaled,
    weights: Floats,
    signs: Floats,
    n_steps: int,
    first_rate: float,
    penalty: float,
    seed: int,
    network: Floats,
) -> None:
    """Its rate falls to 0. A weight that would cross to the wrong sign stops at 0."""
    (lines, which), line = inputs.lines, np.empty(len(inputs.centres), np.float32)
    state, size = np.zeros((3, len(network)), np.float32), (N_UNITS + 1) * len(line) + N_UNITS
    direct, units = size - len(line), np.empty(len(network) // size * N_UNITS, np.float32)
    gradient, mean, square = state[0], state[1], state[2]
    for step in range(n_steps):
        gradient[:] = 0
        for turn in range(step * _BATCH, (step + 1) * _BATCH):
            i, coming = draw(seed, turn, len(weights)), draw(seed, turn + _AHEAD, len(weights))
            prefetch(weights, coming)
            prefetch(which, draw(seed, turn + 2 * _AHEAD, len(weights)))
            for at in range(0, len(line) + 1, N_LANES):
                prefetch(lines[which[coming]], min(at, len(line) - 1))
            _read_line(inputs, i, line)
            _add_gradient(network, line, weights[i], units, gradient)
        rate = first_rate * (1 - step / n_steps) * math.sqrt(1 - 0.99 ** (step + 1))
        for at in range(len(network)):
            slope = gradient[at] / _BATCH + penalty * network[at] * (at % size < direct)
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


@kernel
def _all_log_odds(network: Floats, inputs: _Scaled) -> Reals:
    odds, line = np.empty(len(inputs.lines.which)), np.empty(len(inputs.centres), np.float32)
    for i in range(len(odds)):
        _read_line(inputs, i, line)
        odds[i] = total_log_odds(network, line)
    return odds
