"""Matching a label's features to a row's, through an open hash table of the row."""

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.features import Row
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats, Indices
from model_store.kernels.jit import helper, lender
from service.engine.plan import MAX_FEATURES

# By slot: a feature's place in the row, from 1, or else 0. A text's row has at most 1,024 features,
# and only texts are matched. So a probe seldom goes on, and takes half the time of a binary search.
TermTable = NDArray[np.uint16]
_N_SLOTS = 4 * MAX_FEATURES


@lender
def new_term_table(arena: Arena, is_used: bool) -> TermTable:
    return take(arena, _N_SLOTS * is_used, np.uint16)


@helper
def index_terms(row: Row, table: TermTable) -> None:
    table[:] = 0
    for i in range(min(len(row.features), MAX_FEATURES)):
        table[_find(row.features[i], row, table)] = i + 1


@helper
def match_terms(
    features: Indices, values: Floats, row: Row, table: TermTable
) -> tuple[np.float32, np.float32]:
    """A label's dot product with the row, and the sum of the squares of the values that it met."""
    cosine = coverage = np.float32(0)
    for i in range(len(features) if len(row.values) else 0):  # other sources may know such a row
        place = table[_find(features[i], row, table)]
        value = values[i] * np.float32(place > 0)
        cosine += value * row.values[max(place - 1, 0)]
        coverage += value * value
    return cosine, coverage


@helper
def _find(feature: int, row: Row, table: TermTable) -> int:
    """Its slot, or the empty one where it would be."""
    slot = (feature * 0x9E3779B1 >> 20) & (_N_SLOTS - 1)
    while (table[slot] > 0) & (row.features[max(table[slot] - 1, 0)] != feature):
        slot = (slot + 1) & (_N_SLOTS - 1)
    return slot
