"""Checking a whole model, and the parts that format 1 has."""

import itertools

import numpy as np

from model_store.inputs.features import InputColumns, Vocabulary, count_features
from model_store.inputs.strings import Strings, compare, find_strings
from model_store.kernels.arrays import Bytes, Indices, Longs
from model_store.kernels.jit import helper, kernel
from model_store.kernels.simd import N_BYTES, bytes_less, padded, unsigned, whole_vectors
from model_store.model.checks.arrays import (
    LARGEST_NUMBER,
    are_offsets,
    ascends_below,
    check_strings,
    check_vocabulary,
    need,
)
from model_store.model.checks.clicks import check_clicks
from model_store.model.checks.sources import check_sources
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

_LARGEST_SCALE = 1e5  # it keeps every margin, and its cube, finite
_MOST_LEVELS = 64  # a balanced tree has at most 32; a path's trace takes memory for each
_MOST_BLOCKS, _MOST_INPUTS = 64, 256  # of a re-ranker
_SPARE_COLUMNS = 2**16
_EVEN_BITS = 0x55555555


def check_contents(contents: Contents) -> None:
    """Raise a `ModelError` unless the model is safe to search."""
    if isinstance(contents.space, Vocabulary):
        check_vocabulary(contents.space)
    else:
        need(ascends_below(contents.space.seen, contents.space.width), "input columns")
    _check_labels(contents.labels, contents.clicks is not None)
    if contents.reranker is not None:
        is_text = isinstance(contents.space, Vocabulary)
        most_blocks = 1 if contents.has_only_trees else _MOST_BLOCKS
        _check_reranker(contents.reranker, contents.labels.arrays, is_text, most_blocks)
    check_sources(contents)
    if contents.clicks is not None:
        need(isinstance(contents.space, Vocabulary), "sources")
        check_clicks(contents.clicks, contents.labels)
    _check_nodes(contents.forest, contents.settings.trees)
    _check_targets(contents.forest, contents.paths, contents.labels.arrays.numbers)
    if isinstance(contents.weights, DenseWeights):
        _check_dense_weights(contents.weights, contents.forest, contents.space)
    else:
        _check_weights(contents.weights, contents.forest, count_features(contents.space))


def _check_labels(labels: LabelTable, has_clicks: bool) -> None:
    need(0 < labels.n_trained <= len(labels.numbers) == len(labels.counts), "label counts")
    if has_clicks:
        need(labels.strings is not None and len(labels.numbers) == len(labels), "labels")
    if labels.strings is not None:
        check_strings(labels.strings, len(labels), "label")
        (offsets, data), first = labels.strings, len(labels) - labels.n_added
        trained, added = Strings(offsets[: first + 1], data), Strings(offsets[first:], data)
        need(_are_ordered(trained), "label strings")
        if labels.n_added:
            need(_are_ordered(added) and find_strings(trained, added).max() < 0, "label strings")
    need(ascends_below(labels.numbers, len(labels)), "label counts")
    if labels.names is not None:
        check_strings(labels.names, len(labels.numbers), "name")


def _check_reranker(
    reranker: Reranker, labels: LabelArrays, is_text: bool, most_blocks: int
) -> None:
    """Search only compares the labels' bytes and features, so neither need be valid."""
    texts, vectors = labels.texts, labels.vectors
    n_labels, n_entries = len(labels.numbers), len(vectors.indices)
    need(are_offsets(texts.offsets, n_labels, len(texts.data)), "label texts")
    need(are_offsets(vectors.offsets, n_labels, n_entries), "label vectors")
    n_blocks = len(reranker.network) // network_size(len(reranker.inputs))
    need(0 < n_blocks <= most_blocks and 0 < len(reranker.inputs) <= _MOST_INPUTS, "re-ranker")
    need(is_text or n_entries == len(texts.data) == 0, "label texts")
    for numbers, size, largest in (
        (labels.priors, 2 * n_labels, LARGEST_NUMBER),
        (vectors.values, n_entries, 2),
        (reranker.network, n_blocks * network_size(len(reranker.inputs)), LARGEST_NUMBER),
    ):
        need(len(numbers) == size and (np.abs(numbers) < largest).all(), "re-ranker")
    need((labels.priors[::2] >= 0).all(), "re-ranker")


