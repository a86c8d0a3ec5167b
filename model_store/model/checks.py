"""The check of every offset and index that a kernel will follow. Kernels check none themselves."""

import codecs
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.features import InputColumns, Vocabulary, count_features
from model_store.inputs.strings import Strings, compare
from model_store.kernels.arrays import Bytes, Hashes, Indices, Longs
from model_store.kernels.hashing import bucket_of
from model_store.kernels.jit import helper, kernel
from model_store.kernels.simd import N_BYTES, bytes_less, padded, unsigned, whole_vectors
from model_store.model.container import damaged
from model_store.model.contents import Contents
from model_store.model.forest import (
    BLOCK_COLUMNS,
    GROUP_BLOCKS,
    ITEM_PADDING,
    RUN_PADDING,
    DenseWeights,
    Forest,
    Paths,
    Weights,
    number_blocks,
)
from model_store.model.label_table import LabelArrays, LabelTable
from model_store.model.reranker import Reranker, network_size
from model_store.model.runs import LONGEST_SHORT, header_size, read_long_header

_LARGEST_NUMBER, _LARGEST_SCALE = 1e7, 1e5  # they keep every margin, and its cube, finite
_MOST_LEVELS = 64  # a balanced tree has at most 32; a path's trace takes memory for each
_SPARE_COLUMNS = 2**16
_EVEN_BITS = 0x55555555


def check_contents(contents: Contents) -> None:
    """Raise a `ModelError` unless the model is safe to search."""
    if isinstance(contents.space, Vocabulary):
        _check_vocabulary(contents.space)
    else:
        _check_columns(contents.space)
    _check_labels(contents.labels)
    if contents.reranker is not None:
        is_text = isinstance(contents.space, Vocabulary)
        _check_reranker(contents.reranker, contents.labels.arrays, is_text)
    _check_nodes(contents.forest, contents.settings.trees)
    _check_targets(contents.forest, contents.paths, contents.labels.numbers)
    if isinstance(contents.weights, DenseWeights):
        _check_dense_weights(contents.weights, contents.forest, contents.space)
    else:
        _check_weights(contents.weights, contents.forest, count_features(contents.space))


def _need(holds: bool | np.bool_, part: str) -> None:
    if not holds:
        raise damaged(f"bad {part}")


def _ascends_below(array: NDArray[Any], limit: int) -> bool:
    return bool((array[1:] > array[:-1]).all() and (array[-1:] < limit).all())


def _are_offsets(offsets: NDArray[Any], n_pieces: int, end: int) -> bool:
    if len(offsets) != n_pieces + 1 or n_pieces < 1:
        return False
    return bool(offsets[0] == 0 and offsets[-1] == end and (offsets[1:] >= offsets[:-1]).all())


