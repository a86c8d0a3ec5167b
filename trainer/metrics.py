"""The metrics of the paper's Table 1, and recall, in percent."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from model_store.arrays import Longs, Reals


def score_rankings(
    ranked: NDArray[np.integer], offsets: Longs, truth: Longs, weights: Reals, ks: Sequence[int]
) -> dict[str, float]:
    """P, nDCG, PSP, PSnDCG and R at each k.

    `ranked` is rows by at least the largest k, padded with -1. Row `i` truly has the one or more
    labels `truth[offsets[i]:offsets[i + 1]]`, where -1 is a label that the model cannot give.
    `weights` has the inverse propensity of each entry of `truth`.
    """
    n_rows, n_true = len(ranked), np.diff(offsets)
    rows = np.repeat(np.arange(n_rows), n_true)
    given_rank = _ranks(ranked, rows, truth)
    best_rank = np.empty(len(truth), np.int64)
    best_rank[np.lexsort((-weights, rows))] = np.arange(len(truth)) - offsets[rows]
    ideal_gains = np.cumsum(_discount(np.arange(max(ks))))

    def gains(ranks: Longs, k: int) -> Reals:
        ideal = ideal_gains[np.minimum(n_true, k) - 1]
        shares: Reals = (ranks < k) * _discount(ranks) / ideal[rows]
        return shares

    families: dict[str, Callable[[int], float]] = {
        "P": lambda k: (given_rank < k).sum() / (k * n_rows),
        "nDCG": lambda k: gains(given_rank, k).sum() / n_rows,
        "PSP": lambda k: weights[given_rank < k].sum() / weights[best_rank < k].sum(),
        "PSnDCG": lambda k: (
            (weights * gains(given_rank, k)).sum() / (weights * gains(best_rank, k)).sum()
        ),
        "R": lambda k: ((given_rank < k) / n_true[rows]).sum() / n_rows,
    }
    return {f"{name}@{k}": 100 * float(at(k)) for name, at in families.items() for k in ks}


def _discount(ranks: Longs) -> Reals:
    discounts: Reals = 1 / np.log2(ranks + 2.0)
    return discounts


def _ranks(ranked: NDArray[np.integer], rows: Longs, truth: Longs) -> Longs:
    """Where each true label stands in its row's ranking, from 0; past the end if it is absent."""
    depth = ranked.shape[1]
    ranks = np.full(len(truth), depth, np.int64)
    for rank in range(depth):
        ranks[(ranked[rows, rank] == truth) & (truth >= 0)] = rank
    return ranks
