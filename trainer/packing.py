"""From shards to the model's arrays. Weights are merged a window of features at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from model_store.arrays import Floats, Indices, SparseRows, join_offsets, offsets_of
from model_store.forest import (
    GROUP_BLOCKS,
    ITEM_PADDING,
    RUN_PADDING,
    DenseWeights,
    Forest,
    Paths,
    Weights,
    number_blocks,
)
from model_store.jit import kernel
from model_store.reranker import Reranker
from model_store.runs import header_size, write_header
from model_store.strings import Strings
from trainer.batches import split_by_size
from trainer.examples import Examples
from trainer.problem import Problem
from trainer.progress import Progress
from trainer.segments import Segments, join_segments, sort_by_feature
from trainer.shape import Shape
from trainer.shards import DenseShard, Shard

_WINDOW_PAIRS = 2**21


def pack_forest(
    shape: Shape, orders: Indices, shards: Sequence[Shard | DenseShard], edge_cost: int
) -> Forest:
    """`orders` holds the labels' numbers in the model. `shards` are in block order."""
    n_trees, n_nodes = len(orders), len(shape.starts)
    roots = np.arange(n_trees, dtype=np.uint32) * np.uint32(n_nodes)
    widths, is_leaf = shape.widths, shape.is_leaf
    firsts = np.where(is_leaf, shape.starts, shape.children[:-1])
    places = np.arange(widths.sum()) + np.repeat(firsts - offsets_of(widths)[:-1], widths)
    in_leaf = np.repeat(is_leaf, widths)
    targets = np.empty((n_trees, len(places)), np.uint32)
    targets[:, in_leaf] = orders[:, places[in_leaf]]
    targets[:, ~in_leaf] = roots[:, None] + places[~in_leaf]
    node_columns = offsets_of(np.tile(widths, n_trees))
    padding = np.zeros(ITEM_PADDING, np.float32)
    return Forest(
        roots,
        np.tile(is_leaf, n_trees).astype(np.uint8),
        node_columns,
        number_blocks(node_columns),
        targets.ravel(),
        np.concatenate([*(shard.biases for shard in shards), padding]),
        np.concatenate([*(shard.scales for shard in shards), padding]),
        edge_cost,
    )