def _check_vocabulary(vocabulary: Vocabulary) -> None:
    terms, buckets, idf, ngrams = vocabulary
    _need(ngrams > 0 and len(terms) == len(idf) and _ascends_below(terms, 2**64), "vocabulary")
    _need(_are_offsets(buckets, len(terms) // 2 + 1, len(terms)), "vocabulary buckets")
    _need(_are_in_their_buckets(terms, buckets), "vocabulary buckets")
    _need(((idf > 0) & (idf < _LARGEST_NUMBER)).all(), "idf")


def _check_columns(columns: InputColumns) -> None:
    _need(_ascends_below(columns.seen, columns.width), "input columns")


def _check_labels(labels: LabelTable) -> None:
    if labels.strings is not None:
        _check_strings(labels.strings, len(labels), "label")
        _need(_are_ordered(labels.strings), "label strings")
    _need(0 < len(labels.numbers) == len(labels.counts), "label counts")
    _need(_ascends_below(labels.numbers, len(labels)), "label counts")
    if labels.names is not None:
        _check_strings(labels.names, len(labels.numbers), "name")


def _check_strings(strings: Strings, count: int, part: str) -> None:
    """Each is whole UTF-8."""
    offsets, data = strings
    _need(_are_offsets(offsets, count, len(data)), f"{part} offsets")
    _need((data[offsets[offsets < len(data)]] & 0xC0 != 0x80).all(), f"{part} strings")
    try:
        step = 1 << 24
        pieces = (data[at : at + step].tobytes() for at in range(0, len(data), step))
        for _ in codecs.iterdecode(pieces, "utf-8"):
            pass
    except UnicodeDecodeError:
        _need(False, f"{part} strings")


def _check_reranker(reranker: Reranker, labels: LabelArrays, is_text: bool) -> None:
    """It reads the labels' texts as bytes, and only compares their features."""
    texts, vectors = labels.texts, labels.vectors
    n_labels, n_entries = len(labels.numbers), len(vectors.indices)
    _need(_are_offsets(texts.offsets, n_labels, len(texts.data)), "label texts")
    _need(_are_offsets(vectors.offsets, n_labels, n_entries), "label vectors")
    _need(is_text or n_entries == len(texts.data) == 0, "label texts")
    for numbers, size, largest in (
        (labels.priors, 2 * n_labels, _LARGEST_NUMBER),
        (vectors.values, n_entries, 2),
        (reranker.network, network_size(len(reranker.inputs)), _LARGEST_NUMBER),
    ):
        _need(len(numbers) == size and (np.abs(numbers) < largest).all(), "re-ranker")
    _need((labels.priors[::2] >= 0).all(), "re-ranker")


def _check_nodes(forest: Forest, n_trees: int) -> None:
    n_nodes, n_columns = len(forest.is_leaf), len(forest.targets)
    _need(_are_offsets(forest.node_columns, n_nodes, n_columns), "node offsets")
    _need((np.diff(forest.node_columns) > 0).all() and (forest.is_leaf <= 1).all(), "nodes")
    _need(np.array_equal(forest.node_blocks, number_blocks(forest.node_columns)), "node blocks")
    _need(len(forest.roots) == n_trees and _ascends_below(forest.roots, n_nodes), "roots")
    for numbers, largest in ((forest.biases, _LARGEST_NUMBER), (forest.scales, _LARGEST_SCALE)):
        _need(len(numbers) == n_columns + ITEM_PADDING, "biases or scales")
        _need(-largest < numbers.min() <= numbers.max() < largest, "bias or scale")


def _check_targets(forest: Forest, paths: Paths, labels: Indices) -> None:
    """Each tree is its own nodes in breadth-first order, and has each trained label once."""
    _need(forest.roots[0] == 0, "roots")
    _need(len(paths.label_columns) == len(forest.roots) * len(labels), "paths")
    _need(len(paths.node_edges) == len(forest.is_leaf), "paths")
    trees = itertools.pairwise([*forest.roots.tolist(), len(forest.is_leaf)])
    for (root, stop), homes in zip(
        trees, paths.label_columns.reshape(-1, len(labels)), strict=True
    ):
        columns, is_leaf = forest.node_columns[root : stop + 1], forest.is_leaf[root:stop] == 1
        targets, widths = forest.targets[columns[0] : columns[-1]], np.diff(columns)
        in_leaf = np.repeat(is_leaf, widths)
        parents = np.repeat(root + np.flatnonzero(~is_leaf), widths[~is_leaf])
        children = np.arange(root + 1, stop)
        _need(
            np.array_equal(targets[~in_leaf], children) and (children > parents).all(), "children"
        )
        _need(np.count_nonzero(in_leaf) == len(labels) and homes.max() < len(targets), "paths")
        _need(in_leaf[homes].all() and np.array_equal(targets[homes], labels), "leaf labels")
        edges = np.append(-1, columns[0] + np.flatnonzero(~in_leaf))
        _need(np.array_equal(paths.node_edges[root:stop], edges), "paths")
        _need(_is_shallow(parents, root), "depth")


def _is_shallow(parents: Longs, root: int) -> bool:
    """`parents` are those of the nodes after the root, of which the last is the deepest."""
    node = root + len(parents)
    for _ in range(_MOST_LEVELS - 1):
        node = parents[node - root - 1] if node > root else root
    return bool(node == root)


def _check_dense_weights(
    weights: DenseWeights, forest: Forest, space: Vocabulary | InputColumns
) -> None:
    """A row is laid out at the input's width. In training, at least half of that was filled."""
    n_features = count_features(space)
    _need(len(weights.matrix) == len(forest.targets) * whole_vectors(n_features), "weights")
    is_narrow = isinstance(space, InputColumns) and space.width <= 2 * n_features + _SPARE_COLUMNS
    _need(is_narrow, "input columns")


def _check_weights(weights: Weights, forest: Forest, n_features: int) -> None:
    n_runs, n_bytes = len(weights.run_groups) - ITEM_PADDING, len(weights.runs) - RUN_PADDING
    _need(len(weights.run_starts) == len(weights.run_groups), "run offsets")
    tails = weights.run_groups[n_runs:], weights.run_starts[n_runs:], weights.runs[n_bytes:]
    _need(not any(tail.any() for tail in tails), "padding")
    _need(_are_offsets(weights.feature_runs, n_features, n_runs), "feature offsets")
    _need(_are_offsets(weights.feature_bytes, n_features, n_bytes), "feature offsets")
    block_widths = np.full(forest.node_blocks[-1], BLOCK_COLUMNS, np.int64)
    last_blocks, node_widths = forest.node_blocks[1:] - 1, np.diff(forest.node_columns)
    block_widths[last_blocks] = (node_widths - 1) % BLOCK_COLUMNS + 1
    _need(_runs_are_sound(weights, block_widths), "weights")


@kernel
def _are_in_their_buckets(terms: Hashes, buckets: Indices) -> bool:
    for feature in range(len(terms)):
        bucket = bucket_of(terms[feature], len(buckets) - 1)
        if not buckets[bucket] <= feature < buckets[bucket + 1]:
            return False
    return True


@kernel
def _are_ordered(strings: Strings) -> bool:
    """So that only the first could be empty."""
    for i in range(1, len(strings.offsets) - 1):
        if compare(strings, i - 1, strings, i) >= 0:
            return False
    return bool(strings.offsets[1] > 0)


@kernel
def _runs_are_sound(weights: Weights, block_widths: Longs) -> bool:
    """Whether each feature's runs ascend by group, and fill its bytes exactly."""
    blocks, sizes = np.empty(GROUP_BLOCKS, np.int64), np.empty(GROUP_BLOCKS, np.int64)
    for feature in range(len(weights.feature_runs) - 1):
        at = first = weights.feature_bytes[feature]
        stop, last_group = weights.feature_bytes[feature + 1], -1
        for run in range(weights.feature_runs[feature], weights.feature_runs[feature + 1]):
            group = weights.run_groups[run] + 0
            if group <= last_group or first + weights.run_starts[run] != at or at >= stop:
                return False
            widths = block_widths[group * GROUP_BLOCKS : (group + 1) * GROUP_BLOCKS]
            at, last_group = _run_end(weights.runs, at, stop, widths, blocks, sizes), group
        if at != stop:
            return False
    return True


@helper
def _run_end(runs: Bytes, run: int, stop: int, widths: Longs, blocks: Longs, sizes: Longs) -> int:
    """Where a run ends, or -1 if it passes `stop` or names a block or column that is not there."""
    n_segments = runs[run] + 1
    at = run + header_size(n_segments)
    is_short = n_segments <= LONGEST_SHORT
    if at > stop or not (is_short or read_long_header(runs, run, blocks, sizes)):
        return -1
    last_block, faults = -1, 0
    for i in range(n_segments):
        block = runs[unsigned(run + 1 + i)] + 0 if is_short else blocks[i]
        size = 2 * (runs[unsigned(run + 1 + n_segments + i)] + 0 if is_short else sizes[i])
        if block <= last_block or block >= len(widths) or size <= 0 or at + size > stop:
            return -1
        width = widths[unsigned(block)]
        faults |= size > padded(width)
        faults |= (size < padded(width)) * _columns_past(runs, at, size, width)
        at, last_block = at + size, block
    return -1 if faults else at


@helper
def _columns_past(runs: Bytes, start: int, size: int, width: int) -> int:
    """Not zero if a segment, read as pairs, names a column that its block does not have."""
    faults = 0
    for at in range(0, size if width < BLOCK_COLUMNS else 0, N_BYTES):
        used = _EVEN_BITS & ((1 << min(size - at, N_BYTES)) - 1)
        faults |= used & ~bytes_less(runs, start + at, width)
    return faults
