"""Training one part of the table: a softmax over each batch's labels, by Adagrad.

It runs on one thread, so its result does not depend on how many there are.
"""

import math
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Floats, Indices
from model_store.kernels.exponential import exp_minus
from model_store.kernels.jit import helper, kernel, routine
from model_store.kernels.simd import (
    N_LANES,
    load,
    padded,
    splat,
    store,
    sum_lanes,
    unsigned,
)
from model_store.model.embeddings import PART_SIZE
from trainer.embeddings.batches import BATCH, Batch, Course, draw_batch, new_batch
from trainer.embeddings.encoding import AHEAD, encode, prefetch_row
from trainer.embeddings.lessons import Lessons, count_rows

_RATE = 0.4  # for half of the course, after which it falls to 0
_SHARPNESS = 15.0  # a cosine times this is a logit


class Part(NamedTuple):
    table: Floats  # its rows by `PART_SIZE`
    squares: Floats  # by row: Adagrad's sum


@kernel
def descend(lessons: Lessons, course: Course, start: int, stop: int, part: Part) -> None:
    """Learn from these batches of the course."""
    batch, errors = new_batch(lessons), np.empty(BATCH * BATCH, np.float32)
    vectors, slopes = np.empty((2, 2 * BATCH * PART_SIZE), np.float32)
    lengths, turned = np.empty(2 * BATCH, np.float32), np.empty(PART_SIZE * BATCH, np.float32)
    labels, offsets = vectors[BATCH * PART_SIZE :], batch.offsets
    for number in range(start, stop):
        n_labels = draw_batch(lessons, course, number, batch)
        width = padded(n_labels)
        labels[n_labels * PART_SIZE : width * PART_SIZE] = 0
        for i in range(BATCH + n_labels):
            pieces, size = batch.pieces[offsets[i] :], offsets[i + 1] - offsets[i]
            lengths[i] = encode(part.table, lessons.weights, pieces, size, vectors[i * PART_SIZE :])
        for label in range(width):
            for at in range(PART_SIZE):
                turned[unsigned(at * width + label)] = labels[unsigned(label * PART_SIZE + at)]
        _multiply(vectors, PART_SIZE, 1, turned, BATCH, PART_SIZE, width, errors)
        for i in range(BATCH):
            _softmax_errors(lessons, batch, i, n_labels, errors[i * width : (i + 1) * width])
        _multiply(errors, width, 1, labels, BATCH, width, PART_SIZE, slopes)
        _multiply(errors, 1, width, vectors, width, BATCH, PART_SIZE, slopes[BATCH * PART_SIZE :])
        rate = _RATE * min(1, 2 * (1 - number / course.n_batches))
        for i in range(BATCH + n_labels):
            slope = slopes[i * PART_SIZE : (i + 1) * PART_SIZE]
            square = _before_scaling(vectors[i * PART_SIZE :], lengths[i], slope)
            _step(
                batch.pieces[offsets[i] :], offsets[i + 1] - offsets[i], slope, square, rate, part
            )
        for text in batch.texts[BATCH : BATCH + n_labels]:
            batch.slots[text - count_rows(lessons)] = 0


@helper
def _softmax_errors(lessons: Lessons, batch: Batch, i: int, n_labels: int, cosines: Floats) -> None:
    """Overwrite each cosine with the label's probability minus its share of the row's weight."""
    cosines[n_labels:] = -1000
    totals = splat(0)
    for at in range(0, len(cosines), N_LANES):
        odds = exp_minus(_SHARPNESS * (1.001 - load(cosines, at)))
        store(cosines, at, odds)
        totals += odds
    factor = 1 / sum_lanes(totals)
    for at in range(0, len(cosines), N_LANES):
        store(cosines, at, factor * load(cosines, at))
    offsets, labels, weights = lessons.row_labels
    row, slots, total = batch.texts[i], batch.slots, 0.0
    for at in range(offsets[row], offsets[row + 1]):
        total += weights[at] * (slots[labels[at]] > 0)
    for at in range(offsets[row], offsets[row + 1]):
        if slots[labels[at]]:
            cosines[slots[labels[at]] - 1] -= weights[at] / total


@helper
def _before_scaling(vector: Floats, length: float, slope: Floats) -> float:
    """Carry the slope back through the scaling to unit length. Gives its squared length."""
    along = squares = splat(0)
    for at in range(0, PART_SIZE, N_LANES):
        along += load(slope, at) * load(vector, at)
    for at in range(0, PART_SIZE, N_LANES):
        across = (load(slope, at) - sum_lanes(along) * load(vector, at)) * (1 / length)
        store(slope, at, across)
        squares += across * across
    square: float = sum_lanes(squares)
    return square


@helper
def _step(
    pieces: Indices, size: int, slope: Floats, square: float, rate: float, part: Part
) -> None:
    """Move the first `size` pieces against the slope."""
    table, squares = part
    a, b = load(slope, 0), load(slope, N_LANES)
    c, d = load(slope, 2 * N_LANES), load(slope, 3 * N_LANES)
    for at in range(size):
        prefetch_row(table, squares, pieces[at + AHEAD])
        squares[pieces[at]] += square
        first, step = pieces[at] * PART_SIZE, np.float32(rate) / math.sqrt(squares[pieces[at]])
        store(table, first, load(table, first) - step * a)
        store(table, first + N_LANES, load(table, first + N_LANES) - step * b)
        store(table, first + 2 * N_LANES, load(table, first + 2 * N_LANES) - step * c)
        store(table, first + 3 * N_LANES, load(table, first + 3 * N_LANES) - step * d)


@routine
def _multiply(
    left: Floats, down: int, across: int, right: Floats, m: int, k: int, n: int, product: Floats
) -> None:
    """Matrices of m by k and k by n, where 4 divides m and 16 divides n.

    The items of `left` are `down` apart in a column, and `across` apart in a row. BLAS is not used,
    because its result may depend on its threads.
    """
    for i in range(0, m, 4):
        for j in range(0, n, N_LANES):
            a = b = c = d = splat(0)
            for step in range(k):
                lanes, at = load(right, step * n + j), i * down + step * across
                a += left[unsigned(at)] * lanes
                b += left[unsigned(at + down)] * lanes
                c += left[unsigned(at + 2 * down)] * lanes
                d += left[unsigned(at + 3 * down)] * lanes
            for row, lanes in enumerate((a, b, c, d)):
                store(product, (i + row) * n + j, lanes)
