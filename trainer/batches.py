"""Cutting a sequence of items into spans of about equal size."""

import itertools

import numpy as np

from model_store.arrays import Longs

_SPAN_SIZE = 2**20


def split_by_size(offsets: Longs, size: int = _SPAN_SIZE) -> list[range]:
    """Spans that cover every item, where item `i` takes up `offsets[i]` to `offsets[i + 1]`."""
    cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size))
    bounds = np.unique(np.concatenate([[0], cuts, [len(offsets) - 1]]))
    return [range(start, stop) for start, stop in itertools.pairwise(bounds.tolist())]
