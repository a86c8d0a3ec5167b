"""From shards to the model's weights. A task merges one window of features from every shard."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Floats, Longs, join_offsets
from model_store.kernels.jit import kernel
from model_store.model.container import Pieces
from model_store.model.forest import GROUP_BLOCKS, ITEM_PADDING, RUN_PADDING, DenseWeights, Weights
from model_store.model.runs import header_size, write_header
from trainer.runtime.arrays_on_disk import ArraysOnDisk
from trainer.runtime.job import Job, Task
from trainer.runtime.spans import split_by_size
from trainer.solving.segments import Segments, join_segments, sort_by_feature
from trainer.solving.shards import DenseShard, Shard, feature_bands

_WINDOW_PAIRS = 2**21
_MOST_WINDOWS = 256  # since each opens every shard
_MERGED = "merged"


class Columns(NamedTuple):
    """The scale and the bias of every column of the forest, and then padding."""

    scales: Floats
    biases: Floats


class _Merged(NamedTuple):
    """With this and the windows, the shards are no longer needed."""

    scales: Floats
    biases: Floats
    bounds: Longs  # each window's first band, and the number of bands


def merge_shards(names: list[str], n_features: int, job: Job) -> tuple[Columns, Weights]:
    """`names` are in block order."""
    disk, n_pairs = job.disk, np.zeros_like(feature_bands(n_features))
    job.progress("Packing", 0.0)
    for name in names:
        n_pairs += disk.read(name, Shard).band_pairs
    windows = split_by_size(n_pairs, max(_WINDOW_PAIRS, n_pairs[-1] // _MOST_WINDOWS))
    merge = partial(_merge_window, disk, names, n_features)
    sizes = {bands: int(n_pairs[bands.stop] - n_pairs[bands.start]) for bands in windows}
    job.run("Packing", [Task(_window_name(w), sizes[w], partial(merge, w)) for w in windows])
    bounds = np.array([0, *(bands.stop for bands in windows)], np.int64)
    columns = _join_columns(lambda name: disk.read(name, Shard), names)
    disk.write(_MERGED, _Merged(*columns, bounds))
    disk.remove(names)
    return columns, _join_windows(disk, list(map(_window_name, windows)))


def read_merged(disk: ArraysOnDisk) -> tuple[Columns, Weights] | None:
    """What `merge_shards` gave, if all of it is there."""
    if _MERGED not in (present := disk.names()):
        return None
    scales, biases, bounds = disk.read(_MERGED, _Merged)
    names = [_window_name(range(*bands)) for bands in itertools.pairwise(bounds.tolist())]
    if not present.issuperset(names):
        return None
    return Columns(scales, biases), _join_windows(disk, names)


def join_dense_shards(disk: ArraysOnDisk, names: list[str]) -> tuple[Columns, DenseWeights]:
    """Dense weights are stored by column, so their shards are only put end to end."""
    matrix = _pieces(lambda name: disk.read(name, DenseShard).matrix, names, 0)
    columns = _join_columns(lambda name: disk.read(name, DenseShard), names)
    return columns, DenseWeights(matrix)


def _window_name(bands: range) -> str:
    return f"window-{bands.start}-{bands.stop}"


def _join_columns(read: Callable[[str], Shard | DenseShard], names: Sequence[str]) -> Columns:
    parts = [(shard.scales.copy(), shard.biases.copy()) for shard in map(read, names)]
    parts.append((np.zeros(ITEM_PADDING, np.float32),) * 2)
    return Columns._make(map(np.concatenate, zip(*parts, strict=True)))


def _join_windows(disk: ArraysOnDisk, names: Sequence[str]) -> Weights:
    def read(name: str) -> Weights:
        return disk.read(name, Weights)

    return Weights(
        join_offsets([read(name).feature_runs.copy() for name in names]),
        join_offsets([read(name).feature_bytes.copy() for name in names]),
        _pieces(lambda name: read(name).run_groups, names, ITEM_PADDING),
        _pieces(lambda name: read(name).run_starts, names, ITEM_PADDING),
        _pieces(lambda name: read(name).runs, names, RUN_PADDING),
    )


def _pieces(read: Callable[[str], NDArray[Any]], names: Sequence[str], padding: int) -> Any:
    """It stands in for an array until the model is written, with one file mapped at a time."""
    dtype, length = read(names[0]).dtype, sum(len(read(name)) for name in names)
    parts = itertools.chain(map(read, names), [np.zeros(padding, dtype)])
    return Pieces(dtype, length + padding, parts)


def _merge_window(disk: ArraysOnDisk, names: list[str], n_features: int, bands: range) -> None:
    first, stop = feature_bands(n_features)[[bands.start, bands.stop]].tolist()
    segments = join_segments([_cut(disk.read(name, Shard), bands) for name in names])
    segments = sort_by_feature(segments, first, stop, 0)
    disk.write(_window_name(bands), _encode_runs(segments, first, stop))


def _cut(shard: Shard, bands: range) -> Segments:
    """A copy, so that the shard's file can be closed."""
    items = slice(shard.band_segments[bands.start], shard.band_segments[bands.stop])
    pairs = slice(shard.band_pairs[bands.start], shard.band_pairs[bands.stop])
    parts = shard.features[items], shard.blocks[items], shard.sizes[items], shard.pairs[pairs]
    return Segments._make(part.copy() for part in parts)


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
