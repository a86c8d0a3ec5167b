"""Measuring the accuracy that a set of sources allows, so that training can choose among them."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Floats, Longs, Reals
from model_store.kernels.jit import kernel
from model_store.model.reranker import Input
from trainer.reranker.network import QUICK, CandidateInputs, fit_network, score_candidates

_DEPTH = 10


class Candidates(NamedTuple):
    """What the sources found for rows that they had not seen."""

    names: Sequence[Input]
    rows: Longs  # ascending
    lines: CandidateInputs
    weights: Floats  # 0 for a miss


def judge(
    candidates: Candidates, origins: Longs, n_true: Longs, seed: int, threads: Executor
) -> Reals | None:
    """Each row's P@1 and R@10, in two columns. None if hits or misses are too rare.

    Each half of the rows is ranked by a network that is fitted on the other. Rows that have the
    same origin are in the same half.
    """
    names, rows, lines, weights = candidates
    halves, odds = origins[rows] % 2, np.empty(len(rows))

    def rank(half: int) -> bool:
        is_own = halves == half
        fitted = fit_network(names, lines.only(~is_own), weights[~is_own], seed, QUICK)
        if fitted is not None:
            odds[is_own] = score_candidates(fitted, lines.only(is_own))
        return fitted is not None

    if not all(list(threads.map(rank, range(2)))):
        return None
    hits = np.flatnonzero(weights > 0)
    ranks = _rank(hits, odds, np.searchsorted(rows, np.arange(len(origins) + 1)), rows)
    first, found = (np.bincount(rows[hits], ranks < k, len(origins)) for k in (1, _DEPTH))
    return np.column_stack([first, found / np.maximum(n_true, 1)])


@kernel
def _rank(some: Longs, odds: Reals, offsets: Longs, rows: Longs) -> Longs:
    """The place of each of some candidates in its row, from 0. Of equal ones, the earlier wins."""
    ranks = np.zeros(len(some), np.int64)
    for i, own in enumerate(some):
        for other in range(offsets[rows[own]], offsets[rows[own] + 1]):
            ranks[i] += (odds[other] > odds[own]) | (odds[other] == odds[own]) & (other < own)
    return ranks
