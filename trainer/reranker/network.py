"""Fitting the re-ranker's network: log loss, by Adam, on the candidates of held-out rows."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Floats, Longs, Mask, Reals
from model_store.model.reranker import (
    N_UNITS,
    RISING,
    Input,
    Reranker,
    make_reranker,
    network_size,
    split_layers,
)
from trainer.reranker.descent import BATCH, Scaled, adam, all_log_odds, find_moments
from trainer.runtime.randomness import derive_seed

_FEWEST_OF_EACH = 100  # hits, and misses
_FEWEST_STEPS = 500
# Thinning keeps every miss whose chance of being a hit is over 0.05. Of the others it keeps a share
# in proportion to their chance, but at least a tenth.
_SURE_MISS, _LEAST_KEPT = 0.05, 0.1
_LEAST_SLOPE = 0.05  # so that labels that the inputs cannot tell apart keep the forest's order
_N_MEMBERS, _MANY_CANDIDATES, _MANY_PAIRS = 2, 300_000, 240_000


class Effort(NamedTuple):
    n_blocks: int  # of hidden units
    n_passes: int  # over the candidates
    most_steps: int
    penalty: float  # on the summed loss, so that a few rows get a simpler network
    top_share: float  # of the candidates, to calibrate on: about each row's best ten
    has_spare: bool = False  # if so, the first hidden unit is left at 0, for `add_ramp`
    rate: float = 0.02
    thins: bool = False  # if so, most obvious misses are left out, to spend steps on the others


PLAIN = Effort(1, 12, 3000, 4.0, 1 / 3)  # for trees alone. 2,000 steps did as well as 8,000.
QUICK = Effort(1, 4, 800, 10.0, 1 / 3)  # to compare sources by
_WIDE = Effort(1, 24, 3000, 10.0, 1 / 6)
# With many candidates this gained up to two points of P@1. With few, its scores were too sure.
_THOROUGH = Effort(1, 24, 12_000, 5.0, 1 / 6, rate=0.01, thins=True)


class CandidateInputs(NamedTuple):
    """The candidates `inputs[which]`. Copying those out would take a tenth of a short run."""

    inputs: Floats  # a line for each candidate, padded to whole vectors with zeros
    which: Longs

    def only(self, is_kept: Mask) -> "CandidateInputs":
        return CandidateInputs(self.inputs, self.which[is_kept])


def fit_wide_network(
    names: Sequence[Input],
    lines: CandidateInputs,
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
    names: Sequence[Input],
    lines: CandidateInputs,
    weights: Floats,
    seed: int,
    effort: Effort = PLAIN,
) -> Reranker | None:
    """None if hits or misses are too rare.

    `names` are those of a line's inputs, among which must be `ONE` and `LOG_SCORE`. `weights` are
    0 for a miss.
    """
    is_hit, one = weights > 0, names.index(Input.ONE)
    if min(is_hit.sum(), (~is_hit).sum()) < _FEWEST_OF_EACH:
        return None
    centres, spreads = find_moments(*lines)
    # An input that never varied, or hardly, must not decide anything where it does.
    factors = np.where(spreads > 1e-4, 1 / np.maximum(spreads, 0.1), 0)
    centres[one], factors[one] = 0, 1
    scaled = Scaled(*lines, centres.astype(np.float32), factors.astype(np.float32))
    blocks = _fit_scaled(names, scaled, weights, seed, effort).astype(np.float64)
    raw = [_for_raw_inputs(block, centres, factors, one) for block in blocks]
    return make_reranker(names, np.concatenate(raw))


def score_candidates(reranker: Reranker, lines: CandidateInputs) -> Reals:
    """Their log odds."""
    ones = np.ones(lines.inputs.shape[1], np.float32)
    return all_log_odds(reranker.network, Scaled(*lines, 0 * ones, ones))


def _fit_scaled(
    names: Sequence[Input], inputs: Scaled, weights: Floats, seed: int, effort: Effort
) -> Floats:
    """The network for inputs that are centred and scaled, as a matrix of blocks by weights."""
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
    n_steps = min(max(effort.n_passes * len(weights) // BATCH, _FEWEST_STEPS), effort.most_steps)

    def descend(these: Scaled, their_weights: Floats, n_steps: int, start: Floats) -> None:
        penalty = effort.penalty / len(their_weights)
        adam(these, their_weights, signs, n_steps, effort.rate, penalty, seed, start)

    kept, kept_weights = inputs, weights
    if effort.thins:
        descend(inputs, weights, _FEWEST_STEPS, rough := network.copy())
        kept, kept_weights = _thin(inputs, weights, all_log_odds(rough, inputs), seed)
    descend(kept, kept_weights, n_steps, network)
    direct[log_score] = max(direct[log_score], _LEAST_SLOPE)
    odds = all_log_odds(network, inputs)
    is_top = odds >= np.quantile(odds, 1 - effort.top_share)
    slope, shift = _platt_scaling(odds[is_top], is_hit[is_top])
    for block in blocks:
        block.output[:] *= slope
        block.direct[:] *= slope
    direct[one] += shift
    return network.reshape(effort.n_blocks, -1)


def _thin(inputs: Scaled, weights: Floats, odds: Reals, seed: int) -> tuple[Scaled, Floats]:
    """All hits, and a sample of the misses. One that stands for n misses gets the weight -n."""
    shares = np.clip(_chances(odds) / _SURE_MISS, _LEAST_KEPT, 1)
    is_kept = (weights > 0) | (np.random.default_rng(seed).random(len(odds)) < shares)
    kept_weights = np.where(weights > 0, weights, -1 / shares)[is_kept].astype(np.float32)
    return inputs._replace(which=inputs.which[is_kept]), kept_weights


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
    """Fold the centres and the factors into one block's weights."""
    hidden, _, direct = split_layers(network)
    for weights in (hidden, direct[:, None]):
        weights *= factors[:, None]
        weights[one] -= (weights * centres[:, None]).sum(axis=0)
    return network.astype(np.float32)
