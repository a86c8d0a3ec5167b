"""A quick first cut for choosing the lowest few of many costs."""

import numpy as np

from model_store.kernels.arrays import Floats
from model_store.kernels.jit import helper
from model_store.kernels.simd import N_LANES, bits_less, count_ones, load

_HIGHEST = 64.0
_HALVINGS = 10


@helper
def bound_lowest(costs: Floats, k: int) -> np.float32:
    """A limit that k or more costs are under, and not many more; infinity if none is found.

    Counting with vectors has no branches to mispredict, so bisection beats offering every cost to
    a heap. `costs` are whole vectors.
    """
    low, high = np.float32(0), np.float32(_HIGHEST)
    for _ in range(_HALVINGS if len(costs) > N_LANES else 0):
        middle, count = (low + high) * np.float32(0.5), 0
        for at in range(0, len(costs), N_LANES):
            count += count_ones(bits_less(load(costs, at), middle))
        if k <= count <= k + k // 4:
            return middle
        low, high = (middle, high) if count < k else (low, middle)
    return high if high < _HIGHEST else np.float32(np.inf)
