import gc
from typing import NamedTuple

import numpy as np
import psutil
import pytest

from model_store.kernels.arena import KEPT_BYTES, reset, take
from model_store.kernels.bundles import bind
from model_store.kernels.jit import kernel, routine
from model_store.kernels.references import hold, refer, unbundle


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


class Many(NamedTuple):
    flag: bool
    outer: Outer
    matrix: np.ndarray
    last: np.ndarray


class Nested(NamedTuple):
    first: int
    many: Many


@routine
def add_up(nested):
    flag, outer, matrix, last = nested.many
    last[0] += nested.first
    return flag * outer.number + outer.inner.small[1] + matrix[1, 2] + last[0]


@kernel
def through_references(outer, n_turns):
    totals = np.zeros(n_turns)
    for turn in range(n_turns):
        many = Many(turn == 1, outer, np.arange(6).reshape(2, 3) * turn, np.full(1, 100 * turn))
        totals[turn] = add_up(refer(Nested(1000, many))) + add_up(refer(Nested(0, refer(many))))
        hold(many)
    return totals


def test_reference_reads_as_its_tuple_does_each_time_it_is_made():
    outer = Outer(-3, Inner(np.array([0, 7], np.uint8), np.zeros(0)), np.zeros(0, np.float32))
    assert through_references(outer, 3).tolist() == [2 * 1007, 2 * 1109, 2 * 1217]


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
    reset(arena)
    return sums


@pytest.mark.parametrize("room", [9, 40, 1000])
def test_arrays_from_an_arena_never_overlap_or_pass_its_end(room):
    room += KEPT_BYTES // 8
    memory, sizes = np.full(room + 100, -1), np.array([5, 32, 0, 33, 500, 1, 31])
    memory[:2] = 0
    assert fill(memory[:room], sizes).tolist() == (sizes * np.arange(len(sizes))).tolist()
    assert (memory[room:] == -1).all()


def test_what_does_not_fit_in_an_arena_is_freed_again():
    arena, before = np.zeros(KEPT_BYTES // 8 + 9, np.int64), psutil.Process().memory_info().rss
    for _ in range(20):
        fill(arena, np.array([2**24, 2**24]))
    assert psutil.Process().memory_info().rss - before < 2**29  # of the 2^30 that it has written


def test_arena_that_can_get_no_memory_raises():
    with pytest.raises(MemoryError):
        fill(np.zeros(KEPT_BYTES // 8 + 9, np.int64), np.array([2**60]))
