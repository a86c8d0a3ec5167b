"""Rows with their labels, whatever they were read from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from model_store.arrays import Longs, join_offsets, offsets_of
from model_store.labels import Labels
from model_store.rows import Rows, Vectors, count_rows
from model_store.strings import Strings, join_strings, pack_strings, unique_strings
from trainer.sparse import join_sparse_rows


class LabelLists(NamedTuple):
    """Row `i` has the labels `numbers[offsets[i]:offsets[i + 1]]` of `labels`."""

    offsets: Longs
    numbers: Longs
    labels: Labels


class Dataset(NamedTuple):
    """A whole data set, or one chunk of it."""

    rows: Rows
    label_lists: LabelLists

    @property
    def n_rows(self) -> int:
        return count_rows(self.rows)


def name_labels(lists: Sequence[Sequence[bytes]]) -> LabelLists:
    """The label lists of one chunk, numbered as they come. Joining puts them in order."""
    numbers: dict[bytes, int] = {}
    flat = [numbers.setdefault(name, len(numbers)) for names in lists for name in names]
    labels = Labels(len(numbers), pack_strings(list(numbers)))
    return LabelLists(offsets_of(list(map(len, lists))), np.array(flat, np.int64), labels)


def join_chunks(chunks: Iterable[Dataset]) -> Dataset:
    """One or more chunks of one kind."""
    rows, label_lists = zip(*chunks, strict=True)
    return Dataset(_join_rows(rows), join_label_lists(label_lists))


def join_label_lists(parts: Sequence[LabelLists]) -> LabelLists:
    """Names come out in the order of their bytes, and each row's labels ascending and distinct."""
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
    offsets = join_offsets([part.offsets for part in parts])
    tables = [part.labels.names for part in parts if part.labels.names is not None]
    if not tables:
        labels = Labels(max(len(part.labels) for part in parts))
        return LabelLists(offsets, np.concatenate([part.numbers for part in parts]), labels)
    names, places = unique_strings(join_strings(tables))
    firsts = offsets_of([len(part.labels) for part in parts])
    numbers = np.concatenate([places[firsts[i] + part.numbers] for i, part in enumerate(parts)])
    return LabelLists(offsets, numbers, Labels(len(names.offsets) - 1, names))


def _without_repeats(lists: LabelLists) -> LabelLists:
    n_rows = len(lists.offsets) - 1
    pairs = np.sort((np.repeat(np.arange(n_rows), np.diff(lists.offsets)) << 32) | lists.numbers)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    offsets = offsets_of(np.bincount(pairs >> 32, minlength=n_rows))
    return LabelLists(offsets, pairs & 0xFFFFFFFF, lists.labels)
