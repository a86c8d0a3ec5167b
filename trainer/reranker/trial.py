"""Holding rows out of a trial forest, so that the re-ranker is fitted on honest scores.

The trial forest and the final one share their trees, which are clustered without those rows.
"""

from typing import NamedTuple

import numpy as np

from model_store.inputs.rows import count_rows
from model_store.inputs.strings import blank_strings
from model_store.kernels.arrays import (
    DenseRows,
    Hashes,
    Longs,
    Mask,
    SparseRows,
    VectorRows,
    offsets_of,
)
from model_store.kernels.hashing import combine
from model_store.kernels.jit import by_kind, helper, kernel
from model_store.kernels.simd import float_bits
from trainer.prepare.examples import Examples, take_rows
from trainer.prepare.matrices import Matrices
from trainer.runtime.sparse import only_entries

FEWEST_ROWS = 1500  # distinct ones, of which a fifth are held out
_SHARE, _MOST_HELD = 5, 8000


class Trial(NamedTuple):
    is_held: Mask  # for each row; equal rows are on the same side
    sample: Longs  # one of each distinct row that is held out, ascending
    # For each label: whether only held-out rows bring it. It stands for a label that training never
    # saw, so the trial forest learns nothing of it, and it is no candidate.
    is_hidden: Mask


def plan_trial(examples: Examples, matrices: Matrices, seed: int) -> Trial | None:
    """None if there are too few rows."""
    keys = np.empty(count_rows(examples.rows), np.uint64)
    _hash_rows(matrices.rows, seed, keys)
    distinct, firsts = np.unique(keys, return_index=True)
    if len(distinct) < FEWEST_ROWS:
        return None
    n_held = min(len(distinct) // _SHARE, _MOST_HELD)
    is_held = keys < distinct[n_held]
    rest = _without_held(examples.label_rows, is_held)
    is_hidden = (np.diff(rest.offsets) == 0) & ~(examples.is_listed & _has_text(examples))
    return Trial(is_held, np.sort(firsts[:n_held]), is_hidden)


def trial_examples(examples: Examples, trial: Trial) -> Examples:
    """The examples without the held-out rows. The labels keep their places."""
    is_kept, pairs = ~trial.is_held, _without_held(examples.label_rows, trial.is_held)
    return examples._replace(
        rows=take_rows(examples.rows, np.flatnonzero(is_kept)),
        label_rows=pairs._replace(indices=offsets_of(is_kept).astype(np.uint32)[pairs.indices]),
        texts=examples.texts and blank_strings(examples.texts, trial.is_hidden),
    )


def for_clustering(matrices: Matrices, trial: Trial) -> SparseRows:
    """Each label's rows, without the held-out ones.

    A hidden label keeps its rows, so that it finds its place in the trees. It is no candidate in
    the trial, so they cannot make a score look better than it is.
    """
    pairs = matrices.label_rows
    is_held = np.zeros(len(matrices.rows.offsets) - 1, bool)
    is_held[: len(trial.is_held)] = trial.is_held
    is_kept = ~is_held[pairs.indices] | np.repeat(trial.is_hidden, np.diff(pairs.offsets))
    return only_entries(pairs, is_kept)


def spare_labels(examples: Examples, trial: Trial, seed: int) -> Mask:
    """Labels to leave out of the fit, so that as many have no rows there as will in use.

    The trial has more: those that have none at all, which are never right there, and those whose
    rows are held out. Among too many, each would seem less likely than it is.
    """
    rest = _without_held(examples.label_rows, trial.is_held)
    has_none = examples.counts == 0
    n_extra = np.count_nonzero((np.diff(rest.offsets) == 0) & ~has_none & ~trial.is_hidden)
    is_spare = np.zeros(len(has_none), bool)
    is_spare[np.random.default_rng(seed).permutation(np.flatnonzero(has_none))[:n_extra]] = True
    return is_spare


def _without_held(label_rows: SparseRows, is_held: Mask) -> SparseRows:
    return only_entries(label_rows, ~is_held[label_rows.indices])


def _has_text(examples: Examples) -> Mask | bool:
    return examples.texts is not None and np.diff(examples.texts.offsets) > 0


@helper
def _sparse_index(rows: SparseRows, i: int, at: int) -> int:
    return int(rows.indices[at])


@helper
def _dense_index(rows: DenseRows, i: int, at: int) -> int:
    return int(at - rows.offsets[i])


_index = by_kind({SparseRows: _sparse_index, DenseRows: _dense_index})


@kernel
def _hash_rows(rows: VectorRows, seed: int, keys: Hashes) -> None:
    for i in range(len(keys)):
        key = np.uint64(seed)
        for at in range(rows.offsets[i], rows.offsets[i + 1]):
            key = combine(key, np.uint64((_index(rows, i, at) << 32) + float_bits(rows.values[at])))
        keys[i] = key
