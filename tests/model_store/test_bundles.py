import gc
from typing import NamedTuple

import numpy as np
import pytest

from model_store.kernels.arena import KEPT_BYTES, reset, take
from model_store.kernels.bundles import bind
from model_store.kernels.jit import kernel
from model_store.kernels.references import unbundle


class Inner(NamedTuple):
    small: np.ndarray
    empty: np.ndarray


class Outer(NamedTuple):
    number: int
    inner: Inner
    floats: np.ndarray


@kernel
def look(kind, words, i):
    outer = unbundle(kind, words)
    return outer.number, outer.inner.small[i], len(outer.inner.empty), outer.floats[1:].sum()


def test_bound_kernel_sees_the_arrays_and_keeps_them_alive():
    inner = Inner(np.arange(2**20).astype(np.uint8), np.empty(0, np.int64))
    call = bind(look, Outer(-3, inner, np.array([9, 1, 2], np.float32)), 0)
    del inner
    gc.collect()
    np.zeros(2**20, np.uint8).fill(1)
    assert [call(7), call(-1)] == [(-3, 7, 0, 3), (-3, 255, 0, 3)]


@pytest.mark.parametrize("wrong", [np.zeros(4)[::2], np.zeros((2, 2)), 0.5, True])
def test_what_a_bundle_would_misread_is_refused(wrong):
    with pytest.raises(TypeError, match="bundle"):
        bind(look, Outer(0, Inner(np.zeros(1), np.zeros(1)), wrong), 0)


@kernel
def fill(arena, sizes):
    reset(arena)
    arrays, sums = [], np.zeros_like(sizes)
    for i, size in enumerate(sizes):
        array = take(arena, size, np.uint16)
        array[:] = i
        arrays.append(array)
    for i, array in enumerate(arrays):
        sums[i] = array.sum()
    return sums


@pytest.mark.parametrize("room", [9, 40, 1000])
def test_arrays_from_an_arena_never_overlap_or_pass_its_end(room):
    room += KEPT_BYTES // 8
    memory, sizes = np.full(room + 100, -1), np.array([5, 32, 0, 33, 500, 1, 31])
    assert fill(memory[:room], sizes).tolist() == (sizes * np.arange(len(sizes))).tolist()
    assert (memory[room:] == -1).all()
