"""How good the answers are that some candidates and their inputs allow."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Floats, Longs, Reals
from model_store.model.reranker import Input
from trainer.reranker.network import QUICK, fit_network, score_candidates

_DEPTH = 10


class Candidates(NamedTuple):
    """What the sources found for rows that they had not seen."""

    names: Sequence[Input]
    rows: Longs  # ascending
    inputs: Floats  # candidates by `names`
    weights: Floats  # 0 for a miss


def judge(
    candidates: Candidates, origins: Longs, n_true: Longs, seed: int, threads: Executor
) -> Reals | None:
    """Rows by 2: P@1 and R@10. None if hits or misses are too rare.

    Each half of the rows is ranked by a network that is fitted on the other. Rows that have the
    same origin are in the same half.
    """
    names, rows, inputs, weights = candidates
    halves, odds = origins[rows] % 2, np.empty(len(rows))

    def rank(half: int) -> bool:
        is_own = halves == half
        fitted = fit_network(names, inputs[~is_own], weights[~is_own], seed, QUICK)
        if fitted is not None:
            odds[is_own] = score_candidates(fitted, inputs[is_own])
        return fitted is not None

    if not all(list(threads.map(rank, range(2)))):
        return None
    is_hit = weights[np.lexsort((-odds, rows))] > 0
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    first, found = (np.bincount(rows, is_hit & (ranks < k), len(origins)) for k in (1, _DEPTH))
    return np.column_stack([first, found / np.maximum(n_true, 1)])
