"""From the learnt table to what a model stores: short vectors, and a tree to find labels by."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from model_store.kernels.arrays import DenseRows, Floats, Indices, Longs
from model_store.model.container import Pieces
from model_store.model.embeddings import (
    N_DIMENSIONS,
    N_PARTS,
    PART_SIZE,
    VECTOR_BYTES,
    Clusters,
    Embeddings,
    PackedVectors,
)
from trainer.embeddings.encoding import encode_labels, encode_rows
from trainer.embeddings.lessons import Lessons
from trainer.runtime.arrays_on_disk import LABEL_VECTORS
from trainer.runtime.job import Job
from trainer.runtime.progress import silent
from trainer.runtime.spill import empty_array
from trainer.tree.clustering import cluster_labels
from trainer.tree.shape import Shape, tree_shape

_MAX_LEAF, _ARITY = 32, 16
_STEP = 0.34  # of a vector's root mean square. For normal numbers, it rounds with the least error.
_SPAN, _SPANS_AT_ONCE = 2**13, 32  # vectors that a thread works on at once


def pack_embeddings(lessons: Lessons, tables: Sequence[Floats], job: Job) -> Embeddings:
    """The job's disk is for the clustering of the labels."""
    n_pieces, n_labels = len(lessons.pieces.terms), len(lessons.own)
    parts = [table.reshape(-1, PART_SIZE)[:n_pieces] for table in tables]
    table = _round(np.hstack(parts), np.arange(n_pieces, dtype=np.uint32), job)
    pieces = lessons.pieces._replace(idf=table.scales * lessons.weights[:n_pieces])

    disk = job.disk
    if LABEL_VECTORS not in disk.names():
        disk.write(LABEL_VECTORS, _label_vectors(lessons, tables, job))
    return Embeddings(pieces, table.values, *index_vectors(n_labels, job))


def index_vectors(n_labels: int, job: Job) -> tuple[PackedVectors, Clusters]:
    """For the `LABEL_VECTORS` on the job's disk."""
    settings = replace(job.settings, trees=1, max_leaf=_MAX_LEAF)
    quiet = job._replace(settings=settings, progress=silent)
    (places,) = cluster_labels(n_labels, N_DIMENSIONS, quiet)
    vectors = job.disk.read(LABEL_VECTORS, DenseRows).values.reshape(n_labels, N_DIMENSIONS)
    labels, shape = _round(vectors, places, job), tree_shape(n_labels, _MAX_LEAF, _ARITY)
    labels.scales[:] /= N_PARTS
    centres = _round(_centres(shape, vectors, places), np.arange(len(shape.starts)), job)
    positions = np.empty(n_labels, np.uint32)
    positions[places] = np.arange(n_labels)
    return labels, Clusters(*shape, centres, places, positions)


def _label_vectors(lessons: Lessons, tables: Sequence[Floats], job: Job) -> DenseRows:
    """They are the largest scratch of a run, so they are worked out as they are written."""
    n_labels, n_rows = len(lessons.own), len(lessons.row_labels.offsets) - 1
    of_rows = [empty_array(n_rows * PART_SIZE, np.int8, job.disk.folder) for _ in tables]
    for table, its in zip(tables, of_rows, strict=True):
        encode = partial(encode_rows, lessons, table, its, _SPAN)
        list(job.threads.map(encode, range(0, n_rows, _SPAN)))

    def encode_span(start: int) -> Floats:
        parts = np.empty((N_PARTS, min(_SPAN, n_labels - start), PART_SIZE), np.float32)
        for table, its, vectors in zip(tables, of_rows, parts, strict=True):
            encode_labels(lessons, table, its, start, vectors)
        return np.hstack(list(parts)).ravel()

    def spans() -> Iterator[Floats]:
        starts = range(0, n_labels, _SPAN)
        for first in range(0, len(starts), _SPANS_AT_ONCE):
            yield from job.threads.map(encode_span, starts[first : first + _SPANS_AT_ONCE])

    values: Any = Pieces(np.dtype(np.float32), n_labels * N_DIMENSIONS, spans())
    return DenseRows(np.arange(n_labels + 1) * N_DIMENSIONS, values)


def _centres(shape: Shape, vectors: Floats, places: Indices) -> Floats:
    """The direction of each node's labels."""
    sums = np.empty((len(shape.starts), N_DIMENSIONS), np.float32)
    for node in reversed(range(len(sums))):
        below = sums[shape.children[node] : shape.children[node + 1]]
        if len(below) == 0:
            below = vectors[places[shape.starts[node] : shape.stops[node]]]
        sums[node] = below.sum(axis=0)
    sums /= np.maximum(np.sqrt(np.square(sums).sum(axis=1, keepdims=True)), 1e-20)
    return sums


def _round(vectors: Floats, which: Indices | Longs, job: Job) -> PackedVectors:
    """To four bits a number. A rounded vector's scale makes its dot product with the original
    equal to the original's squared length.
    """
    values = empty_array(len(which) * VECTOR_BYTES, np.int8, job.disk.folder)
    scales = np.empty(len(which), np.float32)

    def convert(start: int) -> None:
        span = slice(start, start + _SPAN)
        some = vectors[which[span]]
        squares = np.square(some).sum(axis=1)
        steps = np.maximum(_STEP * np.sqrt(squares / N_DIMENSIONS), 1e-20)
        whole = np.clip(np.rint(some / steps[:, None]), -8, 7)
        scales[span] = np.maximum(squares / np.maximum((whole * some).sum(axis=1), 1e-20), 1e-20)
        low, high = np.hsplit(whole.astype(np.int8), N_PARTS)
        values.reshape(-1, VECTOR_BYTES)[span] = high << 4 | low & 15

    list(job.threads.map(convert, range(0, len(which), _SPAN)))
    return PackedVectors(values, scales)
