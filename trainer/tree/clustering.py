"""Algorithm 2: hierarchical spherical balanced 2-means, as an order of the labels for each tree.

`_order_subtree` is the recursion, and `two_means` is one split. `cluster_labels` only cuts the
recursion into tasks.
"""

from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Indices, SparseRows
from model_store.model.settings import Settings
from trainer.runtime.arrays_on_disk import LABEL_VECTORS, ArraysOnDisk
from trainer.runtime.job import Job
from trainer.runtime.randomness import derive_seed
from trainer.tree.gathering import gather_vectors
from trainer.tree.shape import Order, halves
from trainer.tree.two_means import MANY_LABELS, MAX_ROUNDS, balanced_two_means, damp_common_features

# A task splits a span all the way down if it has at most 4,096 labels, or 1/128 of them all. It
# splits a larger span once, and each half is then another task.
_SUBTREE_LABELS, _N_SUBTREES = 4096, 128


class _Subtree(NamedTuple):
    tree: int
    span: range
    parent: range | None  # the span whose task put this one's labels in it
    is_whole: bool  # else only its top is split

    def name(self, span: range | None = None) -> str:
        span = span or self.span
        return f"split-{self.tree}-{span.start}-{span.stop}"


def cluster_labels(n_labels: int, n_features: int, job: Job) -> Indices:
    """A matrix with a line for each tree: its labels, in the order of its leaves.

    It clusters the `LABEL_VECTORS` on the job's disk.
    """
    settings, disk, names = job.settings, job.disk, job.disk.names()
    orders = np.tile(np.arange(n_labels, dtype=np.uint32), (settings.trees, 1))
    largest_whole = min(max(_SUBTREE_LABELS, -(-n_labels // _N_SUBTREES)), MANY_LABELS)
    running: dict[Future[None], _Subtree] = {}
    done, total = 0, settings.trees * n_labels * _depth(n_labels, settings.max_leaf)

    def start(tree: int, span: range, parent: range | None) -> None:
        if len(span) > settings.max_leaf:
            subtree = _Subtree(tree, span, parent, len(span) <= largest_whole)
            if subtree.name() in names:
                finish(subtree)
            else:
                order = partial(_order_subtree, disk, n_features, settings, subtree)
                running[job.start(subtree.name(), order)] = subtree

    def finish(subtree: _Subtree) -> None:
        nonlocal done
        tree, span, _, is_whole = subtree
        orders[tree, span.start : span.stop] = disk.read(subtree.name(), Order).labels
        done += len(span) * (_depth(len(span), settings.max_leaf) if is_whole else 1)
        job.progress("Clustering", done / total)
        for half in () if is_whole else halves(span):
            start(tree, half, span)

    for tree in range(settings.trees):
        start(tree, range(n_labels), None)
    while running:
        for task in wait(running, return_when=FIRST_COMPLETED).done:
            task.result()
            finish(running.pop(task))
    return orders


def shuffle_labels(n_labels: int, settings: Settings) -> Indices:
    """As `cluster_labels`, with every split at random, as a probabilistic label tree has them."""
    seeds = (derive_seed(settings.seed, "split", tree) for tree in range(settings.trees))
    return np.array([np.random.default_rng(s).permutation(n_labels) for s in seeds], np.uint32)


def _depth(n_labels: int, max_leaf: int) -> int:
    return ((n_labels - 1) // max_leaf).bit_length()


def _order_subtree(
    disk: ArraysOnDisk, n_features: int, settings: Settings, subtree: _Subtree
) -> None:
    """Algorithm 2: split the labels in two, and then each half, until a part fits in a leaf."""
    tree, span, parent, is_whole = subtree
    if parent is None:
        labels = np.arange(len(span), dtype=np.uint32)
    else:
        ordered = disk.read(subtree.name(parent), Order).labels
        labels = ordered[span.start - parent.start : span.stop - parent.start].copy()
    places, max_leaf = np.zeros(n_features, np.uint32), settings.max_leaf
    # Each level gathers from the last, whose features are few enough to be in cache.
    pending = [(span, disk.read_rows(LABEL_VECTORS), labels.copy())]
    while pending:
        part, vectors, which = pending.pop()
        vectors, features = gather_vectors(vectors, which, places, disk.folder)
        if len(part) > MANY_LABELS and isinstance(vectors, SparseRows):  # a copy, used only here
            damp_common_features(vectors, len(features))
        seed = derive_seed(settings.seed, "split", tree, part.start, part.stop)
        sides, _ = balanced_two_means(vectors, len(features), seed, MAX_ROUNDS)
        clusters = (np.flatnonzero(sides == side).astype(np.uint32) for side in (1, 0))
        larger, smaller = sorted(clusters, key=len, reverse=True)
        members = labels[part.start - span.start : part.stop - span.start]
        members[:] = members[np.concatenate([larger, smaller])]
        for half, which in zip(halves(part), (larger, smaller), strict=True):
            if is_whole and len(half) > max_leaf:
                pending.append((half, vectors, which))
    disk.write(subtree.name(), Order(labels))
