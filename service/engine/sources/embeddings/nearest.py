"""Finding the labels whose vectors are nearest to a row's, by a beam search of their clusters."""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Indices, Longs
from model_store.kernels.bitmaps import has
from model_store.kernels.heap import keep_smallest, key_index, make_key
from model_store.kernels.jit import helper, routine
from model_store.kernels.simd import float_bits, prefetch
from model_store.model.embeddings import VECTOR_BYTES, Clusters, PackedVectors, Shorts, dot
from model_store.model.label_table import number_at, place_of
from service.engine.eligibility.selection import Selection, count_open, list_open
from service.engine.plan import DEEPEST, FEW_ADS

SHIFT = np.float32(4)  # is added to every product, so that its bits sort as it does

_AHEAD = 16  # vectors
_LEAST_BEAM = 6  # of a plain search. From 2^16 labels on it is 2 wider each time they double.
_FEWEST_IN_A_LEAF = 16
_LABELS_A_NODE = 4  # a deeper one has a node in its beam for every so many labels
_MOST_COMPARED, _WIDENING = 2048, 0.4  # open ads; and the power of their rarity that widens a beam
_WIDEST = DEEPEST // _LABELS_A_NODE


class Beams(NamedTuple):
    """Scratch: the nodes that are kept on two levels."""

    this: Longs
    next: Longs


@helper
def new_beams(arena: Arena) -> Beams:
    """`this` also has room for the positions of the ads that a selection lists."""
    return Beams(take(arena, DEEPEST, np.int64), take(arena, _WIDEST, np.int64))


@helper
def beam_width(labels: PackedVectors, depth: int) -> int:
    width, n_labels = _LEAST_BEAM + 0, len(labels.scales)
    while n_labels >= 2**16:
        width, n_labels = width + 2, n_labels >> 1
    return max(width, depth // _LABELS_A_NODE)


@routine
def find_open(
    labels: PackedVectors,
    clusters: Clusters,
    numbers: Indices,
    selection: Selection,
    vector: Shorts,
    beams: Beams,
    keys: Longs,
) -> int:
    """As `find_nearest`, among a catalogue's open ads. If they are few, it compares every one.

    Else the beam is as much wider as they are rare. If it still finds too few, because they are all
    about something else, it compares the first of them, so that the list is not left short.
    """
    n_open, most = count_open(selection), _MOST_COMPARED + 0
    if n_open > min(max(_MOST_COMPARED, len(keys)), len(numbers)):
        rarity = (64 * len(selection.open) / n_open) ** _WIDENING
        width = min(int(beam_width(labels, len(keys)) * rarity), _WIDEST)
        size = find_nearest(labels, clusters, selection.open, numbers, vector, beams, width, keys)
        if 2 * size >= len(keys) or width * _FEWEST_IN_A_LEAF >= len(numbers):
            return size
        most = FEW_ADS
    positions, n_positions, size = beams.this, 0, 0
    for label in selection.listed[: list_open(selection)]:
        place = place_of(numbers, label)
        positions[n_positions] = clusters.positions[place]
        n_positions += number_at(numbers, place) == label
        if n_positions == max(most, len(keys)):
            break
    for i in range(n_positions):
        _prefetch_vector(labels, positions[min(i + _AHEAD, n_positions - 1)])
        size = keep_smallest(keys, size, len(keys), _key(labels, positions[i], vector))
    return size


@routine
def find_nearest(
    labels: PackedVectors,
    clusters: Clusters,
    open: Longs,
    numbers: Indices,
    vector: Shorts,
    beams: Beams,
    width: int,
    keys: Longs,
) -> int:
    """Write the nearest labels, as many as fit and in no order, and give their number.

    Each is the bits of its cosine plus `SHIFT`, negated, and its position. Unless the bitmap `open`
    is empty, only labels whose `numbers` are in it count.
    """
    level, below, children = beams.this, beams.next, clusters.children
    level[0], n_nodes, n_labels = 0, 1, 0
    while n_nodes:
        n_below = 0
        _prefetch_nodes(clusters, level[:n_nodes], len(open) > 0)
        for i in range(n_nodes):
            node, coming = key_index(level[i]), key_index(level[min(i + 1, n_nodes - 1)])
            _prefetch_below(labels, clusters, open, numbers, coming)
            for child in range(children[node], children[node + 1]):
                n_below = keep_smallest(
                    below, n_below, width, _key(clusters.centres, child, vector)
                )
            if children[node] == children[node + 1]:
                for at in range(clusters.starts[node], clusters.stops[node]):
                    if _is_open(clusters, open, numbers, at):
                        n_labels = keep_smallest(
                            keys, n_labels, len(keys), _key(labels, at, vector)
                        )
        level, below, n_nodes = below, level, n_below
    return n_labels


@helper
def _is_open(clusters: Clusters, open: Longs, numbers: Indices, position: int) -> bool:
    return len(open) == 0 or has(open, number_at(numbers, clusters.places[position] + 0))


@helper
def _key(vectors: PackedVectors, i: int, vector: Shorts) -> int:
    return make_key(-float_bits(dot(vectors, i, vector) + SHIFT), i)


@helper
def _prefetch_vector(vectors: PackedVectors, i: int) -> None:
    prefetch(vectors.scales, i)
    prefetch(vectors.values, i * VECTOR_BYTES)


@helper
def _prefetch_nodes(clusters: Clusters, keys: Longs, with_places: bool) -> None:
    for key in keys:
        prefetch(clusters.children, key_index(key))
        prefetch(clusters.starts, key_index(key))
        prefetch(clusters.stops, key_index(key))
    for key in keys[: len(keys) * with_places]:
        prefetch(clusters.places, clusters.starts[key_index(key)])
        prefetch(clusters.places, clusters.stops[key_index(key)] - 1)


@helper
def _prefetch_below(
    labels: PackedVectors, clusters: Clusters, open: Longs, numbers: Indices, node: int
) -> None:
    """The vectors of a node's children, or of a leaf's open labels."""
    values, scales = clusters.centres
    start, stop = clusters.children[node], clusters.children[node + 1]
    if start == stop:
        (values, scales), start, stop = labels, clusters.starts[node], clusters.stops[node]
        if len(open):
            for at in range(start, stop):
                if _is_open(clusters, open, numbers, at):
                    _prefetch_vector(labels, at)
            return
    prefetch(scales, start)
    prefetch(scales, stop - 1)
    for at in range(start, stop):
        prefetch(values, at * VECTOR_BYTES)
