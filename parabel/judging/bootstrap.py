"""The paired bootstrap: both models are scored on the same resampled rows."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from trainer.metrics import Ratio

N_RESAMPLES = 1000
_SEED = 0


class Difference(Struct):
    """In percent. `low` to `high` is the 95% interval of `change`."""

    old: float
    new: float
    change: float
    low: float
    high: float


def bootstrap(old: Sequence[Ratio], new: Sequence[Ratio]) -> list[Difference]:
    """One difference for each metric. Each resample sums both its numerator and denominator."""
    terms = np.array([old, new])  # models by metrics by the two sums by rows
    n_rows, random = terms.shape[-1], np.random.default_rng(_SEED)
    changes = np.empty((N_RESAMPLES, len(old)))
    for change in changes:
        draws = np.bincount(random.integers(n_rows, size=n_rows), minlength=n_rows)
        # Not `@`, since the rounding of BLAS depends on the number of threads.
        sums = np.einsum("...r,r", terms, draws.astype(np.float64))
        before, after = 100 * sums[..., 0] / sums[..., 1]
        change[:] = after - before
    intervals = np.percentile(changes, [2.5, 97.5], axis=0).T.tolist()
    return [
        Difference(a.percent(), b.percent(), b.percent() - a.percent(), low, high)
        for a, b, (low, high) in zip(old, new, intervals, strict=True)
    ]
