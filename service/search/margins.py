"""The dot products of a row with every column of some blocks.

The time goes to cache misses. So the work comes in three sweeps over a few features at a time, and
each sweep prefetches what the next will read: find the runs, find the segments, add them.
"""

from typing import NamedTuple

import numpy as np

from model_store.arrays import Bytes, Floats, Longs
from model_store.features import Row
from model_store.forest import GROUP_BLOCKS, Weights
from model_store.jit import allocator, helper
from model_store.keys import lower_bound
from model_store.simd import (
    N_BYTES,
    N_LANES,
    bytes_less,
    load,
    load_int8,
    prefetch,
    store,
    sum_bytes,
    trailing_zeros,
)

_FEATURES_AT_ONCE = 32
_LINE = 64


class Frontier(NamedTuple):
    """The blocks to work out, ascending, and scratch. Block `i`'s sums start at `places[i]`."""

    blocks: Longs
    places: Longs
    sums: Floats
    runs: Longs  # for each run found: its start, its feature's place in the row, its blocks' span
    segments: Longs  # for each segment found: its start, its feature's place, its size, its block


@allocator
def new_frontier(most_blocks: int, most_columns: int) -> Frontier:
    return Frontier(
        np.empty(most_blocks, np.int64),
        np.empty(most_blocks + 1, np.int64),
        np.empty(most_columns, np.float32),
        np.empty((most_blocks * _FEATURES_AT_ONCE + 1, 4), np.int64),
        np.empty((most_blocks * _FEATURES_AT_ONCE + 1, 4), np.int64),
    )


@helper
def prefetch_features(weights: Weights, row: Row) -> None:
    for feature in row.features:
        prefetch(weights.feature_bytes, feature)
        prefetch(weights.run_groups, weights.feature_runs[feature])
        prefetch(weights.run_starts, weights.feature_runs[feature])


@helper
def sum_weights(weights: Weights, row: Row, frontier: Frontier, n_blocks: int) -> None:
    """Overwrite `frontier.sums` with Σ value × int8 weight, added in the order of the features."""
    frontier.sums[: frontier.places[n_blocks]] = 0
    for first in range(0, len(row.features), _FEATURES_AT_ONCE):
        stop = min(first + _FEATURES_AT_ONCE, len(row.features))
        n_runs = _find_runs(weights, row, first, stop, frontier, n_blocks)
        n_segments = _find_segments(weights.runs, frontier, n_runs)
        _add_segments(weights.runs, row, frontier, n_segments)


@helper
def _find_runs(
    weights: Weights, row: Row, first: int, stop: int, frontier: Frontier, n_blocks: int
) -> int:
    found, n_found, low = frontier.runs, 0, 0
    while low < n_blocks:
        group, high = frontier.blocks[low] // GROUP_BLOCKS, low + 1
        while high < n_blocks and frontier.blocks[high] // GROUP_BLOCKS == group:
            high += 1
        for at in range(first, stop):
            feature = row.features[at]
            end = weights.feature_runs[feature + 1]
            run = lower_bound(weights.run_groups, weights.feature_runs[feature], end, group)
            if run < end and weights.run_groups[run] == group:
                start = weights.feature_bytes[feature] + weights.run_starts[run]
                prefetch(weights.runs, start)
                prefetch(weights.runs, start + _LINE)
                found[n_found, 0], found[n_found, 1] = start, at
                found[n_found, 2], found[n_found, 3] = low, high
                n_found += 1
        low = high
    return n_found


@helper
def _find_segments(runs: Bytes, frontier: Frontier, n_runs: int) -> int:
    found, n_found = frontier.segments, 0
    for run in range(n_runs):
        directory, at = frontier.runs[run, 0] + 1, frontier.runs[run, 1]
        n_segments = runs[directory - 1] + 1
        for i in range(frontier.runs[run, 2], frontier.runs[run, 3]):
            block = frontier.blocks[i] & (GROUP_BLOCKS - 1)
            rank, skipped = _rank_block(runs, directory, n_segments, block)
            start = directory + 2 * (n_segments + skipped)
            prefetch(runs, start)
            # Written whether or not the block is there, since a branch here is a coin toss.
            found[n_found, 0], found[n_found, 1] = start, at
            found[n_found, 2], found[n_found, 3] = 2 * runs[directory + n_segments + rank], i
            n_found += (rank < n_segments) & (runs[directory + rank] == block)
    return n_found


@helper
def _rank_block(runs: Bytes, directory: int, n_segments: int, block: int) -> tuple[int, int]:
    """How many of a run's segments come before a block's, and the sum of their sizes."""
    rank = skipped = 0
    while True:
        before = min(trailing_zeros(~bytes_less(runs, directory + rank, block)), n_segments - rank)
        skipped += sum_bytes(runs, directory + n_segments + rank, before)
        rank += before
        if before < N_BYTES:
            return rank, skipped


@helper
def _add_segments(runs: Bytes, row: Row, frontier: Frontier, n_segments: int) -> None:
    for found in range(n_segments):
        start, value = frontier.segments[found, 0], row.values[frontier.segments[found, 1]]
        size, i = frontier.segments[found, 2], frontier.segments[found, 3]
        sums = frontier.sums[frontier.places[i] : frontier.places[i + 1]]
        segment = runs[start : start + size]
        if size == len(sums):
            for column in range(0, size, N_LANES):
                store(sums, column, load(sums, column) + value * load_int8(segment, column))
        else:
            for at in range(0, size, 2):
                sums[segment[at]] += value * np.float32(np.int8(segment[at + 1]))
