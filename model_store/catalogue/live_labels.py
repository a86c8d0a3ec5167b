"""A model's labels as a catalogue leaves them: some withdrawn, some renamed, and some new."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from model_store.catalogue.catalogue import Catalogue
from model_store.inputs.strings import Strings, join_strings, pack_strings, take_strings
from model_store.kernels.arrays import Indices, Longs, Mask
from model_store.kernels.bitmaps import are_in, numbers_in
from model_store.model.label_table import LabelTable
from model_store.model.labels import N_REMEMBERED, Labels

Item = TypeVar("Item")


class LiveLabels(LabelTable):
    """The model's labels keep their numbers. Only those that can be served have a place."""

    def __init__(self, trained: LabelTable, catalogue: Catalogue, servable: Longs) -> None:
        Labels.__init__(self, catalogue.n_numbers)
        self._trained, self._catalogue, self._servable = trained, catalogue, servable
        self.has_names = trained.has_names or any(len(s.names.data) for s in catalogue.segments)
        self.spell_one = _Remembered(functools.partial(_read_label, trained, catalogue)).__getitem__
        self._name_of = _Remembered(functools.partial(_read_name, trained, catalogue)).__getitem__

    @functools.cached_property
    def numbers(self) -> Indices:  # type: ignore[override]
        """This and `counts` take memory for each ad, so a server asks for neither."""
        return numbers_in(self._servable).astype(np.uint32)

    @functools.cached_property
    def counts(self) -> Indices:  # type: ignore[override]
        return self.counts_of(self.numbers).astype(np.uint32)

    def places(self, numbers: NDArray[Any]) -> Longs:
        places = np.searchsorted(self.numbers, numbers.astype(np.uint32))
        return np.where(are_in(self._servable, numbers), places, -1)

    def only_trained(self, numbers: Longs) -> Longs:
        return numbers[are_in(self._servable, numbers)]

    def counts_of(self, numbers: NDArray[Any]) -> Longs:
        return self._trained.counts_of(numbers)

    def names_of(self, numbers: list[int]) -> list[str | None]:
        return list(map(self._name_of, numbers))

    def find(self, others: Labels, numbers: Longs) -> Longs:
        return self.look_up(others.spell(numbers.tolist()))

    def look_up(self, strings: Sequence[str]) -> Longs:
        numbers = self._trained.look_up(strings)
        if self._catalogue.n_numbers > self._catalogue.first_new:
            encoded = pack_strings([string.encode("utf-8", "surrogatepass") for string in strings])
            new = self._catalogue.find_new(encoded)
            numbers = np.where(new >= 0, new, numbers)
        return numbers

    def take_labels(self, numbers: Longs) -> Strings:
        return self._catalogue.take("labels", numbers)

    def take_names(self, numbers: Longs) -> Strings:
        names = self._catalogue.take("names", numbers)
        is_own: Mask = (np.diff(names.offsets) == 0) & (numbers < self._catalogue.first_new)
        which = np.where(is_own, len(numbers) + np.cumsum(is_own) - 1, np.arange(len(numbers)))
        return take_strings(join_strings([names, self._trained.take_names(numbers[is_own])]), which)


# Not methods: a reference cycle would keep an old catalogue mapped until garbage is next collected.
def _read_label(trained: LabelTable, catalogue: Catalogue, number: int) -> str:
    return catalogue.label(number) if number >= catalogue.first_new else trained.spell_one(number)


def _read_name(trained: LabelTable, catalogue: Catalogue, number: int) -> str | None:
    name = catalogue.name(number)
    if name or number >= catalogue.first_new:
        return name or None
    return trained.names_of([number])[0]


class _Remembered(dict[int, Item], Generic[Item]):
    def __init__(self, read: Callable[[int], Item]) -> None:
        self._read = read

    def __missing__(self, number: int) -> Item:
        if len(self) >= N_REMEMBERED:
            self.clear()
        self[number] = item = self._read(number)
        return item
