"""Which of a node's weights are too small to store.

A weight on a feature that few of the node's rows have seldom changes a ranking: the feature must
come back, in a row for which that label is a contender. So those must be larger to stay. Which of
them can go was chosen on held-out rows, and differs with and without a re-ranker.
"""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Floats, SparseRows
from model_store.kernels.jit import kernel

# Times `prune`. For a feature of one row, and it falls as the root of the rows.
_OF_ONE_ROW, _MOST_FOR_POSITIVE = 6.0, 2.5


class Pruning(NamedTuple):
    """Its arrays are by feature."""

    least: float  # that a positive weight must be
    least_negative: Floats
    means: Floats  # over the node's rows. The bias takes over that much of what goes.
    # A positive weight under this is *weak*, unless it is half of its column's highest. Those go
    # too, and the column is scaled by its squared length with them over that without, to `power`.
    least_strong: Floats
    power: float = 0.0


def flat_pruning(n_features: int, prune: float) -> Pruning:
    """As in the paper."""
    zeros = np.zeros(n_features, np.float32)
    return Pruning(prune, np.full(n_features, prune, np.float32), zeros, zeros)


def pruning_for_reranker(rows: SparseRows, n_features: int, prune: float) -> Pruning:
    """A positive weight may be all that makes a rare label a candidate, so none is weak."""
    factors, means = _weigh_features(rows, n_features)
    return Pruning(prune, prune * factors, means, np.zeros_like(means))


def pruning_for_ranking(rows: SparseRows, n_features: int, prune: float, is_leaf: bool) -> Pruning:
    """The trees' scores are final, so a leaf needs its negative weights to tell labels apart."""
    factors, flat = _weigh_features(rows, n_features)[0], flat_pruning(n_features, prune)
    strong = prune * factors.clip(max=_MOST_FOR_POSITIVE)
    if is_leaf:
        return flat._replace(least_strong=strong, power=1.0)
    return flat._replace(least_negative=prune * factors, least_strong=strong, power=0.5)


@kernel
def _weigh_features(rows: SparseRows, n_features: int) -> tuple[Floats, Floats]:
    """Each one's factor for its rarity, and its mean. Each is in some row."""
    counts, sums = np.zeros(n_features, np.float32), np.zeros(n_features, np.float32)
    for at in range(len(rows.indices)):
        counts[rows.indices[at]] += 1
        sums[rows.indices[at]] += rows.values[at]
    for feature in range(n_features):
        counts[feature] = max(_OF_ONE_ROW / np.sqrt(np.float64(counts[feature])), 1)
        sums[feature] /= len(rows.offsets) - 1
    return counts, sums
