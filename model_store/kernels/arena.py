"""Scratch arrays for one kernel call, cut from a buffer that each thread keeps.

A search needs some forty. Allocating them and counting their references would take a tenth of it.
"""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Longs
from model_store.kernels.jit import helper, lender, routine
from model_store.kernels.simd import allocate, array_at, borrow, free

# It starts with how many of its items are in use, and the address of the last block that did not
# fit, or 0. Each such block starts with the address of the one before.
Arena = Longs
_N_USED, _LAST_BLOCK = range(2)

# Then come the parts that no call resets, at these bytes. They start as zeros. The words source
# keeps its memo of like words in the first, and its labels' running gains in the other two.
MEMO, CELLS, LAST_MARK = 0, 2**20, 2**20 + 2**19
KEPT_BYTES = LAST_MARK + 64
# A plain search takes a tenth of this, and only what it takes is in memory. From 4 MiB in all,
# numpy would ask for huge pages.
_BYTES = 2500 * 2**10
_LINE = 8  # items in a cache line


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.arena: Arena = np.zeros((KEPT_BYTES + _BYTES) // 8, np.int64)


this_thread = _PerThread()


@helper
def reset(arena: Arena) -> None:
    """Free all that was taken. Each call does this first and last, and returns none of it."""
    arena[_N_USED] = _first_line(arena) + KEPT_BYTES // 8
    while arena[_LAST_BLOCK]:
        block = arena[_LAST_BLOCK]
        arena[_LAST_BLOCK] = array_at(block, 1, np.int64)[0]
        free(block)


@lender
def take_kept(arena: Arena, part: int, count: int, dtype: Any) -> NDArray[Any]:
    """What this thread's last call left in one of the kept parts."""
    array: NDArray[Any] = borrow(arena, _first_line(arena) + part // 8, count, dtype)
    return array


@helper
def _first_line(arena: Arena) -> int:
    return int(_LINE + (-np.int64(arena.ctypes.data) >> 3) % _LINE)


@lender
def take(arena: Arena, count: int, dtype: Any) -> NDArray[Any]:
    """As `np.empty`. The array counts no references, and lasts until the next `reset`."""
    array: NDArray[Any] = array_at(_claim(arena, array_at(0, count, dtype).nbytes), count, dtype)
    return array


@routine
def _claim(arena: Arena, n_bytes: int) -> int:
    """The address of a cache line, with room after it."""
    start, line = arena[_N_USED], 8 * _LINE
    end = start + (n_bytes // line + 1) * _LINE
    if end <= len(arena):
        arena[_N_USED] = end
        return int(np.int64(arena.ctypes.data) + 8 * start)
    block: int = allocate(n_bytes + line)
    if block == 0:
        raise MemoryError("no memory is left for a search")
    array_at(block, 1, np.int64)[0], arena[_LAST_BLOCK] = arena[_LAST_BLOCK], block
    return (block + line) & -line
