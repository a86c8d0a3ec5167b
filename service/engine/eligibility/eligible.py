"""The one test that every source puts a label to, before it proposes it."""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Bytes, Hashes, Longs
from model_store.kernels.heap import lower_bound
from model_store.kernels.jit import allocator, helper
from model_store.kernels.simd import prefetch
from model_store.model.label_table import LabelArrays, place_of
from service.engine.eligibility.controls import Controls
from service.engine.eligibility.filters import matches
from service.engine.eligibility.normaliser import (
    STRING,
    Normaliser,
    write_normalised,
    write_number,
)

_PREFETCHED = 32  # labels, whose strings then come from memory side by side


class Eligibility(NamedTuple):
    """The controls, what they need of the model, and scratch."""

    controls: Controls
    table: LabelArrays
    normaliser: Normaliser
    kinds: Bytes
    text: Bytes
    words: Hashes


@allocator
def new_eligibility(
    arena: Arena, controls: Controls, table: LabelArrays, normaliser: Normaliser, kinds: Bytes
) -> Eligibility:
    text = take(arena, normaliser.longest, np.uint8)
    words = take(arena, normaliser.longest // 2 + 1, np.uint64)  # each but the last takes two bytes
    return Eligibility(controls, table, normaliser, kinds, text, words)


@helper
def keep_eligible(eligibility: Eligibility, labels: Longs) -> int:
    """Move the eligible ones of some trained labels to the front, and give their number.

    The upper half of each item is the caller's, and moves with it.
    """
    controls = eligibility.controls
    if not controls.has_filters and not controls.has_candidates:
        return len(labels)
    strings, n_kept = eligibility.table.strings, 0
    for item in labels[: _PREFETCHED if len(strings.offsets) else 0]:
        prefetch(strings.data, strings.offsets[item & 0xFFFFFFFF])
    for item in labels:
        if _is_eligible(eligibility, item & 0xFFFFFFFF):
            labels[n_kept], n_kept = item, n_kept + 1
    return n_kept


@helper
def _is_eligible(eligibility: Eligibility, label: int) -> bool:
    """A filter may match a label's string or its name."""
    controls, table, normaliser, kinds, text, words = eligibility
    if controls.has_candidates:
        at = lower_bound(controls.candidates, 0, len(controls.candidates), label)
        if at == len(controls.candidates) or controls.candidates[at] != label:
            return False
    for column in range(2 * controls.has_filters):
        strings, i = (
            (table.strings, label)
            if column == STRING
            else (table.names, place_of(table.numbers, label))
        )
        if len(strings.offsets):
            n_bytes = write_normalised(normaliser, strings, i, column, kinds, text)
        else:
            n_bytes = write_number(label, text) if column == STRING else 0
        if n_bytes and matches(controls.blocklist, controls.filter, text[:n_bytes], kinds, words):
            return False
    return True
