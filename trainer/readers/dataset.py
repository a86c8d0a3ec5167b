"""Rows with their labels, whatever they were read from."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from model_store.inputs.layouts import as_sparse
from model_store.inputs.rows import Rows, Vectors, count_rows
from model_store.inputs.strings import Strings, pack_strings, unique_strings
from model_store.kernels.arrays import (
    DenseRows,
    Longs,
    Mask,
    Reals,
    join_offsets,
    offsets_of,
    rows_of,
)
from model_store.model.labels import Labels
from trainer.runtime.spill import RaggedSpool, join_parts

# One row's labels, as the model will hold them, and their weights if any were given.
RowLabels = tuple[list[bytes], list[float] | None]


class LabelLists(NamedTuple):
    """Row `i` has the labels `numbers[offsets[i]:offsets[i + 1]]` of `labels`."""

    offsets: Longs
    numbers: Longs
    labels: Labels
    weights: Reals | None = None  # one for each of `numbers`; else all are 1

    def only(self, is_kept: Mask) -> "LabelLists":
        """The same rows, with some of `numbers`."""
        weights = None if self.weights is None else self.weights[is_kept]
        offsets = offsets_of(is_kept)[self.offsets]
        return LabelLists(offsets, self.numbers[is_kept], self.labels, weights)


class Dataset(NamedTuple):
    """A whole data set, or one chunk of it."""

    rows: Rows
    label_lists: LabelLists

    @property
    def n_rows(self) -> int:
        return count_rows(self.rows)


def list_labels(rows: Sequence[RowLabels]) -> LabelLists:
    """The label lists of one chunk, numbered as they come. Joining puts them in order."""
    numbers: dict[bytes, int] = {}
    flat = [numbers.setdefault(label, len(numbers)) for strings, _ in rows for label in strings]
    labels = Labels(len(numbers), pack_strings(list(numbers)))
    offsets, weights = offsets_of([len(strings) for strings, _ in rows]), None
    if any(given for _, given in rows):
        weights = np.array([w for strings, given in rows for w in given or [1.0] * len(strings)])
    return LabelLists(offsets, np.array(flat, np.int64), labels, weights)


def join_chunks(
    chunks: Iterable[Dataset], folder: Path | None = None, *, keeps_repeats: bool = False
) -> Dataset:
    """Chunks of one kind. Their rows go to disk as they come, if there is a `folder`.

    If it `keeps_repeats`, each row's labels stay as they were given.
    """
    label_lists = [list_labels([])]

    def parts() -> Iterator[Rows]:
        for i, (rows, lists) in enumerate(chunks):
            label_lists[i:] = [lists]  # the first takes the place of the empty one
            yield rows

    runs = [_join_alike(alike, folder) for _, alike in itertools.groupby(parts(), _layout)]
    if len(runs) > 1:
        runs = [_join_alike(map(_as_sparse, runs), folder)]
    join = _concatenate if keeps_repeats else join_label_lists
    return Dataset(runs[0] if runs else pack_strings([]), join(label_lists, folder))


def join_label_lists(parts: Sequence[LabelLists], folder: Path | None = None) -> LabelLists:
    """Strings come out in the order of their bytes, and each row's labels ascending and distinct.

    The weights of a repeated label add up.
    """
    return _without_repeats(_concatenate(parts, folder))


def spelt_out(lists: LabelLists) -> LabelLists:
    """With strings for labels that are only numbers."""
    if lists.labels.strings is not None:
        return lists
    distinct, places = np.unique(lists.numbers, return_inverse=True)
    strings = pack_strings([b"%d" % number for number in distinct.tolist()])
    return lists._replace(numbers=places, labels=Labels(len(distinct), strings))


def _layout(rows: Rows) -> int | None:
    """The width of dense rows, and None for any others."""
    return rows.width if isinstance(rows, Vectors) and isinstance(rows.rows, DenseRows) else None


def _as_sparse(rows: Rows) -> Rows:
    assert isinstance(rows, Vectors)
    return replace(rows, rows=as_sparse(rows.rows, rows.width))


def _join_alike(parts: Iterator[Any], folder: Path | None) -> Rows:
    """One or more, of one layout."""
    widest: Rows = next(parts)
    if (second := next(parts, None)) is None:
        return widest
    parts = itertools.chain([widest, second], parts)
    if isinstance(widest, Strings):
        texts: Strings = join_parts(parts, folder)
        return texts
    spool = RaggedSpool(next(parts).rows, folder)
    for part in parts:
        widest = max(widest, part, key=lambda rows: (rows.width, rows.exact_width))
        spool.append(part.rows)
    return replace(widest, rows=spool.finish())


def _concatenate(parts: Sequence[LabelLists], folder: Path | None) -> LabelLists:
    offsets, weights = join_offsets([part.offsets for part in parts]), None
    if any(part.weights is not None for part in parts):
        weights = np.concatenate(
            [np.ones(len(part.numbers)) if part.weights is None else part.weights for part in parts]
        )
    if all(part.labels.strings is None for part in parts):
        numbers = np.concatenate([part.numbers for part in parts])
        return LabelLists(offsets, numbers, Labels(max(len(p.labels) for p in parts)), weights)
    parts = list(map(spelt_out, parts))
    tables = list(dict.fromkeys(part.labels for part in parts))  # a log's chunks share one
    strings, places = unique_strings(join_parts((t.strings for t in tables if t.strings), folder))
    firsts = dict(zip(tables, offsets_of(list(map(len, tables))).tolist(), strict=False))
    numbers = np.concatenate([places[firsts[part.labels] + part.numbers] for part in parts])
    return LabelLists(offsets, numbers, Labels(len(strings.offsets) - 1, strings), weights)


def _without_repeats(lists: LabelLists) -> LabelLists:
    n_rows, weights = len(lists.offsets) - 1, lists.weights
    given = (rows_of(lists.offsets) << 32) | lists.numbers
    pairs = np.sort(given)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    if weights is not None:
        weights = np.bincount(np.searchsorted(pairs, given), weights).astype(np.float64)
    offsets = offsets_of(np.bincount(pairs >> 32, minlength=n_rows))
    return LabelLists(offsets, pairs & 0xFFFFFFFF, lists.labels, weights)
