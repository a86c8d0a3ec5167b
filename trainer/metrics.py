"""The metrics of the paper's Table 1, and recall, in percent."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Longs, Reals, rows_of

FAMILIES = "P", "nDCG", "PSP", "PSnDCG", "R"
ABSENT = 2**31 - 1  # the rank of a label that is not in the ranking


class Ratio(NamedTuple):
    """Every metric is one sum over the rows divided by another. These are each row's terms."""

    gained: Reals
    possible: Reals

    def percent(self) -> float:
        return 100 * float(self.gained.sum() / self.possible.sum())


class Scorer:
    """Row `i` has the one or more true labels at `offsets[i]:offsets[i + 1]`, and `weights` has the
    inverse propensity of each.
    """

    def __init__(self, offsets: Longs, weights: Reals) -> None:
        self._weights, self._n_true, self._rows = weights, np.diff(offsets), rows_of(offsets)
        self._best_ranks = np.empty(len(weights), np.int64)
        heaviest_first = np.lexsort((-weights, self._rows))
        self._best_ranks[heaviest_first] = np.arange(len(weights)) - offsets[self._rows]

    def ratios(self, ranks: Longs, k: int) -> dict[str, Ratio]:
        """Each family at k, given where `find_ranks` found the true labels."""
        weights, best, ones = self._weights, self._best_ranks, np.ones(len(self._n_true))
        ideal = np.cumsum(_discount(np.arange(k)))[np.minimum(self._n_true, k) - 1]

        def total(at: Longs, values: Reals) -> Reals:
            return np.asarray(np.bincount(self._rows, (at < k) * values), np.float64)

        def gain(at: Longs, values: Reals | float) -> Reals:
            gains: Reals = total(at, values * _discount(at)) / ideal
            return gains

        hits = total(ranks, np.ones(len(ranks)))
        return {
            "P": Ratio(hits, k * ones),
            "nDCG": Ratio(gain(ranks, 1.0), ones),
            "PSP": Ratio(total(ranks, weights), total(best, weights)),
            "PSnDCG": Ratio(gain(ranks, weights), gain(best, weights)),
            "R": Ratio(hits / self._n_true, ones),
        }

    def percents(self, ranks: Longs, k: int) -> dict[str, float]:
        return {family: ratio.percent() for family, ratio in self.ratios(ranks, k).items()}


def score_rankings(
    ranked: NDArray[np.integer], offsets: Longs, truth: Longs, weights: Reals, ks: Sequence[int]
) -> dict[str, float]:
    """P, nDCG, PSP, PSnDCG and R at each k, for the arguments of `find_ranks` and `Scorer`."""
    scorer, ranks = Scorer(offsets, weights), find_ranks(ranked, offsets, truth)
    return name_by_depth({k: scorer.percents(ranks, k) for k in ks}, ks)


def name_by_depth(at: Mapping[int, Mapping[str, float]], ks: Sequence[int]) -> dict[str, float]:
    """From `at[k][family]` to names such as `P@1`, one family after another."""
    return {f"{family}@{k}": at[k][family] for family in at[ks[0]] for k in ks}


def find_ranks(ranked: NDArray[np.integer], offsets: Longs, truth: Longs) -> Longs:
    """Where each true label first stands in its row's ranking, from 0, or `ABSENT`.

    `ranked` is padded with -1. Row `i` truly has the distinct labels
    `truth[offsets[i]:offsets[i + 1]]`, where -1 is a label that the model cannot give.
    """
    ranks = np.full(len(truth), ABSENT, np.int64)
    if len(truth):
        pairs = (rows_of(offsets) << 32) + truth
        order = np.argsort(pairs)
        rows, columns = np.nonzero(ranked >= 0)
        given = (rows << 32) + ranked[rows, columns]
        nearest = order[np.minimum(np.searchsorted(pairs[order], given), len(order) - 1)]
        is_hit = pairs[nearest] == given
        np.minimum.at(ranks, nearest[is_hit], columns[is_hit])
    return ranks


def _discount(ranks: Longs) -> Reals:
    discounts: Reals = 1 / np.log2(ranks + 2.0)
    return discounts
