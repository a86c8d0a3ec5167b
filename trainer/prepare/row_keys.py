"""A key for each row. Rows that a model may be unable to tell apart get the same key."""

from concurrent.futures import Executor

import numpy as np

from model_store.inputs.layouts import as_sparse
from model_store.inputs.rows import Rows, count_rows
from model_store.inputs.strings import Strings
from model_store.inputs.text import character_kinds, find_terms, is_word, most_terms
from model_store.kernels.arrays import Bytes, Hashes, SparseRows
from model_store.kernels.hashing import combine
from model_store.kernels.jit import kernel
from trainer.prepare.unit_rows import vector_rows

BLANK = np.uint64(0)  # the key of a row with no word or feature
_N_AXES, _STEPS = 4, 1024


def row_keys(rows: Rows, seed: int, executor: Executor) -> Hashes:
    """A text is its set of words, and a vector is its direction."""
    keys = np.full(count_rows(rows), BLANK)
    if isinstance(rows, Strings):
        _add_words(rows, character_kinds(), seed, keys)
    else:
        units = vector_rows(rows.rows, rows.width, executor)
        _add_direction(as_sparse(units, rows.width), seed, keys)
    return keys


@kernel
def _add_words(texts: Strings, kinds: Bytes, seed: int, keys: Hashes) -> None:
    for i in range(len(keys)):
        text = texts.data[texts.offsets[i] : texts.offsets[i + 1]]
        terms = np.empty(most_terms(len(text), 1), np.uint64)
        terms = terms[: find_terms(text, kinds, 1, terms)]
        terms.sort()
        for at in range(len(terms)):
            if is_word(terms[at]) and (at == 0 or terms[at] != terms[at - 1]):
                keys[i] += combine(np.uint64(seed), terms[at])


@kernel
def _add_direction(rows: SparseRows, seed: int, keys: Hashes) -> None:
    """From a few rounded projections, since scaling a vector changes its last bits."""
    for i in range(len(keys)):
        start, stop = rows.offsets[i], rows.offsets[i + 1]
        for axis in range(_N_AXES if stop > start else 0):
            projection = 0.0
            for at in range(start, stop):
                bits = combine(np.uint64(axis), np.uint64(rows.indices[at]))
                projection += rows.values[at] * (bits / 2.0**63 - 1)
            step = np.uint64(np.int64(np.floor(projection * _STEPS)))
            keys[i] = combine(keys[i] + np.uint64(seed), step)
