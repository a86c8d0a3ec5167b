"""The dot products of a row with every column of some blocks.

The time goes to cache misses and mispredicted branches. So the work comes in sweeps over a few
features at a time: find the runs, find the segments, add them. Each sweep prefetches what the next
will read, and writes down every lookup but counts only those that found something.
"""

from typing import Any, NamedTuple

import numpy as np

from model_store.inputs.features import Row
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Bytes, Floats, Indices, Longs
from model_store.kernels.jit import helper, routine
from model_store.kernels.simd import (
    N_LANES,
    copy_even_bytes,
    indices_less,
    load,
    load_int8,
    load_odd_int8,
    prefetch,
    store,
    trailing_zeros,
    unsigned,
)
from model_store.model.forest import BLOCK_COLUMNS, GROUP_BLOCKS, Weights
from model_store.model.runs import find_segment, header_size

_FEATURES_AT_ONCE = 32
_ENTRIES_AT_ONCE = 1024
_LINE, _FIRST_LINES = 64, 3  # of a run, which are fetched before its length is known

# A feature's value, where its run starts, and the span of the frontier's blocks in the run's group.
_RUN = np.dtype([("start", "i8"), ("value", "f4"), ("low", "u4"), ("high", "u4")], align=True)
# A feature's value, where its segment starts, its size in bytes, and where its block's sums start.
_SEGMENT = np.dtype([("start", "i8"), ("value", "f4"), ("size", "u4"), ("place", "u4")], align=True)


class Frontier(NamedTuple):
    """The blocks to work out, ascending, and scratch. Block `i`'s sums start at `places[i]`."""

    blocks: Longs
    places: Longs
    sums: Floats
    runs: Any
    segments: Any  # dense ones from the front, and sparse ones from the back
    entry_places: Indices
    entry_terms: Floats


@helper
def new_frontier(arena: Arena, most_blocks: int, most_columns: int) -> Frontier:
    return Frontier(
        take(arena, most_blocks, np.int64),
        take(arena, most_blocks + 1, np.int64),
        take(arena, most_columns, np.float32),
        take(arena, most_blocks * _FEATURES_AT_ONCE + 1, _RUN),
        take(arena, most_blocks * _FEATURES_AT_ONCE + 1, _SEGMENT),
        take(arena, _ENTRIES_AT_ONCE + BLOCK_COLUMNS, np.uint32),
        take(arena, _ENTRIES_AT_ONCE + BLOCK_COLUMNS, np.float32),
    )


@helper
def prefetch_features(weights: Weights, row: Row) -> None:
    for feature in row.features:
        prefetch(weights.feature_bytes, feature)
        prefetch(weights.run_groups, weights.feature_runs[feature])
        prefetch(weights.run_starts, weights.feature_runs[feature])


@routine
def sum_weights(weights: Weights, row: Row, frontier: Frontier, n_blocks: int) -> None:
    """Overwrite `frontier.sums` with Σ value × int8 weight. No sum depends on the other blocks."""
    frontier.sums[: frontier.places[n_blocks]] = 0
    for first in range(0, len(row.features), _FEATURES_AT_ONCE):
        some = slice(first, first + _FEATURES_AT_ONCE)
        n_runs = _find_runs(weights, Row(row.features[some], row.values[some]), frontier, n_blocks)
        n_dense, n_sparse = _find_segments(weights.runs, frontier, n_runs)
        _add_dense(weights.runs, frontier, n_dense)
        _add_sparse(weights.runs, frontier, n_sparse)


@helper
def _find_runs(weights: Weights, row: Row, frontier: Frontier, n_blocks: int) -> int:
    n_found = low = 0
    while low < n_blocks:
        group, high = frontier.blocks[low] // GROUP_BLOCKS, low + 1
        while high < n_blocks and frontier.blocks[high] // GROUP_BLOCKS == group:
            high += 1
        for at in range(len(row.features)):
            feature = row.features[at]
            stop = weights.feature_runs[feature + 1]
            run = _seek_group(weights.run_groups, weights.feature_runs[feature], stop, group)
            is_there = (run < stop) & (weights.run_groups[unsigned(run)] == group)
            start = (weights.feature_bytes[feature] + weights.run_starts[unsigned(run)]) * is_there
            for line in range(_FIRST_LINES):
                prefetch(weights.runs, start + line * _LINE)
            found = frontier.runs[unsigned(n_found)]
            found.start, found.value, found.low, found.high = start, row.values[at], low, high
            n_found += is_there
        low = high
    return n_found


@helper
def _seek_group(groups: Indices, start: int, stop: int, group: int) -> int:
    """The first run in `start:stop` of this group or a later one, or else `stop`."""
    count = stop - start
    while count > N_LANES:
        half = count >> 1
        start += half * (groups[unsigned(start + half - 1)] < group)
        count -= half
    n_before: int = trailing_zeros(~indices_less(groups, start, group))
    return start + min(n_before, count)


@helper
def _find_segments(runs: Bytes, frontier: Frontier, n_runs: int) -> tuple[int, int]:
    """Gives how many are dense, and how many sparse."""
    front, back = 0, len(frontier.segments) - 1
    for run in frontier.runs[:n_runs]:
        for line in range(_FIRST_LINES * _LINE, header_size(runs[unsigned(run.start)] + 1), _LINE):
            prefetch(runs, run.start + line + _LINE - 1)
    for run in frontier.runs[:n_runs]:
        at, value = run.start, run.value
        for i in range(run.low, run.high):
            block = frontier.blocks[i] & (GROUP_BLOCKS - 1)
            is_there, start, size = find_segment(runs, at, block)
            prefetch(runs, start)
            prefetch(runs, start + size)
            place = frontier.places[i]
            is_dense = size == frontier.places[i + 1] - place
            found = frontier.segments[unsigned(back + (front - back) * is_dense)]
            found.start, found.value, found.size, found.place = start, value, size, place
            front += is_there & is_dense
            back -= is_there & ~is_dense
    return front, len(frontier.segments) - 1 - back


@helper
def _add_dense(runs: Bytes, frontier: Frontier, n_dense: int) -> None:
    for segment in frontier.segments[:n_dense]:
        start, value, place = segment.start, segment.value, segment.place
        for column in range(0, segment.size, N_LANES):
            term = value * load_int8(runs, start + column)
            store(frontier.sums, place + column, load(frontier.sums, place + column) + term)


@helper
def _add_sparse(runs: Bytes, frontier: Frontier, n_sparse: int) -> None:
    """A loop over each segment's few entries would mispredict its end, so they make one list."""
    n_entries = 0
    for i in range(n_sparse):
        segment = frontier.segments[unsigned(len(frontier.segments) - 1 - i)]
        start, value, size, place = segment.start, segment.value, segment.size, segment.place
        for done in range(0, size >> 1, N_LANES):
            to = n_entries + done
            copy_even_bytes(runs, start + 2 * done, place, frontier.entry_places, to)
            store(frontier.entry_terms, to, value * load_odd_int8(runs, start + 2 * done))
        n_entries += size >> 1
        if n_entries >= _ENTRIES_AT_ONCE or i == n_sparse - 1:
            for entry in range(n_entries):
                frontier.sums[frontier.entry_places[entry]] += frontier.entry_terms[entry]
            n_entries = 0
