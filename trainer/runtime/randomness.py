"""Random numbers that depend on where they are used, and never on the order in which tasks run."""

import numpy as np
import xxhash

from model_store.kernels.hashing import bucket_of, combine
from model_store.kernels.jit import helper


def derive_seed(*place: int | str) -> int:
    """The seed of one step, such as (the user's seed, a tree, a node)."""
    return xxhash.xxh3_64_intdigest(repr(place).encode()) >> 1


@helper
def draw(seed: int, turn: int, limit: int) -> int:
    """The `turn`th number of a seed's sequence, from 0 up to a `limit` of at most 2^32."""
    return bucket_of(combine(np.uint64(seed), np.uint64(turn)), limit)
