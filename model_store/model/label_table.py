"""The one table of a model's labels: each one's number, string, name, count of rows and text."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.strings import Strings, find_strings, pack_strings, take_strings
from model_store.kernels.arrays import Floats, Indices, Longs, Reals, SparseRows
from model_store.kernels.heap import lower_bound
from model_store.kernels.jit import helper
from model_store.kernels.simd import prefetch
from model_store.model.labels import Decoded, Labels

NO_STRINGS = Strings(np.empty(0, np.int64), np.empty(0, np.uint8))
_PREFETCHED = 32


class LabelArrays(NamedTuple):
    """The table's columns, as kernels read them. A column that the model lacks has no items.

    Numbered labels may have gaps, which were never trained. So all but `strings` are in the order
    of `numbers`, and a label's index there is called its *place*.
    """

    numbers: Indices  # of the labels that were trained, ascending
    counts: Indices  # how many training rows had each
    strings: Strings = NO_STRINGS
    names: Strings = NO_STRINGS  # empty for a label that has none
    # The rest is kept only for a re-ranker.
    priors: Floats = np.empty(0, np.float32)  # two each: ln(1 + count), and the mean log weight
    texts: Strings = NO_STRINGS  # normalised
    vectors: SparseRows = SparseRows(  # each text as a row of unit length
        np.empty(0, np.int64), np.empty(0, np.uint32), np.empty(0, np.float32)
    )


class LabelTable(Labels):
    """As a sequence, it is the labels' strings by number.

    The last `n_added` are known only to the click memory, and their strings are in an order of
    their own. They have places here, with no rows and no name, but not in the kernels' `arrays`.
    """

    def __init__(self, n_labels: int, arrays: LabelArrays, n_added: int = 0) -> None:
        super().__init__(n_labels, None if arrays.strings is NO_STRINGS else arrays.strings)
        self.numbers, self.counts = arrays.numbers, arrays.counts
        self.n_added, self.n_trained = n_added, len(arrays.numbers) - n_added
        trained = slice(self.n_trained)
        self.arrays = arrays._replace(numbers=self.numbers[trained], counts=self.counts[trained])
        self.names = None if arrays.names is NO_STRINGS else arrays.names
        self._names = None if self.names is None else Decoded(self.names)
        self.has_names = self.names is not None
        self._has_gaps = len(self.numbers) < n_labels

    def places(self, numbers: NDArray[Any]) -> Longs:
        """The place of each label, or -1 for one that was not trained."""
        places = np.searchsorted(self.numbers, numbers.astype(np.uint32))
        places = np.minimum(places, len(self.numbers) - 1)
        return np.where(self.numbers[places] == numbers, places, -1)

    def only_trained(self, numbers: Longs) -> Longs:
        """Those of the labels that were trained. A number may be -1, as from `look_up`."""
        return numbers[(self.places(numbers) if self._has_gaps else numbers) >= 0]

    def counts_of(self, numbers: NDArray[Any]) -> Longs:
        """How many training rows had each label."""
        places = self.places(numbers)
        return np.where(places >= 0, self.counts[places], 0).astype(np.int64)

    def names_of(self, numbers: list[int]) -> list[str | None]:
        """The name of each trained label, or None where it has none."""
        if (names := self._names) is None:
            return [None] * len(numbers)
        if self._has_gaps:
            numbers = self.places(np.array(numbers, np.int64)).tolist()
        return [names[i] or None for i in numbers]

    def find_spelt(self, wanted: Strings) -> Longs:
        if not self.n_added:
            return super().find_spelt(wanted)
        (offsets, data), first = self.arrays.strings, self.n_trained
        trained = find_strings(Strings(offsets[: first + 1], data), wanted)
        added = find_strings(Strings(offsets[first:], data), wanted)
        return np.where(added >= 0, first + added, trained)

    def take_names(self, numbers: Longs) -> Strings:
        """Of trained labels. One that has no name gets an empty string."""
        if self.names is None:
            return Strings(np.zeros(len(numbers) + 1, np.int64), pack_strings([]).data)
        return take_strings(self.names, self.places(numbers))


@helper
def place_of(numbers: Indices, label: int) -> int:
    """For kernels: the place of a label that is among the table's `numbers`.

    A catalogue's new ad, or a label that only clicks know, gets the last place, where it is safe
    to read.
    """
    last = numbers[len(numbers) - 1] + 0
    if last == len(numbers) - 1:
        return int(min(label, last))
    return lower_bound(numbers, 0, len(numbers) - 1, label)


@helper
def number_at(numbers: Indices, place: int) -> int:
    """The label at a place. Without gaps that is the place itself, which saves a cache miss."""
    return place if numbers[len(numbers) - 1] == len(numbers) - 1 else int(numbers[place] + 0)


@helper
def is_trained(table: LabelArrays, label: int) -> bool:
    """Else it is a catalogue's new ad, or only the click memory knows it."""
    return bool(label <= table.numbers[len(table.numbers) - 1])


@helper
def count_of(table: LabelArrays, label: int) -> int:
    """How many training rows had it."""
    return int(table.counts[place_of(table.numbers, label)] * is_trained(table, label))


@helper
def prefetch_strings(table: LabelArrays, labels: NDArray[np.int32]) -> None:
    """So that Python, which spells them one at a time, need not wait for memory each time."""
    offsets = table.strings.offsets
    for label in labels[: _PREFETCHED if len(offsets) else 0]:
        prefetch(table.strings.data, offsets[min(label + 0, len(offsets) - 1)])
    for label in labels[: _PREFETCHED if len(table.names.offsets) else 0]:
        start = table.names.offsets[place_of(table.numbers, label + 0)]
        prefetch(table.names.data, start)
        prefetch(table.names.data, start + 64)


def inverse_propensities(counts: Any, n_rows: int, a: float, b: float) -> Reals:
    """1/p of labels that `counts` of the `n_rows` training rows carried (Jain et al. 2016)."""
    # Under three rows the formula would fall below 1, or below 0.
    scale = max(np.log(n_rows) - 1, 0) * (b + 1) ** a
    weights: Reals = 1 + scale * (counts + float(b)) ** -a
    return weights
