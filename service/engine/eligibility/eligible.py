"""The one test that every source puts a label to, before it proposes it."""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Bytes, Hashes, Longs
from model_store.kernels.bitmaps import has
from model_store.kernels.heap import lower_bound
from model_store.kernels.jit import allocator, helper, routine
from model_store.kernels.simd import prefetch
from model_store.model.label_table import LabelArrays, is_trained, place_of
from service.engine.eligibility.controls import Controls
from service.engine.eligibility.negatives import Said, is_negated
from service.engine.eligibility.normaliser import (
    STRING,
    Normaliser,
    write_normalised,
    write_number,
)
from service.engine.eligibility.phrases import matches
from service.engine.eligibility.selection import Selection, has_catalogue, new_selection
from service.engine.eligibility.shelves import Shelves, locate_text, texts_of

_PREFETCHED = 32  # labels, whose strings then come from memory side by side


class Eligibility(NamedTuple):
    """The controls, what they need of the model and its catalogue, and scratch."""

    controls: Controls
    table: LabelArrays
    normaliser: Normaliser
    selection: Selection
    kinds: Bytes
    text: Bytes
    words: Hashes


@allocator
def new_eligibility(
    arena: Arena,
    controls: Controls,
    table: LabelArrays,
    normaliser: Normaliser,
    shelves: Shelves,
    kinds: Bytes,
) -> Eligibility:
    longest = max(normaliser.longest, shelves.longest_text)
    text = take(arena, longest, np.uint8)
    words = take(arena, longest // 2 + 1, np.uint64)  # each but the last takes two bytes
    selection = new_selection(arena, shelves, controls.targeting)
    return Eligibility(controls, table, normaliser, selection, kinds, text, words)


@helper
def keep_eligible(eligibility: Eligibility, said: Said, labels: Longs) -> int:
    """Move the eligible ones of some labels to the front, and give their number.

    The others follow them. An item's low 32 bits are its label, and the caller may use the rest.
    """
    controls = eligibility.controls
    if controls.has_filters or controls.has_candidates or has_catalogue(eligibility.selection):
        return _keep_eligible(eligibility, said, labels)
    return len(labels)


@routine
def _keep_eligible(eligibility: Eligibility, said: Said, labels: Longs) -> int:
    controls, selection, n_kept = eligibility.controls, eligibility.selection, 0
    offsets, data = eligibility.table.strings
    for item in labels[: _PREFETCHED if controls.has_filters and len(offsets) else 0]:
        prefetch(data, offsets[min(item & 0xFFFFFFFF, len(offsets) - 1)])
    for at in range(len(labels)):
        item = labels[at]
        label = item & 0xFFFFFFFF
        if has_catalogue(selection) and not has(selection.open, label):
            continue
        if _is_among(controls.candidates, label) != controls.has_candidates:
            continue
        if len(said) and is_negated(selection.shelves, label, said):
            continue
        if not (controls.has_filters and _is_filtered(eligibility, label)):
            labels[at], labels[n_kept], n_kept = labels[n_kept], item, n_kept + 1
    return n_kept


@helper
def _is_among(candidates: Longs, label: int) -> bool:
    at = lower_bound(candidates, 0, len(candidates), label)
    return bool(at < len(candidates) and candidates[at] == label)


@helper
def _is_filtered(eligibility: Eligibility, label: int) -> bool:
    """A filter may match a label's string or its name."""
    controls, table, normaliser, selection, kinds, text, words = eligibility
    shelves = selection.shelves
    segment, place = locate_text(shelves, label) if shelves.longest_text else (0, -1)
    for column in range(2):
        strings, i = (
            (table.strings, label)
            if column == STRING
            else (table.names, place_of(table.numbers, label))
        )
        if place >= 0:
            offsets, data = texts_of(shelves, segment).spellings
            own = data[offsets[2 * place + column] : offsets[2 * place + column + 1]]
            n_bytes = len(own)
            for at in range(n_bytes):
                text[at] = own[at]
        elif len(strings.offsets) and (column == STRING or is_trained(table, label)):
            n_bytes = write_normalised(normaliser, strings, i, column, kinds, text)
        else:
            n_bytes = write_number(label, text) if column == STRING else 0
        if n_bytes and matches(controls.blocklist, controls.filter, text[:n_bytes], kinds, words):
            return True
    return False
