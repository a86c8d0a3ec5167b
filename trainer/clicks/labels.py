"""Numbering a log's labels for a model, which gains those that it lacks."""

from typing import NamedTuple

import numpy as np

from model_store.inputs.strings import Strings, join_strings, take_strings, unique_strings
from model_store.kernels.arrays import Longs
from model_store.model.contents import Contents
from model_store.model.label_table import LabelTable
from model_store.model.labels import Labels
from trainer.prepare.folding import spell_as
from trainer.readers.dataset import LabelLists


class Numbering(NamedTuple):
    """The trained labels keep their numbers, and `added` follow them."""

    of_log: Longs
    of_model: Longs  # for the labels that it had added before
    added: Strings  # in the order of their bytes


def number_labels(model: Contents, labels: Labels) -> Numbering:
    table, every = model.labels, np.arange(len(labels))
    lists = LabelLists(np.arange(len(labels) + 1), every, labels)
    if model.settings.fold_labels:
        lists = spell_as(lists, table)
    spelt = lists.labels.take_labels(lists.numbers)
    numbers, first = table.find_spelt(spelt), table.n_trained
    unknown = np.flatnonzero((numbers < 0) | (numbers >= first))
    old = table.take_labels(np.arange(first, len(table)))
    added, places = unique_strings(join_strings([old, take_strings(spelt, unknown)]))
    numbers[unknown] = first + places[table.n_added :]
    return Numbering(numbers, first + places[: table.n_added], added)


def with_added(table: LabelTable, added: Strings) -> LabelTable:
    """The table with these added labels, in place of those that it had added before."""
    first, n_added, arrays = table.n_trained, len(added.offsets) - 1, table.arrays

    def trained(strings: Strings) -> Strings:
        return Strings(strings.offsets[: first + 1], strings.data[: strings.offsets[first]])

    arrays = arrays._replace(
        numbers=np.arange(first + n_added, dtype=np.uint32),
        counts=np.append(arrays.counts, np.zeros(n_added, np.uint32)),
        strings=join_strings([trained(arrays.strings), added]),
    )
    if table.names is not None:
        offsets, data = trained(table.names)
        arrays = arrays._replace(names=Strings(np.pad(offsets, (0, n_added), "edge"), data))
    return LabelTable(first + n_added, arrays, n_added)