def trace_paths(forest: Forest) -> Paths:
    n_trees = len(forest.roots)
    in_leaf = np.repeat(forest.is_leaf == 1, np.diff(forest.node_columns))
    edges = np.full(len(forest.is_leaf), -1)
    edges[forest.targets[~in_leaf]] = np.flatnonzero(~in_leaf)
    columns = np.flatnonzero(in_leaf[: len(in_leaf) // n_trees])  # every tree has the same shape
    by_label = np.argsort(forest.targets.reshape(n_trees, -1)[:, columns], axis=1)
    return Paths(columns[by_label].astype(np.uint32).ravel(), edges)


def pack_reranker(examples: Examples, problem: Problem, network: Floats) -> Reranker:
    n_labels, counts = len(examples.numbers), np.diff(examples.label_rows.offsets)
    labels = np.repeat(np.arange(n_labels), counts)
    log_weights = np.bincount(labels, np.log(examples.label_rows.values), n_labels)
    priors = np.column_stack([np.log1p(counts), log_weights / np.maximum(counts, 1)])
    texts = examples.texts or Strings(np.zeros(n_labels + 1, np.int64), np.empty(0, np.uint8))
    offsets, features, values = texts.offsets, np.empty(0, np.uint32), np.empty(0, np.float32)
    if examples.texts is not None:
        assert isinstance(problem.rows, SparseRows)
        offsets, features, values = problem.rows
        offsets = offsets[-n_labels - 1 :]
    return Reranker(
        labels=examples.numbers,
        priors=priors.astype(np.float32).ravel(),
        text_offsets=texts.offsets,
        texts=texts.data,
        vector_offsets=offsets - offsets[0],
        features=features[offsets[0] :],
        values=values[offsets[0] :],
        network=network,
    )


def pack_weights(
    shards: Sequence[Shard], n_features: int, spill: Path, progress: Progress
) -> Weights:
    """The runs are written to the file `spill` and mapped, so they never are in memory at once."""
    progress("Packing", 0.0)
    parts = []
    with spill.open("wb") as file:
        for window, segments in _windows(shards, n_features):
            ordered = sort_by_feature(segments, window.start, window.stop)
            part = _encode_runs(ordered, window.start, window.stop)
            file.write(part.runs.data)
            parts.append(tuple(array.copy() for array in part[:-1]))
            progress("Packing", window.stop / n_features)
        file.write(bytes(RUN_PADDING))
    feature_runs, feature_bytes, run_groups, run_starts = zip(*parts, strict=True)
    padding = np.zeros(ITEM_PADDING, np.uint32)
    return Weights(
        join_offsets(feature_runs),
        join_offsets(feature_bytes),
        np.concatenate([*run_groups, padding]),
        np.concatenate([*run_starts, padding]),
        np.memmap(spill, np.uint8, "r"),
    )


def pack_dense_weights(
    shards: Sequence[DenseShard], spill: Path, progress: Progress
) -> DenseWeights:
    """As `pack_weights`. These shards need no merging."""
    with spill.open("wb") as file:
        for done, shard in enumerate(shards, 1):
            file.write(shard.matrix.data)
            progress("Packing", done / len(shards))
    return DenseWeights(np.memmap(spill, np.int8, "r"))


def _windows(shards: Sequence[Shard], n_features: int) -> Iterator[tuple[range, Segments]]:
    """Spans of features, each with its segments from every shard."""
    n_pairs = np.zeros(n_features, np.int64)
    for shard in shards:
        n_pairs += np.bincount(shard.features, shard.sizes, n_features).astype(np.int64)
    rests = [Segments(*shard[:4]) for shard in shards]
    for window in split_by_size(offsets_of(n_pairs), _WINDOW_PAIRS):
        heads, tails = zip(*(_cut(rest, window.stop) for rest in rests), strict=True)
        rests = list(tails)
        yield window, join_segments(heads)


def _cut(segments: Segments, feature: int) -> tuple[Segments, Segments]:
    """The segments before this feature, and the rest."""
    features, blocks, sizes, pairs = segments
    n = np.searchsorted(features, np.uint32(feature))
    end = sizes[:n].sum(dtype=np.int64)
    return (
        Segments(features[:n], blocks[:n], sizes[:n], pairs[:end]),
        Segments(features[n:], blocks[n:], sizes[n:], pairs[end:]),
    )


@kernel
def _encode_runs(segments: Segments, first: int, stop: int) -> Weights:
    """The weights of the features `first:stop`, from their segments by feature and then block."""
    features, blocks, sizes, _ = segments
    data, n_segments = segments.pairs.view(np.uint8), len(features)
    feature_runs = np.zeros(stop - first + 1, np.int64)
    feature_bytes = np.zeros(stop - first + 1, np.int64)
    groups, starts = np.empty(n_segments, np.uint32), np.empty(n_segments, np.uint32)
    runs = np.empty(4 * n_segments + len(data), np.uint8)
    i = source = n_runs = end = 0
    for place in range(stop - first):
        while i < n_segments and features[i] == first + place:
            group, n = blocks[i] // GROUP_BLOCKS, 1
            while (
                i + n < n_segments
                and features[i + n] == features[i]
                and blocks[i + n] // GROUP_BLOCKS == group
            ):
                n += 1
            groups[n_runs], starts[n_runs] = group, end - feature_bytes[place]
            write_header(runs, end, blocks[i : i + n], sizes[i : i + n])
            end, n_bytes = end + header_size(n), 0
            for size in sizes[i : i + n]:
                n_bytes += 2 * size
            for j in range(n_bytes):
                runs[end + j] = data[source + j]
            i, source, n_runs, end = i + n, source + n_bytes, n_runs + 1, end + n_bytes
        feature_runs[place + 1], feature_bytes[place + 1] = n_runs, end
    return Weights(feature_runs, feature_bytes, groups[:n_runs], starts[:n_runs], runs[:end])
