"""Scratch arrays for one kernel call, cut from a buffer that each thread keeps.

A search needs some forty. Allocating them, and counting their references, took a tenth of its time.
"""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Longs
from model_store.kernels.jit import allocator, helper
from model_store.kernels.simd import borrow

Arena = Longs  # its first item is how many of its items are in use

_BYTES = 3 * 2**20  # a plain search takes a tenth of this, and only what it takes is in memory
_LINE = 8  # items in a cache line


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.arena: Arena = np.empty(_BYTES // 8, np.int64)


this_thread = _PerThread()


@helper
def reset(arena: Arena) -> None:
    """Each call does this first. It must return no array that it has taken."""
    arena[0] = _LINE - (arena.ctypes.data // np.uint64(8)) % np.uint64(_LINE)


@allocator
def take(arena: Arena, count: int, dtype: Any) -> NDArray[Any]:
    """As `np.empty`, which it calls when the arena has no room."""
    array: NDArray[Any] = borrow(arena, arena[0], count, dtype)
    end = arena[0] + (array.nbytes // (8 * _LINE) + 1) * _LINE
    if end > len(arena):
        return np.empty(count, dtype)
    arena[0] = end
    return array
