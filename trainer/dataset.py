"""Rows with their labels, whatever they were read from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from model_store.arrays import Longs, Reals, join_offsets, offsets_of
from model_store.labels import Labels
from model_store.rows import Rows, Vectors, count_rows
from model_store.strings import Strings, join_strings, pack_strings, unique_strings
from trainer.readers.row_labels import RowLabels
from trainer.sparse import join_sparse_rows


class LabelLists(NamedTuple):
    """Row `i` has the labels `numbers[offsets[i]:offsets[i + 1]]` of `labels`."""

    offsets: Longs
    numbers: Longs
    labels: Labels
    weights: Reals | None = None  # one for each of `numbers`, above 0; else all are 1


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


def join_chunks(chunks: Iterable[Dataset]) -> Dataset:
    """One or more chunks of one kind."""
    rows, label_lists = zip(*chunks, strict=True)
    return Dataset(_join_rows(rows), join_label_lists(label_lists))


def join_label_lists(parts: Sequence[LabelLists]) -> LabelLists:
    """Strings come out in the order of their bytes, and each row's labels ascending and distinct.

    The weights of a repeated label add up.
    """
    return _without_repeats(_concatenate(parts))


def _join_rows(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    vectors = [part for part in parts if isinstance(part, Vectors)]
    if not vectors:
        return join_strings([part for part in parts if isinstance(part, Strings)])
    rows = join_sparse_rows([part.rows for part in vectors])
    return replace(vectors[-1], rows=rows, width=max(part.width for part in vectors))


def _concatenate(parts: Sequence[LabelLists]) -> LabelLists:
    offsets, weights = join_offsets([part.offsets for part in parts]), None
    if any(part.weights is not None for part in parts):
        weights = np.concatenate(
            [np.ones(len(part.numbers)) if part.weights is None else part.weights for part in parts]
        )
    tables = [part.labels.strings for part in parts if part.labels.strings is not None]
    if not tables:
        numbers = np.concatenate([part.numbers for part in parts])
        return LabelLists(offsets, numbers, Labels(max(len(p.labels) for p in parts)), weights)
    strings, places = unique_strings(join_strings(tables))
    firsts = offsets_of([len(part.labels) for part in parts])
    numbers = np.concatenate([places[firsts[i] + part.numbers] for i, part in enumerate(parts)])
    return LabelLists(offsets, numbers, Labels(len(strings.offsets) - 1, strings), weights)


def _without_repeats(lists: LabelLists) -> LabelLists:
    n_rows, weights = len(lists.offsets) - 1, lists.weights
    given = (np.repeat(np.arange(n_rows), np.diff(lists.offsets)) << 32) | lists.numbers
    pairs = np.sort(given)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    if weights is not None:
        weights = np.bincount(np.searchsorted(pairs, given), weights).astype(np.float64)
    offsets = offsets_of(np.bincount(pairs >> 32, minlength=n_rows))
    return LabelLists(offsets, pairs & 0xFFFFFFFF, lists.labels, weights)
