"""Which of a node's weights are too small to store.

The paper drops every weight under one threshold. But a weight on a feature that few of the node's
rows have seldom changes a ranking, so Parabel raises the threshold for those. The rules were chosen
on held-out rows, and differ with and without a re-ranker.
"""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Floats, SparseRows
from model_store.kernels.jit import kernel

# The threshold for a feature that n rows have is 6 / √n times `prune`, and never under `prune`. For
# a positive weight it is at most 2.5 times `prune`.
_OF_ONE_ROW, _MOST_FOR_POSITIVE = 6.0, 2.5


class Pruning(NamedTuple):
    """Its arrays are by feature."""

    least: float  # a positive weight under this is dropped
    least_negative: Floats  # and so is a negative weight of a smaller size than this
    means: Floats  # over the node's rows. A dropped weight times this is added to the bias.
    # A positive weight is *weak* if it is under both this and half of its column's highest. Weak
    # weights are dropped too, and their column is then multiplied by
    # (its squared length with them / its squared length without them) ** power.
    least_strong: Floats
    power: float = 0.0


def flat_pruning(n_features: int, prune: float) -> Pruning:
    """As in the paper."""
    zeros = np.zeros(n_features, np.float32)
    return Pruning(prune, np.full(n_features, prune, np.float32), zeros, zeros)


def pruning_for_reranker(rows: SparseRows, n_features: int, prune: float) -> Pruning:
    """A positive weight may be all that makes a rare label a candidate, so none is weak."""
    factors, means = _rarity_factors(rows, n_features), _feature_means(rows, n_features)
    return Pruning(prune, prune * factors, means, np.zeros_like(means))


def pruning_for_ranking(rows: SparseRows, n_features: int, prune: float, is_leaf: bool) -> Pruning:
    """The trees' scores are final, so a leaf needs its negative weights to tell labels apart."""
    factors, flat = _rarity_factors(rows, n_features), flat_pruning(n_features, prune)
    strong = prune * factors.clip(max=_MOST_FOR_POSITIVE)
    if is_leaf:
        return flat._replace(least_strong=strong, power=1.0)
    return flat._replace(least_negative=prune * factors, least_strong=strong, power=0.5)


@kernel
def _rarity_factors(rows: SparseRows, n_features: int) -> Floats:
    """What each feature's threshold is multiplied by. Every feature must be in some row."""
    counts = np.zeros(n_features, np.float32)
    for at in range(len(rows.indices)):
        counts[rows.indices[at]] += 1
    for feature in range(n_features):
        counts[feature] = max(_OF_ONE_ROW / np.sqrt(np.float64(counts[feature])), 1)
    return counts


@kernel
def _feature_means(rows: SparseRows, n_features: int) -> Floats:
    sums = np.zeros(n_features, np.float32)
    for at in range(len(rows.indices)):
        sums[rows.indices[at]] += rows.values[at]
    for feature in range(n_features):
        sums[feature] /= len(rows.offsets) - 1
    return sums
