"""One 64-bit mixer, for the fingerprints of terms and for random numbers."""

import numpy as np

from model_store.kernels.jit import helper


@helper
def mix(bits: np.uint64) -> np.uint64:
    """SplitMix64's output function: a bijection in which every bit affects every other."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def combine(first: np.uint64, second: np.uint64) -> np.uint64:
    """A hash of two numbers that depends on their order."""
    return mix(first * np.uint64(0x9E3779B97F4A7C15) + second + np.uint64(1))


@helper
def bucket_of(bits: np.uint64, n_buckets: int) -> int:
    """A number under `n_buckets`, which is at most 2^32. It never falls as the hash rises."""
    return int(np.int64(((bits >> np.uint64(32)) * np.uint64(n_buckets)) >> np.uint64(32)))
