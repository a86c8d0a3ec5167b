"""The stages of training embeddings. Each step is skipped if its file is there."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Floats, Indices, offsets_of
from model_store.model.embeddings import N_PARTS, PART_SIZE, Embeddings
from trainer.embeddings.batches import BATCH, RUNS, Course
from trainer.embeddings.descent import Part, descend
from trainer.embeddings.lessons import NO_OWN, Lessons, make_lessons
from trainer.embeddings.packing import pack_embeddings
from trainer.prepare.examples import Examples
from trainer.runtime.arrays_on_disk import ORDERS, ArraysOnDisk
from trainer.runtime.job import Job, Task
from trainer.runtime.randomness import derive_seed
from trainer.tree.shape import Order

_STAGE, _LESSONS, _PACKED = "Embeddings", "lessons", "packed"
# Passes over the pairs. On held-out rows twice as many gained little, and large data needs fewer.
_MOST_PASSES, _FEWEST_PASSES, _ENOUGH_BATCHES = 12, 4, 10_000
# The final table goes on from the trial's. It takes this share of the batches of a fresh start, or
# this many passes if that is more.
_MORE_SHARE, _N_MORE_PASSES = 0.25, 2
_MOST_BATCHES = 2**22  # about an hour
_ROUND_BATCHES = 2**15  # of one task, after which its part is saved
_FIRST_SQUARES, _CACHE_LINE = 0.5, 64


def train_embeddings(
    examples: Examples, orders: Indices, job: Job, first: ArraysOnDisk | None = None
) -> Embeddings | None:
    """None if no piece is common enough. It goes on from the table that was learnt in `first`."""
    disk = job.disk
    if _LESSONS not in disk.names():
        disk.write(ORDERS, Order(orders[0]))
        disk.write(_LESSONS, make_lessons(examples, job))
    lessons = disk.read(_LESSONS, Lessons)
    if len(lessons.pieces.terms) == 0:
        return None
    n_batches = _count_batches(len(lessons.label_rows.indices), first is None)
    clustering = job._replace(disk=disk.inside("clusters"))
    if _PACKED not in disk.names():
        _learn(_Learner(disk, first, job.settings.seed, n_batches), job)
        tables = [disk.read(_name(part), Part).table for part in range(N_PARTS)]
        disk.write(_PACKED, pack_embeddings(lessons, tables, clustering))
    clustering.disk.discard()
    return disk.read(_PACKED, Embeddings)


def _count_batches(n_pairs: int, is_first: bool) -> int:
    one_pass = n_pairs / BATCH
    wanted = min(_MOST_PASSES * one_pass, max(_FEWEST_PASSES * one_pass, _ENOUGH_BATCHES))
    more = max(_MORE_SHARE * wanted, _N_MORE_PASSES * one_pass)
    return min(math.ceil(wanted if is_first else more), _MOST_BATCHES)


class _Learner(NamedTuple):
    disk: ArraysOnDisk
    first: ArraysOnDisk | None
    seed: int
    n_batches: int

    def name(self, part: int, n_done: int) -> str:
        """Of the file that has a part as it is after so many batches."""
        return _name(part) + f"-after-{n_done}" * (n_done < self.n_batches)

    def learn_round(self, part: int, start: int) -> None:
        disk, lessons = self.disk, self.disk.read(_LESSONS, Lessons)
        if start:
            state = _copy(disk.read(self.name(part, start), Part))
        else:
            state = _start(lessons, derive_seed(self.seed, "table", part))
            if (first := self.first) is not None:
                earlier = first.read(_LESSONS, Lessons), first.read(_name(part), Part)
                _take_over(*earlier, lessons, state)
        order = disk.read(ORDERS, Order).labels
        before = offsets_of(np.diff(lessons.label_rows.offsets)[order])
        seed = derive_seed(self.seed, "batches", part, self.first is None) >> 1
        stop = min(start + _ROUND_BATCHES, self.n_batches)
        course = Course(order, before, seed, self.n_batches, RUNS[part])
        descend(lessons, course, start, stop, state)
        disk.write(self.name(part, stop), state)


def _learn(learner: _Learner, job: Job) -> None:
    """The parts learn side by side, a round at a time, from the last round that both finished."""
    starts, names = range(0, learner.n_batches, _ROUND_BATCHES), job.disk.names()

    def files(n_done: int) -> list[str]:
        return [learner.name(part, n_done) for part in range(N_PARTS)]

    def report(start: int, stage: str, share: float) -> None:
        job.progress(stage, (starts.index(start) + share) / len(starts))

    saved = [n_done for n_done in (*starts, learner.n_batches) if names.issuperset(files(n_done))]
    for start in range(max(saved, default=0), learner.n_batches, _ROUND_BATCHES):
        tasks = [
            Task(name, 1, partial(learner.learn_round, part, start))
            for part, name in enumerate(files(start + _ROUND_BATCHES))
        ]
        job._replace(progress=partial(report, start)).run(_STAGE, tasks)
        job.disk.remove(files(start))


def _name(part: int) -> str:
    return f"part-{part}"


def _start(lessons: Lessons, seed: int) -> Part:
    """Random vectors, by which texts are already close if they have rare pieces in common."""
    n_rows = len(lessons.weights)
    table = np.random.default_rng(seed).random(dtype=np.float32, out=_new_table(n_rows))
    table -= 0.5
    table *= (12 / PART_SIZE) ** 0.5  # so that a row's length is about 1
    table[len(lessons.pieces.terms) * PART_SIZE :] *= 0.1
    return Part(table, np.full(n_rows, _FIRST_SQUARES, np.float32))


def _copy(part: Part) -> Part:
    table = _new_table(len(part.squares))
    table[:] = part.table
    return Part(table, part.squares.copy())


def _new_table(n_rows: int) -> Floats:
    """Its rows start where cache lines do."""
    room = np.empty((n_rows + 1) * PART_SIZE, np.float32)
    start = -room.ctypes.data % _CACHE_LINE // room.itemsize
    return room[start : start + n_rows * PART_SIZE]


def _take_over(earlier: Lessons, learnt: Part, lessons: Lessons, state: Part) -> None:
    """Copy the rows of the pieces and labels that both have."""
    terms = earlier.pieces.terms, lessons.pieces.terms
    _, old, new = np.intersect1d(*terms, assume_unique=True, return_indices=True)
    has_own = (earlier.own != NO_OWN) & (lessons.own != NO_OWN)
    old, new = np.append(old, earlier.own[has_own]), np.append(new, lessons.own[has_own])
    state.table.reshape(-1, PART_SIZE)[new] = learnt.table.reshape(-1, PART_SIZE)[old]
    state.squares[new] = learnt.squares[old]
