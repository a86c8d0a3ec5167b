"""A catalogue's files together, and what Python reads of an ad."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from model_store.catalogue.segment import BASE, DELTA, EMPTY, NO_VALUE, Segment, rows_in
from model_store.catalogue.segment_file import SegmentFile, damaged_catalogue
from model_store.catalogue.values import ColumnType, Value, decode_value, fold_column
from model_store.inputs.strings import Strings, find_strings, join_strings, take_strings
from model_store.kernels.arrays import Longs
from model_store.kernels.bitmaps import are_in, count_words, ones_by_word
from model_store.model.labels import N_REMEMBERED


class CatalogueInfo(Struct):
    """What `parabel catalogue` prints."""

    catalogue_id: str
    n_ads: int
    n_new: int  # unknown to the model
    columns: dict[str, ColumnType]


class Catalogue:
    """A base and any delta, checked against each other. Threads may share it."""

    def __init__(self, base: SegmentFile, delta: SegmentFile | None = None) -> None:
        self.files = [base, delta] if delta else [base]
        self.file_ids = tuple(file.file_id for file in self.files)
        self.segments = base.segment, delta.segment if delta else EMPTY
        self.facts, self.live = self.files[-1].facts, self.files[-1].segment.live
        self.first_new, self.n_numbers = base.facts.first_new, self.facts.n_numbers
        self._check()
        self.types = list(self.facts.columns.values())
        self._columns = {fold_column(name): i for i, name in enumerate(self.facts.columns)}
        self._views = [_Views(segment) for segment in self.segments]
        self._values: dict[tuple[int, int], Value | None] = {}
        n_ads = int(ones_by_word(self.live).sum())
        self.info = CatalogueInfo(
            self.facts.catalogue_id, n_ads, n_ads - _rank(self.live, self.first_new),
            self.facts.columns,
        )  # fmt: skip

    def column(self, name: str) -> int | None:
        """Its number, however the name is spelt."""
        column = self._columns.get(name)
        return self._columns.get(fold_column(name)) if column is None else column

    def has_values(self, column: int) -> bool:
        """Until it has had one, a column's type is not settled."""
        bounds = (s.ads.columns.starts[2 * column : 2 * column + 2] for s in self.segments)
        return any(len(both) == 2 and both[0] < both[1] for both in bounds)

    def value(self, number: int, column: int) -> Value | None:
        """Of an ad of this catalogue. The latest are remembered, as a model's labels are."""
        try:
            value = self._values[number, column]
        except KeyError:
            if len(self._values) >= N_REMEMBERED:
                self._values.clear()
            views, row = self._locate(number)
            value = self._values[number, column] = views.value(row, column, self.types[column])
        return value[:] if isinstance(value, list) else value

    def label(self, number: int) -> str:
        views, row = self._locate(number)
        return views.text(views.labels, row)

    def name(self, number: int) -> str:
        """Empty if the catalogue gives it none."""
        views, row = self._locate(number)
        return views.text(views.names, row)

    def text_place(self, number: int) -> tuple[Segment, int] | None:
        """Where the text of a new or renamed ad is."""
        views, row = self._locate(number)
        place = views.places[row]
        return None if place == NO_VALUE else (views.segment, place)

    def has_texts_from(self, number: int) -> bool:
        """Whether every ad with this number or a higher one has a text."""
        ads = (file.segment.ads for file in self.files)
        return all((own.places[_rank(own.bits, number) :] != NO_VALUE).all() for own in ads)

    def find_new(self, labels: Strings) -> Longs:
        """The number that each was given as a new ad, even if it has been removed since; or -1."""
        numbers = np.full(len(labels.offsets) - 1, -1)
        for file in self.files:
            first, (offsets, data) = file.facts.first_new, file.segment.labels
            own = Strings(offsets[len(offsets) - 1 - (file.facts.n_numbers - first) :], data)
            places = find_strings(own, labels)
            numbers = np.where(places >= 0, first + places, numbers)
        return numbers

    def rows_of(self, numbers: Longs) -> tuple[list[Longs], Longs]:
        """The ads' rows in each segment, and where each ad is when those are laid end to end."""
        in_delta = are_in(self.segments[DELTA].ads.bits, numbers)
        parts = zip(self.segments, (numbers[~in_delta], numbers[in_delta]), strict=True)
        rows = [rows_in(segment.ads, own) for segment, own in parts]
        return rows, np.argsort(np.argsort(in_delta, kind="stable"))

    def take(self, field: str, numbers: Longs) -> Strings:
        """The `labels` or the `names` of some of its ads."""
        rows, order = self.rows_of(numbers)
        parts = [getattr(segment, field) for segment in self.segments]
        return take_strings(join_strings(list(map(take_strings, parts, rows))), order)

    def _locate(self, number: int) -> tuple["_Views", int]:
        row = self._views[DELTA].row(number)
        views = self._views[BASE if row < 0 else DELTA]
        return views, views.row(number) if row < 0 else row

    def _check(self) -> None:
        base, top = self.files[0], self.files[-1]
        fits = base.facts.base is None
        if top is not base:
            mine = top.facts.base, top.facts.model_id, top.facts.first_new
            fits &= mine == (base.file_id, base.facts.model_id, base.facts.n_numbers)
            fits &= list(top.facts.columns)[: len(base.facts.columns)] == list(base.facts.columns)
        if not fits:
            raise damaged_catalogue("its files do not belong together")
        held = np.zeros(count_words(self.n_numbers), np.int64)
        for file in self.files:
            bits, facts = file.segment.ads.bits, file.facts
            held[: len(bits)] |= bits
            n_rows = _rank(bits, facts.first_new) + facts.n_numbers - facts.first_new
            fits &= n_rows == len(file.segment.ads.places)  # so every new ad has a row
        if not fits or (self.live & ~held).any():
            raise damaged_catalogue("bad bitmaps")


class _Views:
    """Memory views of one segment, which Python indexes several times as fast as arrays."""

    def __init__(self, segment: Segment) -> None:
        self.segment, ads = segment, segment.ads
        self._bits, self._before = ads.bits.view(np.uint64).data, ads.before.data
        self.places, self._codes = ads.places.data, ads.columns.codes.data
        self.labels, self.names, self._values = (
            (strings.offsets.data, strings.data.data)
            for strings in (segment.labels, segment.names, segment.values)
        )

    def row(self, number: int) -> int:
        """-1 for an ad that is not here."""
        word, bit = divmod(number, 64)
        if word >= len(self._bits) or not self._bits[word] >> bit & 1:
            return -1
        return self._before[word] + (self._bits[word] & ~(-1 << bit)).bit_count()

    def text(self, strings: tuple[memoryview, memoryview], row: int) -> str:
        offsets, data = strings
        return str(data[offsets[row] : offsets[row + 1]], "utf-8") if row >= 0 else ""

    def value(self, row: int, column: int, kind: ColumnType) -> Value | None:
        at, (offsets, data) = column * len(self.places) + row, self._values
        if at >= len(self._codes) or (code := self._codes[at]) == NO_VALUE:
            return None
        return decode_value(data[offsets[code] : offsets[code + 1]].tobytes(), kind)


def _rank(bits: NDArray[Any], number: int) -> int:
    """How many of the bitmap's numbers are under this one."""
    word, bit = divmod(number, 64)
    return int(ones_by_word(bits[:word]).sum()) + (int(bits[word]) & ~(-1 << bit)).bit_count()
