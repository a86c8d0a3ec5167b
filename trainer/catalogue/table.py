"""Ads as arrays, with no Python object for each: what is read, changed and compiled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from model_store.catalogue.catalogue import Catalogue
from model_store.catalogue.segment import NO_VALUE, Segment
from model_store.catalogue.values import ColumnType, decode_list, fold_column
from model_store.inputs.strings import (
    Strings,
    join_strings,
    pack_strings,
    string_at,
    take_strings,
    unique_strings,
)
from model_store.kernels.arrays import Longs, Mask

EMPTY, UNCHANGED = -1, -2  # as codes. Only a table that is to be upserted has the second.


class Column(NamedTuple):
    kind: ColumnType
    codes: Longs  # by row
    values: Strings  # distinct and ascending, as `encode_value` gives them

    def take(self, rows: Longs) -> "Column":
        """It keeps only the values that these rows have."""
        codes = self.codes[rows]
        used, codes[codes >= 0] = np.unique(codes[codes >= 0], return_inverse=True)
        return Column(self.kind, codes, take_strings(self.values, used))

    def lists(self) -> list[list[str]]:
        """The items of each value of a list column."""
        return [decode_list(string_at(self.values, i)) for i in range(len(self.values.offsets) - 1)]


class AdTable(NamedTuple):
    labels: Strings  # distinct
    names: Strings
    has_name: Mask  # else an upsert leaves the name as it is
    columns: dict[str, Column]

    @property
    def n_ads(self) -> int:
        return len(self.has_name)

    def take(self, rows: Longs) -> "AdTable":
        labels, names = take_strings(self.labels, rows), take_strings(self.names, rows)
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return AdTable(labels, names, self.has_name[rows], columns)

    def in_order(self) -> "AdTable":
        """Sorted by their labels' bytes."""
        return self.take(np.argsort(unique_strings(self.labels)[1]))

    def digest(self, *before: str) -> str:
        """The same for the same ads in the same order, however their file was written."""
        digest = xxhash.xxh3_64(repr(before).encode())
        arrays = [*self.labels, *self.names, self.has_name]
        for name in sorted(self.columns, key=fold_column):
            kind, codes, values = self.columns[name]
            digest.update(repr((fold_column(name), kind)).encode())
            arrays += codes, *values
        for array in arrays:
            digest.update(np.ascontiguousarray(array).view(np.uint8).data)
        return digest.hexdigest()


def empty_column(kind: ColumnType, n_rows: int, code: int = EMPTY) -> Column:
    return Column(kind, np.full(n_rows, code), pack_strings([]))


def join_columns(parts: Sequence[Column]) -> Column:
    """It has the type of the last."""
    values, places = unique_strings(join_strings([part.values for part in parts]))
    codes = []
    for part in parts:
        own, places = np.split(places, [len(part.values.offsets) - 1])
        codes.append(np.append(own, [UNCHANGED, EMPTY])[part.codes])
    return Column(parts[-1].kind, np.concatenate(codes), values)


def join_tables(first: AdTable, second: AdTable) -> AdTable:
    """The second has the first's columns, and may have more after them."""
    columns = {
        name: join_columns([first.columns.get(name) or empty_column(own.kind, first.n_ads), own])
        for name, own in second.columns.items()
    }
    labels, names = (join_strings(both) for both in zip(first[:2], second[:2], strict=True))
    return AdTable(labels, names, np.append(first.has_name, second.has_name), columns)


def table_of(catalogue: Catalogue, numbers: Longs) -> AdTable:
    """Some of a catalogue's ads. It takes time in step with their number."""
    (rows, order), columns = catalogue.rows_of(numbers), {}
    for i, (name, kind) in enumerate(catalogue.info.columns.items()):
        parts = zip(catalogue.segments, rows, strict=True)
        whole = join_columns([_read_column(segment, i, kind, own) for segment, own in parts])
        columns[name] = whole._replace(codes=whole.codes[order])
    labels, names = catalogue.take("labels", numbers), catalogue.take("names", numbers)
    return AdTable(labels, names, np.ones(len(numbers), bool), columns)


def _read_column(segment: Segment, column: int, kind: ColumnType, rows: Longs) -> Column:
    if 2 * column + 1 >= len(segment.ads.columns.starts):
        return empty_column(kind, len(rows))
    codes = segment.ads.columns.codes[column * len(segment.ads.places) + rows].astype(np.int64)
    codes[codes == NO_VALUE] = EMPTY
    return Column(kind, codes, segment.values).take(np.arange(len(rows)))
