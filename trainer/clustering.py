"""Algorithm 2: hierarchical spherical balanced 2-means, as an order of the labels for each tree."""

from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import NamedTuple

import numpy as np

from model_store.arrays import Indices
from model_store.settings import Settings
from trainer.progress import Progress
from trainer.randomness import derive_seed
from trainer.shape import halves
from trainer.sparse import gather_vectors
from trainer.two_means import MAX_ROUNDS, balanced_two_means
from trainer.workspace import LABEL_VECTORS, Workspace

# A task splits a larger span once, and a span of this size all the way down.
_SUBTREE_LABELS = 4096


class _Subtree(NamedTuple):
    tree: int
    span: range


def cluster_labels(
    workspace: Workspace,
    n_features: int,
    settings: Settings,
    executor: Executor,
    progress: Progress,
) -> Indices:
    """Trees by labels: each tree's labels, in the order of its leaves."""
    n_labels = len(workspace.read_rows(LABEL_VECTORS).offsets) - 1
    orders = np.tile(np.arange(n_labels, dtype=np.uint32), (settings.trees, 1))
    running: dict[Future[Indices], _Subtree] = {}

    def start(tree: int, span: range) -> None:
        if len(span) > settings.max_leaf:
            subtree, labels = _Subtree(tree, span), orders[tree, span.start : span.stop]
            task = executor.submit(_order_subtree, workspace, n_features, settings, subtree, labels)
            running[task] = subtree

    for tree in range(settings.trees):
        start(tree, range(n_labels))
    done, total = 0, settings.trees * n_labels * _depth(n_labels, settings.max_leaf)
    while running:
        for task in wait(running, return_when=FIRST_COMPLETED).done:
            tree, span = running.pop(task)
            orders[tree, span.start : span.stop] = task.result()
            if len(span) > _SUBTREE_LABELS:
                for half in halves(span):
                    start(tree, half)
            done += len(span) * (
                1 if len(span) > _SUBTREE_LABELS else _depth(len(span), settings.max_leaf)
            )
            progress("Clustering", done / total)
    progress("Clustering", 1.0)
    return orders


def shuffle_labels(n_labels: int, settings: Settings) -> Indices:
    """As `cluster_labels`, with every split at random, as a probabilistic label tree has them."""
    seeds = (derive_seed(settings.seed, "split", tree) for tree in range(settings.trees))
    return np.array([np.random.default_rng(s).permutation(n_labels) for s in seeds], np.uint32)


def _depth(n_labels: int, max_leaf: int) -> int:
    return ((n_labels - 1) // max_leaf).bit_length()


def _order_subtree(
    workspace: Workspace, n_features: int, settings: Settings, subtree: _Subtree, labels: Indices
) -> Indices:
    all_vectors = workspace.read_rows(LABEL_VECTORS)
    places = np.zeros(n_features, np.uint32)
    labels, spans = labels.copy(), [subtree.span]
    for span in spans:
        members = labels[span.start - subtree.span.start : span.stop - subtree.span.start]
        vectors, features = gather_vectors(all_vectors, members, places)
        seed = derive_seed(settings.seed, "split", subtree.tree, span.start, span.stop)
        sides, _ = balanced_two_means(vectors, len(features), seed, MAX_ROUNDS)
        parts = sorted((members[sides == 1], members[sides == 0]), key=len, reverse=True)
        members[:] = np.concatenate(parts)
        if len(span) <= _SUBTREE_LABELS:
            spans += [half for half in halves(span) if len(half) > settings.max_leaf]
    return labels
