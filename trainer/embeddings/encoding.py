"""The vectors that one part of the table gives to texts, and to labels."""

import math

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Floats, Indices
from model_store.kernels.jit import allocator, helper, kernel
from model_store.kernels.simd import (
    N_LANES,
    load,
    load_int8,
    nearest_whole,
    prefetch,
    splat,
    store,
    store_int8,
    sum_lanes,
)
from model_store.model.embeddings import MOST_PIECES, PART_SIZE, scale_part
from trainer.embeddings.lessons import NO_OWN, Lessons, count_rows

AHEAD = 96  # pieces. At 8, waiting for the table made a batch a fifth to two thirds slower.
# A label's vector gains this much of its rows' direction, which is worth 0.3 points of P@5.
_ROWS_WEIGHT = 0.5


@kernel
def encode_rows(
    lessons: Lessons, table: Floats, of_rows: NDArray[np.int8], count: int, start: int
) -> None:
    """Fill these rows of `of_rows`, which is rows by `PART_SIZE`, in steps of 1/127."""
    offsets, stop = lessons.offsets, min(start + count, count_rows(lessons))
    pieces, vector = _copy_pieces(lessons, start, stop), np.empty(PART_SIZE, np.float32)
    for row in range(start, stop):
        some, size = pieces[offsets[row] - offsets[start] :], offsets[row + 1] - offsets[row]
        encode(table, lessons.weights, some, size, vector)
        for at in range(0, PART_SIZE, N_LANES):
            store_int8(of_rows, row * PART_SIZE + at, nearest_whole(127 * load(vector, at)))


@kernel
def encode_labels(
    lessons: Lessons, table: Floats, of_rows: NDArray[np.int8], start: int, vectors: Floats
) -> None:
    """Fill `vectors`, which is labels from the place `start` on by `PART_SIZE`."""
    pieces, centre = np.zeros(MOST_PIECES + 1 + AHEAD, np.uint32), np.empty(PART_SIZE, np.float32)
    offsets, rows, weights = lessons.label_rows
    for i in range(len(vectors)):
        text, own, vector = count_rows(lessons) + start + i, lessons.own[start + i], vectors[i]
        size = lessons.offsets[text + 1] - lessons.offsets[text]
        for at in range(size):
            pieces[at] = lessons.texts[lessons.offsets[text] + at]
        pieces[size] = own
        encode(table, lessons.weights, pieces, size + (own != NO_OWN), vector)
        centre[:] = 0
        for pair in range(offsets[start + i], offsets[start + i + 1]):
            prefetch(of_rows, rows[min(pair + N_LANES, len(rows) - 1)] * PART_SIZE)
            for at in range(0, PART_SIZE, N_LANES):
                term = weights[pair] * load_int8(of_rows, rows[pair] * PART_SIZE + at)
                store(centre, at, load(centre, at) + term)
        scale_part(_ROWS_WEIGHT, centre)
        for at in range(PART_SIZE):
            vector[at] += centre[at]
        scale_part(1.0, vector)


@allocator
def _copy_pieces(lessons: Lessons, start: int, stop: int) -> Indices:
    """Of some texts, with room to look ahead."""
    given = lessons.texts[lessons.offsets[start] : lessons.offsets[stop]]
    pieces = np.zeros(len(given) + AHEAD, np.uint32)
    for at in range(len(given)):
        pieces[at] = given[at]
    return pieces


@helper
def encode(table: Floats, weights: Floats, pieces: Indices, size: int, vector: Floats) -> float:
    """Write the vector of the first `size` pieces, of length 1 or 0. Gives the length it had."""
    a = b = c = d = splat(0)
    for at in range(size):
        prefetch_row(table, weights, pieces[at + AHEAD])
        first, weight = pieces[at] * PART_SIZE, weights[pieces[at]]
        a += weight * load(table, first)
        b += weight * load(table, first + N_LANES)
        c += weight * load(table, first + 2 * N_LANES)
        d += weight * load(table, first + 3 * N_LANES)
    length = max(math.sqrt(sum_lanes(a * a + b * b + c * c + d * d)), 1e-6)
    for i, lanes in enumerate((a, b, c, d)):
        store(vector, i * N_LANES, lanes * (1 / length))
    return length


@helper
def prefetch_row(table: Floats, numbers: Floats, row: int) -> None:
    """A row of the table, and its item in an array that has one number for each row."""
    prefetch(numbers, row)
    for lane in range(0, PART_SIZE, N_LANES):
        prefetch(table, row * PART_SIZE + lane)
