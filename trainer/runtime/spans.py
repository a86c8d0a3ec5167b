"""Cutting a sequence of items into spans of about equal size."""

import itertools
from collections.abc import Sequence

import numpy as np

from model_store.inputs.strings import Strings
from model_store.kernels.arrays import Longs

SPAN_SIZE = 2**20

TextSpan = tuple[Strings, int, int]  # texts, and the start and stop of some of them


def split_by_size(offsets: Longs, size: int = SPAN_SIZE) -> list[range]:
    """Spans that cover every item, where item `i` takes up `offsets[i]` to `offsets[i + 1]`."""
    cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size))
    bounds = np.unique(np.concatenate([[0], cuts, [len(offsets) - 1]]))
    return [range(start, stop) for start, stop in itertools.pairwise(bounds.tolist())]


def text_spans(parts: Sequence[Strings]) -> list[TextSpan]:
    return [(part, span.start, span.stop) for part in parts for span in split_by_size(part.offsets)]
