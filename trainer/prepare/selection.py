"""Choosing the rows that can teach something, and the labels to be trained."""

from concurrent.futures import Executor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from model_store.errors import DataError, OptionError
from model_store.inputs.layouts import as_matrix
from model_store.inputs.rows import Rows
from model_store.inputs.strings import (
    Strings,
    blank_strings,
    join_strings,
    spread_strings,
    take_strings,
    unique_strings,
)
from model_store.kernels.arrays import DenseRows, Floats, Indices, Longs, Mask, Reals, SparseRows
from model_store.model.labels import Labels
from model_store.model.settings import Settings
from trainer.prepare.examples import Examples, take_rows
from trainer.prepare.label_texts import are_ids, label_texts
from trainer.prepare.unit_rows import vector_rows
from trainer.prepare.vocabulary import count_words
from trainer.readers.dataset import Dataset, LabelLists
from trainer.readers.label_file import Listed
from trainer.runtime.sparse import as_scipy, from_scipy


class Skipped(NamedTuple):
    """How many rows could teach nothing."""

    no_labels: int
    no_features: int
    only_rare_labels: int

    def __str__(self) -> str:
        why = "no label", "no text or features", "only labels under --min-label-count"
        reasons = zip(self, why, strict=True)
        return ", ".join(f"{count:,} with {reason}" for count, reason in reasons if count)


def select_examples(
    dataset: Dataset,
    listed: Listed | None,
    settings: Settings,
    executor: Executor,
    folder: Path | None = None,
) -> tuple[Examples, Skipped, int]:
    """Also gives how many labels were too rare.

    A skipped row leaves no trace: the result is the same as if it had not been there.
    """
    is_text, label_text = isinstance(dataset.rows, Strings), settings.label_text
    if label_text and not is_text:
        raise OptionError("`label_text` needs rows of text, and these are vectors")
    rows, has_features = _prepare_rows(dataset.rows, executor, folder)
    lists, n_rare = _frequent_labels(dataset.label_lists, has_features, settings.min_label_count)
    kept, skipped = _usable_rows(dataset.label_lists, has_features, lists)
    rows, uses_text = take_rows(rows, kept), is_text and label_text is not False
    adds_labels = uses_text and settings.min_label_count == 1
    labels, numbers, label_rows = _place_labels(lists, kept, listed if adds_labels else None)
    examples = Examples(rows, labels, numbers, label_rows, np.zeros(len(numbers), bool), None, None)
    if listed is not None:
        examples = _with_names(examples, listed)
    if isinstance(rows, Strings) and uses_text:
        examples = examples._replace(texts=_texts(examples, rows, is_asked=bool(label_text)))
    return examples.spilled(folder), skipped, n_rare


def damped(weights: Reals) -> Floats:
    """Logarithms with a mean of 1, so that equal weights are the same as none."""
    logs = np.log1p(weights)
    return np.asarray(np.clip(logs / logs.mean(), 1 / 256, 15), np.float32)


def _prepare_rows(rows: Rows, executor: Executor, folder: Path | None) -> tuple[Rows, Mask]:
    """Vectors get unit length. The mask says which rows have a word or a feature."""
    if isinstance(rows, Strings):
        return rows, count_words(rows) > 0
    units = vector_rows(rows.rows, rows.width, executor, folder)
    if isinstance(units, DenseRows):
        return replace(rows, rows=units), as_matrix(units, rows.width).any(axis=1)  # type: ignore[return-value]
    return replace(rows, rows=units), np.diff(units.offsets) > 0


def _frequent_labels(lists: LabelLists, is_counted: Mask, least: int) -> tuple[LabelLists, int]:
    """The lists without labels that fewer than `least` of the counted rows have, and how many."""
    if least == 1:
        return lists, 0
    _, places = np.unique(lists.numbers, return_inverse=True)
    counts = np.bincount(places, np.repeat(is_counted, np.diff(lists.offsets)))
    if 0 < (most := counts.max(initial=0)) < least:
        raise DataError(f"no label has over {most:,.0f} rows; lower --min-label-count from {least}")
    return lists.only(counts[places] >= least), int(((counts > 0) & (counts < least)).sum())


def _usable_rows(
    given: LabelLists, has_features: Mask, frequent: LabelLists
) -> tuple[Longs, Skipped]:
    is_labelled = np.diff(given.offsets) > 0
    kept = np.flatnonzero(has_features & (np.diff(frequent.offsets) > 0))
    n_labelled, n_whole = int(is_labelled.sum()), int((is_labelled & has_features).sum())
    skipped = Skipped(len(is_labelled) - n_labelled, n_labelled - n_whole, n_whole - len(kept))
    if len(kept) == 0:
        raise DataError(f"there are no rows to learn from: {skipped}")
    return kept, skipped


def _place_labels(
    lists: LabelLists, kept: Longs, listed: Listed | None
) -> tuple[Labels, Indices, SparseRows]:
    """The labels of the kept rows, and the listed ones whose text has a word."""
    weights = np.ones(len(lists.numbers)) if lists.weights is None else lists.weights
    given = SparseRows(lists.offsets, lists.numbers.astype(np.uint32), weights)  # type: ignore[arg-type]
    pairs = from_scipy(as_scipy(given, len(lists.labels))[kept])
    seen, places = np.unique(pairs.indices, return_inverse=True)
    labels, worded = lists.labels, np.empty(0, np.int64)
    if listed is not None:
        every = np.arange(len(listed.labels), dtype=np.uint32)
        worded = np.flatnonzero(count_words(label_texts(listed.labels, every, listed.names)))
    if labels.strings is None:
        more = labels.find(listed.labels, worded) if listed else worded
        numbers = np.union1d(seen, more[more >= 0]).astype(np.uint32)
        places = np.searchsorted(numbers, seen)[places]
    else:
        strings = take_strings(labels.strings, seen.astype(np.int64))
        if listed is not None and listed.labels.strings is not None:
            more_strings = take_strings(listed.labels.strings, worded)
            strings, moved = unique_strings(join_strings([strings, more_strings]))
            places = moved[places]
        labels = Labels(len(strings.offsets) - 1, strings)
        numbers = np.arange(len(labels), dtype=np.uint32)
    pairs = SparseRows(pairs.offsets, places.astype(np.uint32), damped(pairs.values))  # type: ignore[arg-type]
    return labels, numbers, from_scipy(as_scipy(pairs, len(numbers)).tocsc())


def _with_names(examples: Examples, listed: Listed) -> Examples:
    lines = listed.labels.find(examples.labels, examples.numbers.astype(np.int64))
    places = np.flatnonzero(lines >= 0)
    names = spread_strings(take_strings(listed.names, lines[places]), places, len(lines))
    return examples._replace(is_listed=lines >= 0, names=names if len(names.data) else None)


def _texts(examples: Examples, rows: Strings, is_asked: bool) -> Strings | None:
    texts = label_texts(examples.labels, examples.numbers, examples.names)
    is_own = examples.counts > 0  # whether it has rows, and only the label itself as its text
    if examples.names is not None:
        is_own &= np.diff(examples.names.offsets) == 0
    blank = count_words(texts) == 0
    if is_own.any() and not is_asked:
        blank |= is_own & are_ids(texts, np.flatnonzero(is_own), examples.label_rows, rows)
    return None if blank.all() else blank_strings(texts, blank)
