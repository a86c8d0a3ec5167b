"""Merging labels that differ only in case or spacing."""

import functools
import itertools
import unicodedata
from collections.abc import Iterable

import numpy as np

from model_store.inputs.strings import (
    Strings,
    join_strings,
    pack_stream,
    take_strings,
    unique_strings,
)
from model_store.kernels.arrays import Longs
from model_store.model.labels import Labels
from trainer.readers.dataset import LabelLists, join_label_lists
from trainer.readers.label_file import Listed


def fold_labels(lists: LabelLists, listed: Listed | None) -> tuple[LabelLists, Listed | None]:
    """A label takes the spelling that most rows have; of equals, the last in byte order, which is
    the one in lower case. Runs of spaces in it become one.
    """
    if lists.labels.strings is None:
        return lists, listed
    n_own, tables = len(lists.labels), [lists.labels, *([listed.labels] if listed else [])]
    spaced = _pack(map(_single_spaced, itertools.chain(*tables)))
    _, groups = unique_strings(_pack(map(_fold, itertools.chain(*tables))))
    _, spellings = unique_strings(spaced)
    votes = np.bincount(spellings[lists.numbers], minlength=len(groups))[spellings]
    order = np.lexsort((-spellings, -votes, groups))
    winners = order[np.diff(groups[order], prepend=-1) != 0]
    strings, places = unique_strings(take_strings(spaced, winners))
    numbers = places[groups]
    folded = lists._replace(numbers=numbers[lists.numbers], labels=Labels(len(winners), strings))
    if listed is not None:
        distinct, firsts = np.unique(numbers[n_own:], return_index=True)
        labels = Labels(len(distinct), take_strings(strings, distinct))
        listed = Listed(labels, take_strings(listed.names, firsts))
    return join_label_lists([folded]), listed


def spell_as(lists: LabelLists, known: Labels) -> LabelLists:
    """Fold the labels of test rows, giving each its spelling among `known`, if it is there."""
    assert known.strings is not None
    used, places = np.unique(lists.numbers, return_inverse=True)
    given = functools.partial(map, lists.labels.__getitem__, used)
    _, groups = unique_strings(_pack(map(_fold, itertools.chain(known, given()))))
    _, firsts = np.unique(groups, return_index=True)
    spellings = join_strings([known.strings, _pack(given())])
    chosen: Longs = firsts[groups[len(known) :]]
    labels = Labels(len(chosen), take_strings(spellings, chosen))
    return join_label_lists([lists._replace(numbers=places, labels=labels)])


def _single_spaced(label: str) -> str:
    return " ".join(label.split())


def _fold(label: str) -> str:
    return _single_spaced(unicodedata.normalize("NFD", label).casefold())


def _pack(strings: Iterable[str]) -> Strings:
    return pack_stream(map(str.encode, strings))
