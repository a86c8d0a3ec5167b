"""The labels of a model or of a data set: strings read in place, or column numbers written out."""

import operator
from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np

from model_store.errors import LabelError
from model_store.inputs.strings import (
    Strings,
    find_strings,
    pack_stream,
    pack_strings,
    take_strings,
)
from model_store.kernels.arrays import Longs
from model_store.wording import counted

N_REMEMBERED = 2**14


class Decoded(dict[int, str]):
    """Strings by their index, remembered, since the same few labels fill most replies.

    It forgets all of them when it is full, since tracking their use costs more than it saves.
    """

    def __init__(self, strings: Strings) -> None:
        # Python indexes memory views several times as fast as arrays.
        self._offsets, self._data = strings.offsets.data, strings.data.data

    def __missing__(self, i: int) -> str:
        if len(self) >= N_REMEMBERED:
            self.clear()
        self[i] = string = str(self._data[self._offsets[i] : self._offsets[i + 1]], "utf-8")
        return string


class Labels(Sequence[str]):
    """`labels[i]` is the string of label number `i`. A negative `i` raises, since -1 is padding.

    `strings` are distinct and in the order of their bytes. Without them, a label is its number.
    """

    def __init__(self, n_labels: int, strings: Strings | None = None) -> None:
        self._n_labels = n_labels
        self.strings = strings
        self.spell_one = str if strings is None else Decoded(strings).__getitem__

    def __len__(self) -> int:
        return self._n_labels

    @overload
    def __getitem__(self, number: int) -> str: ...
    @overload
    def __getitem__(self, number: slice) -> list[str]: ...
    def __getitem__(self, number: int | slice) -> str | list[str]:
        if isinstance(number, slice):
            return self.spell(range(self._n_labels)[number])
        number = operator.index(number)
        if not 0 <= number < self._n_labels:
            raise LabelError(
                f"no label has the number {number}: they run from 0 to {self._n_labels - 1}, "
                "and -1 pads a short ranking"
            )
        return self.spell([number])[0]

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(self._n_labels))

    def __reversed__(self) -> Iterator[str]:
        return map(self.__getitem__, reversed(range(self._n_labels)))

    def __repr__(self) -> str:
        return f"<{self.describe()}>"

    def describe(self) -> str:
        return counted(self._n_labels, "label")

    def spell(self, numbers: Sequence[int]) -> list[str]:
        """The strings of numbers that are known to be in range."""
        return list(map(self.spell_one, numbers))

    def find(self, others: "Labels", numbers: Longs) -> Longs:
        """Our numbers for these labels of another table, or -1 where we have no such string."""
        if self.strings is None and others.strings is None:
            return np.where(numbers < self._n_labels, numbers, -1)
        return self.look_up(others.spell(numbers.tolist()))

    def look_up(self, strings: Sequence[str]) -> Longs:
        """The number of each string, or -1."""
        if self.strings is None:
            return np.array([self._written_number(string) for string in strings], np.int64)
        wanted = pack_strings([string.encode("utf-8", "surrogatepass") for string in strings])
        return self.find_spelt(wanted)

    def find_spelt(self, wanted: Strings) -> Longs:
        """`look_up`, for a table that has strings."""
        assert self.strings is not None
        return find_strings(self.strings, wanted)

    def take_labels(self, numbers: Longs) -> Strings:
        if self.strings is None:
            return pack_stream(b"%d" % number for number in numbers.tolist())
        return take_strings(self.strings, numbers)

    def _written_number(self, string: str) -> int:
        if len(string) > 10 or not string.isdecimal() or str(int(string)) != string:
            return -1
        return int(string) if int(string) < self._n_labels else -1
