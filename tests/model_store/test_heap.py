import numpy as np
import pytest

from model_store.kernels.heap import sort_spread
from model_store.kernels.jit import kernel


@kernel
def spread_sorted(numbers, limit):
    sort_spread(numbers, limit, np.full(len(numbers), -1))
    return numbers


@pytest.mark.parametrize("limit", [1, 7, 10**6, 2**31 - 1])
@pytest.mark.parametrize("size", [0, 11, 12, 100, 1024, 1025])
def test_spread_numbers_are_sorted_however_they_lie(limit, size):
    rng = np.random.default_rng(size)
    for low in 0, max(limit - 3, 0):
        numbers = rng.integers(low, limit, size)
        assert spread_sorted(numbers.copy(), limit).tolist() == sorted(numbers)
