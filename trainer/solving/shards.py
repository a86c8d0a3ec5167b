"""Algorithm 1's loop over the nodes. A task trains consecutive blocks, and writes one *shard*."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import (
    Bytes,
    DenseRows,
    Floats,
    Indices,
    Longs,
    SparseRows,
    VectorRows,
    offsets_of,
)
from model_store.kernels.simd import N_LANES, whole_vectors
from model_store.model.forest import BLOCK_COLUMNS, number_blocks
from model_store.model.settings import Settings
from trainer.runtime.arrays_on_disk import LABEL_ROWS, ORDERS, ROWS, SHAPE, ArraysOnDisk
from trainer.runtime.randomness import derive_seed
from trainer.runtime.spans import split_by_size
from trainer.solving.classifiers import Classifiers, fit_classifiers
from trainer.solving.pruning import Pruning, flat_pruning, pruning_for_ranking, pruning_for_reranker
from trainer.solving.segments import encode_block, join_segments, sort_by_feature
from trainer.solving.solver import Objective
from trainer.tree.gathering import gather, gather_vectors
from trainer.tree.shape import Order, Shape

# Enough tasks to keep many cores busy, and more for a large model, so that each stays small. The
# model's bytes depend on none of these numbers.
_N_SHARDS, _SHARD_WORK, _MOST_SHARDS = 96, 2**21, 4096
_BAND_BITS = 10  # so about 1,000 bands, whose ends stay in cache while a shard is sorted
# Tolerances that ranked held-out rows as well as liblinear's 0.1 did, with a re-ranker and without.
_ROUGH, _QUICK = 0.5, 0.2
# Other rows soon undo what a step does to the bias, so longer steps took a fifth fewer passes.
_STRIDE = 1.35


class Shard(NamedTuple):
    """`Segments`, by band of features and then by block, and the scale and bias of each column."""

    features: Indices
    blocks: Indices
    sizes: Bytes
    pairs: NDArray[np.uint16]
    band_segments: Longs  # where each of the `feature_bands` starts, and where all end
    band_pairs: Longs
    scales: Floats
    biases: Floats


class DenseShard(NamedTuple):
    matrix: NDArray[np.int8]  # as in `DenseWeights`
    scales: Floats
    biases: Floats


def shard_name(blocks: range) -> str:
    return f"shard-{blocks.start}-{blocks.stop}"


def feature_bands(n_features: int) -> Longs:
    """The features are cut into equal *bands*. Gives where each starts, and where all end."""
    return np.append(np.arange(0, n_features, 1 << _band_shift(n_features)), n_features)


def plan_shards(shape: Shape, orders: Indices, n_rows: Longs) -> dict[range, int]:
    """Spans of the forest's blocks that take about equally long, with the work of each."""
    n_blocks = np.diff(_node_blocks(shape))
    n_solves = -(-np.minimum(shape.widths, BLOCK_COLUMNS) // N_LANES)
    work = []
    for order in orders:
        n_pairs = offsets_of(n_rows[order])
        work.append(np.repeat((n_pairs[shape.stops] - n_pairs[shape.starts]) * n_solves, n_blocks))
    totals = offsets_of(np.concatenate(work))
    n_shards = min(max(_N_SHARDS, int(totals[-1]) // _SHARD_WORK), _MOST_SHARDS)
    spans = split_by_size(totals, int(totals[-1]) // n_shards + 1)
    return {span: int(totals[span.stop] - totals[span.start]) for span in spans}


def train_shard(disk: ArraysOnDisk, n_features: int, settings: Settings, blocks: range) -> None:
    """Train these blocks, and write their weights in the order in which merging reads them."""
    is_dense = isinstance(disk.read_rows(ROWS), DenseRows)
    segments, matrices, scales, biases = [], [], [], []
    for block, (fitted, features, width) in zip(
        blocks, _fit_blocks(disk, n_features, settings, blocks), strict=True
    ):
        if is_dense:
            padding = (0, 0), (0, whole_vectors(n_features) - n_features)
            matrices.append(np.pad(fitted.weights.T[:width], padding).ravel())
        else:
            segments.append(encode_block(fitted.weights, features, block))
        scales.append(fitted.scales[:width])
        biases.append(fitted.biases[:width])
    columns = np.concatenate(scales), np.concatenate(biases)
    if is_dense:
        disk.write(shard_name(blocks), DenseShard(np.concatenate(matrices), *columns))
    else:
        ordered = sort_by_feature(join_segments(segments), 0, n_features, _band_shift(n_features))
        starts = np.searchsorted(ordered.features, feature_bands(n_features).astype(np.uint32))
        bands = starts, offsets_of(ordered.sizes)[starts]
        disk.write(shard_name(blocks), Shard(*ordered, *bands, *columns))


def _fit_blocks(
    disk: ArraysOnDisk, n_features: int, settings: Settings, blocks: range
) -> Iterator[tuple[Classifiers, Indices, int]]:
    """Algorithm 1 for each block: its classifiers, their features, and its number of columns.

    They learn from the rows that are *active* in the node, which are those with a label below it.
    """
    rows, label_rows = disk.read_rows(ROWS), disk.read(LABEL_ROWS, SparseRows)
    shape = disk.read(SHAPE, Shape)
    orders = disk.read(ORDERS, Order).labels.reshape(settings.trees, -1)
    node_blocks, is_leaf = _node_blocks(shape), shape.is_leaf
    row_places = np.zeros(len(rows.offsets) - 1, np.uint32)
    feature_places = np.zeros(n_features, np.uint32)
    for block in blocks:
        tree, block_in_tree = divmod(block, int(node_blocks[-1]))
        node = int(np.searchsorted(node_blocks, block_in_tree, side="right")) - 1
        labels = orders[tree, shape.starts[node] : shape.stops[node]].copy()
        node_label_rows, active = gather(label_rows, labels, row_places, disk.folder)
        node_rows, features = gather_vectors(rows, active, feature_places, disk.folder)
        first = (block_in_tree - node_blocks[node]) * BLOCK_COLUMNS
        bounds = shape.column_bounds(node)[first : first + BLOCK_COLUMNS + 1]
        seed = derive_seed(settings.seed, "solve", tree, block_in_tree)
        is_weighted = bool((node_label_rows.values != 1).any())
        objective = Objective(settings.loss == "log", settings.cost, is_weighted)
        objective, pruning = _tune(objective, node_rows, len(features), is_leaf[node], settings)
        fitted = fit_classifiers(
            node_rows, len(features), node_label_rows, bounds, objective, pruning, seed
        )
        yield fitted, features, len(bounds) - 1


def _tune(
    objective: Objective, rows: VectorRows, n_features: int, is_leaf: bool, settings: Settings
) -> tuple[Objective, Pruning]:
    """For sparse rows and the hinge, Parabel stops sooner and prunes more than the paper does."""
    prune = settings.prune
    if isinstance(rows, DenseRows) or settings.loss != "hinge" or settings.preset == "paper":
        return objective, flat_pruning(n_features, prune)
    if settings.rerank:
        return objective._replace(tolerance=_ROUGH), pruning_for_reranker(rows, n_features, prune)
    quick = objective._replace(tolerance=_QUICK, stride=_STRIDE)
    return quick, pruning_for_ranking(rows, n_features, prune, is_leaf)


def _band_shift(n_features: int) -> int:
    return max(n_features.bit_length() - _BAND_BITS, 0)


def _node_blocks(shape: Shape) -> Longs:
    return number_blocks(offsets_of(shape.widths))
