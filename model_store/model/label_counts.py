"""The labels that a model can give, and how rare each is."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Indices, Longs, Reals


class LabelCounts(NamedTuple):
    """The labels that were trained, ascending, and how many rows carried each.

    Numbered labels may have gaps, so what is stored for each label is in the order of this list: at
    the label's *place*.
    """

    labels: Indices
    counts: Indices

    def places(self, numbers: NDArray[Any]) -> Longs:
        """The place of each label, or -1 for one that was not trained."""
        places = np.searchsorted(self.labels, numbers.astype(np.uint32))
        places = np.minimum(places, len(self.labels) - 1)
        return np.where(self.labels[places] == numbers, places, -1)

    def of(self, numbers: NDArray[Any]) -> Longs:
        places = self.places(numbers)
        return np.where(places >= 0, self.counts[places], 0).astype(np.int64)


def inverse_propensities(counts: NDArray[np.integer], n_rows: int, a: float, b: float) -> Reals:
    """1/p of labels that `counts` of the `n_rows` training rows carried (Jain et al. 2016)."""
    # Under three rows the formula would fall below 1, or below 0.
    scale = max(np.log(n_rows) - 1, 0) * (b + 1) ** a
    weights: Reals = 1 + scale * (counts + float(b)) ** -a
    return weights
