"""`exp` for 16 lanes at once. LLVM would call the C library for each."""

from model_store.kernels.jit import helper
from model_store.kernels.simd import Lanes, nearest_whole, power_of_two, where_less

_LOG2_E = 1.4426950408889634
# ln 2 in two parts. The first has so few bits that its multiples are exact.
_LN2_HIGH, _LN2_LOW = 355 / 512, -2.1219444005469057e-4
_UNDERFLOW = 88.0


@helper
def exp_minus(x: Lanes) -> Lanes:
    """exp(-x) for x from 0 up, to float32's precision. Past about 87.7 it is 0."""
    x = 0 - where_less(x, _UNDERFLOW, x, _UNDERFLOW)
    n = nearest_whole(x * _LOG2_E)
    r = x - n * _LN2_HIGH - n * _LN2_LOW
    series = 1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))))
    return (1 + r * (1 + r * series)) * power_of_two(n)
