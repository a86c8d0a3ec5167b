"""Finding the labels whose vectors are nearest to a row's, by a beam search of their clusters."""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Longs
from model_store.kernels.heap import keep_smallest, key_index, make_key
from model_store.kernels.jit import helper, routine
from model_store.kernels.simd import float_bits, prefetch
from model_store.model.embeddings import N_DIMENSIONS, Clusters, Shorts, Vectors8, dot

_LINE = 64  # bytes
SHIFT = np.float32(4)  # is added to every product, so that its bits sort as it does


class Beams(NamedTuple):
    """Scratch: the nodes that are kept on two levels."""

    this: Longs
    next: Longs


@routine
def find_nearest(
    labels: Vectors8, clusters: Clusters, vector: Shorts, beams: Beams, width: int, keys: Longs
) -> int:
    """Write the nearest labels, as many as fit and in no order, and give their number.

    Each is the bits of its cosine plus `SHIFT`, negated, and its position.
    """
    level, below, children = beams.this, beams.next, clusters.children
    level[0], n_nodes, n_labels = 0, 1, 0
    while n_nodes:
        n_below = 0
        for i in range(n_nodes):
            node, coming = key_index(level[i]), key_index(level[min(i + 1, n_nodes - 1)])
            _prefetch_below(labels, clusters, coming)
            for child in range(children[node], children[node + 1]):
                n_below = keep_smallest(
                    below, n_below, width, _key(clusters.centres, child, vector)
                )
            if children[node] == children[node + 1]:
                for at in range(clusters.starts[node], clusters.stops[node]):
                    n_labels = keep_smallest(keys, n_labels, len(keys), _key(labels, at, vector))
        level, below, n_nodes = below, level, n_below
    return n_labels


@helper
def _key(vectors: Vectors8, i: int, vector: Shorts) -> int:
    return make_key(-float_bits(dot(vectors, i, vector) + SHIFT), i)


@helper
def _prefetch_below(labels: Vectors8, clusters: Clusters, node: int) -> None:
    """The vectors of a node's children, or of a leaf's labels."""
    values, scales = clusters.centres
    start, stop = clusters.children[node], clusters.children[node + 1]
    if start == stop:
        (values, scales), start, stop = labels, clusters.starts[node], clusters.stops[node]
    prefetch(scales, start)
    prefetch(scales, stop - 1)
    for at in range(start * N_DIMENSIONS, stop * N_DIMENSIONS, _LINE):
        prefetch(values, at)