def _check_nodes(forest: Forest, n_trees: int) -> None:
    n_nodes, n_columns = len(forest.is_leaf), len(forest.targets)
    need(are_offsets(forest.node_columns, n_nodes, n_columns), "node offsets")
    need((np.diff(forest.node_columns) > 0).all() and (forest.is_leaf <= 1).all(), "nodes")
    need(np.array_equal(forest.node_blocks, number_blocks(forest.node_columns)), "node blocks")
    need(len(forest.roots) == n_trees and ascends_below(forest.roots, n_nodes), "roots")
    for numbers, largest in ((forest.biases, LARGEST_NUMBER), (forest.scales, _LARGEST_SCALE)):
        need(len(numbers) == n_columns + ITEM_PADDING, "biases or scales")
        need(-largest < numbers.min() <= numbers.max() < largest, "bias or scale")


def _check_targets(forest: Forest, paths: Paths, labels: Indices) -> None:
    """Each tree is its own nodes in breadth-first order, and has each trained label once."""
    need(forest.roots[0] == 0, "roots")
    need(len(paths.label_columns) == len(forest.roots) * len(labels), "paths")
    need(len(paths.node_edges) == len(forest.is_leaf), "paths")
    trees = itertools.pairwise([*forest.roots.tolist(), len(forest.is_leaf)])
    for (root, stop), homes in zip(
        trees, paths.label_columns.reshape(-1, len(labels)), strict=True
    ):
        columns, is_leaf = forest.node_columns[root : stop + 1], forest.is_leaf[root:stop] == 1
        targets, widths = forest.targets[columns[0] : columns[-1]], np.diff(columns)
        in_leaf = np.repeat(is_leaf, widths)
        parents = np.repeat(root + np.flatnonzero(~is_leaf), widths[~is_leaf])
        children = np.arange(root + 1, stop)
        need(np.array_equal(targets[~in_leaf], children) and (children > parents).all(), "children")
        need(np.count_nonzero(in_leaf) == len(labels) and homes.max() < len(targets), "paths")
        need(in_leaf[homes].all() and np.array_equal(targets[homes], labels), "leaf labels")
        edges = np.append(-1, columns[0] + np.flatnonzero(~in_leaf))
        need(np.array_equal(paths.node_edges[root:stop], edges), "paths")
        need(_is_shallow(parents, root), "depth")


def _is_shallow(parents: Longs, root: int) -> bool:
    """`parents` are those of the nodes after the root, of which the last is the deepest."""
    node = root + len(parents)
    for _ in range(_MOST_LEVELS - 1):
        node = parents[node - root - 1] if node > root else root
    return bool(node == root)


def _check_dense_weights(
    weights: DenseWeights, forest: Forest, space: Vocabulary | InputColumns
) -> None:
    """Search lays a row out at the input's width, so the file's size must bound that width."""
    n_features = count_features(space)
    need(len(weights.matrix) == len(forest.targets) * whole_vectors(n_features), "weights")
    is_narrow = isinstance(space, InputColumns) and space.width <= 2 * n_features + _SPARE_COLUMNS
    need(is_narrow, "input columns")


def _check_weights(weights: Weights, forest: Forest, n_features: int) -> None:
    n_runs, n_bytes = len(weights.run_groups) - ITEM_PADDING, len(weights.runs) - RUN_PADDING
    need(len(weights.run_starts) == len(weights.run_groups), "run offsets")
    tails = weights.run_groups[n_runs:], weights.run_starts[n_runs:], weights.runs[n_bytes:]
    need(not any(tail.any() for tail in tails), "padding")
    need(are_offsets(weights.feature_runs, n_features, n_runs), "feature offsets")
    need(are_offsets(weights.feature_bytes, n_features, n_bytes), "feature offsets")
    block_widths = np.full(forest.node_blocks[-1], BLOCK_COLUMNS, np.int64)
    last_blocks, node_widths = forest.node_blocks[1:] - 1, np.diff(forest.node_columns)
    block_widths[last_blocks] = (node_widths - 1) % BLOCK_COLUMNS + 1
    need(_runs_are_sound(weights, block_widths), "weights")


@kernel
def _are_ordered(strings: Strings) -> bool:
    """Whether they ascend strictly, and none is empty."""
    for i in range(1, len(strings.offsets) - 1):
        if compare(strings, i - 1, strings, i) >= 0:
            return False
    return bool(strings.offsets[1] > strings.offsets[0])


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
