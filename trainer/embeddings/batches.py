"""Drawing a batch: pairs of a row and a label, as the rows of the table that their texts sum."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Indices, Longs
from model_store.kernels.heap import lower_bound
from model_store.kernels.jit import allocator, helper
from model_store.kernels.simd import prefetch, unsigned
from model_store.model.embeddings import MOST_PIECES
from trainer.embeddings.lessons import NO_OWN, Lessons, count_rows
from trainer.runtime.randomness import draw

BATCH = 256  # pairs

# Pairs come in runs from one neighbourhood of a tree, so that some wrong labels are hard ones.
# Long runs suit some data and short ones other data, so each part of the table has its own length.
RUNS, _NEIGHBOURS = (4, 32), 100
_ALONE = 4  # one time in four a label goes without its own vector, as a new label always must


class Course(NamedTuple):
    """What batches are drawn from."""

    order: Indices  # the labels, with similar ones side by side
    pairs_before: Longs  # for each label in that order, how many pairs the earlier ones have
    seed: int
    n_batches: int
    run: int  # how many pairs in a row come from one neighbourhood


class Batch(NamedTuple):
    """`BATCH` rows, and then their distinct labels."""

    texts: Longs  # as `Lessons` numbers them
    offsets: Longs
    pieces: Indices
    slots: NDArray[np.int16]  # by place: where a label is among the batch's, from 1; or else 0


@allocator
def new_batch(lessons: Lessons) -> Batch:
    return Batch(
        np.empty(2 * BATCH, np.int64),
        np.zeros(2 * BATCH + 1, np.int64),
        np.zeros(2 * BATCH * (MOST_PIECES + 2), np.uint32),  # with room to look ahead
        np.zeros(len(lessons.own), np.int16),
    )


@helper
def draw_batch(lessons: Lessons, course: Course, number: int, batch: Batch) -> int:
    """Gives how many labels it has. `slots` must be all zeros."""
    n_labels, size = _draw_pairs(lessons, course, number, batch), 0
    texts, n_rows = batch.texts[: BATCH + n_labels], count_rows(lessons)
    for text in texts:
        prefetch(lessons.texts, lessons.offsets[text])
    for i, text in enumerate(texts):
        start, stop = lessons.offsets[text], lessons.offsets[text + 1]
        for at in range(start, stop):
            batch.pieces[unsigned(size + at - start)] = lessons.texts[unsigned(at)]
        size += stop - start
        if i >= BATCH and lessons.own[text - n_rows] != NO_OWN:
            batch.pieces[size] = lessons.own[text - n_rows]
            size += start == stop or draw(course.seed + 1, 2 * BATCH * number + i, _ALONE) > 0
        batch.offsets[i + 1] = size
    return n_labels


@helper
def _draw_pairs(lessons: Lessons, course: Course, number: int, batch: Batch) -> int:
    order, before, label_rows = course.order, course.pairs_before, lessons.label_rows
    n_pairs, n_labels, first = before[-1], 0, 0
    span = min(_NEIGHBOURS * n_pairs // len(order) + 1, n_pairs)
    for i in range(BATCH):
        turn = 2 * (number * BATCH + i)
        first = first if i % course.run else draw(course.seed, turn, n_pairs)
        pair = (first + draw(course.seed, turn + 1, span)) % n_pairs
        position = lower_bound(before, 0, len(before), pair + 1) - 1
        label = order[position]
        batch.texts[i] = label_rows.indices[label_rows.offsets[label] + pair - before[position]]
        prefetch(lessons.offsets, batch.texts[i])
        prefetch(lessons.row_labels.offsets, batch.texts[i])
        if batch.slots[label] == 0:
            batch.texts[BATCH + n_labels] = count_rows(lessons) + label
            batch.slots[label] = n_labels = n_labels + 1
    return n_labels
