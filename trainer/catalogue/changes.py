"""What each change makes of a catalogue. It writes a new delta, or now and then a new base."""

import numpy as np

from model_store.catalogue.catalogue import Catalogue
from model_store.catalogue.segment import BASE, DELTA
from model_store.catalogue.values import ColumnType, fold_column
from model_store.inputs.strings import Strings, find_strings, join_strings, take_strings
from model_store.kernels.arrays import Longs
from model_store.kernels.bitmaps import are_in, make_bitmap, numbers_in
from model_store.model.model_file import ModelFile
from trainer.catalogue.compiling import compile_ads, find_numbers
from trainer.catalogue.table import (
    EMPTY,
    UNCHANGED,
    AdTable,
    empty_column,
    join_columns,
    join_tables,
    table_of,
)

# A delta is written whole at each change. So it is merged into the base once it has more ads than
# this number, and more than this share of the base's.
MOST_DELTA_ADS, _DELTA_SHARE = 2048, 1 / 32


def set_ads(model: ModelFile, table: AdTable, threads: int) -> Catalogue:
    table = _filled(table)
    return compile_ads(model, table, table.digest(), threads)


def recompile(catalogue: Catalogue, model: ModelFile, threads: int) -> Catalogue:
    """The same ads under the same id, for another model."""
    table = table_of(catalogue, numbers_in(catalogue.live)).in_order()
    return compile_ads(model, table, catalogue.info.catalogue_id, threads)


def upsert_ads(model: ModelFile, catalogue: Catalogue, table: AdTable, threads: int) -> Catalogue:
    """It gives the same catalogue back if that has these ads as they are."""
    numbers = find_live(model, catalogue, table.labels)
    old = table_of(catalogue, numbers[numbers >= 0])
    merged = _overlay(old, table, np.where(numbers >= 0, np.cumsum(numbers >= 0) - 1, -1))
    if merged.digest() == old.digest():
        return catalogue
    new_id = merged.digest(catalogue.info.catalogue_id)
    return _replace(model, catalogue, numbers[numbers >= 0], merged, new_id, threads)


def remove_ads(model: ModelFile, catalogue: Catalogue, numbers: Longs, threads: int) -> Catalogue:
    """The numbers are distinct, and live."""
    if len(numbers) == 0:
        return catalogue
    new_id = table_of(catalogue, numbers).in_order().digest(catalogue.info.catalogue_id, "remove")
    return _replace(model, catalogue, numbers, table_of(catalogue, numbers[:0]), new_id, threads)


def find_live(model: ModelFile, catalogue: Catalogue, labels: Strings) -> Longs:
    """The number of each label that is in the catalogue now, or -1."""
    numbers = find_numbers(model, catalogue, labels)
    return np.where(are_in(catalogue.live, numbers), numbers, -1)


def count_dropped(catalogue: Catalogue, table: AdTable) -> int:
    """How many of its ads a table, which is in order, lacks."""
    own = catalogue.take("labels", numbers_in(catalogue.live))
    return int(np.count_nonzero(find_strings(table.labels, own) < 0))


def kept_types(catalogue: Catalogue) -> dict[str, ColumnType]:
    """By folded name. A column that has never had a value takes the type of its first."""
    columns = enumerate(catalogue.info.columns.items())
    return {fold_column(name): kind for i, (name, kind) in columns if catalogue.has_values(i)}


def _filled(table: AdTable) -> AdTable:
    columns = {n: c._replace(codes=np.maximum(c.codes, EMPTY)) for n, c in table.columns.items()}
    return table._replace(has_name=np.ones(table.n_ads, bool), columns=columns)


def _overlay(old: AdTable, new: AdTable, rows: Longs) -> AdTable:
    """The new table's ads, with what it does not give from their `rows` in the old, if any."""
    own, given = old.n_ads + np.arange(new.n_ads), {fold_column(n): n for n in new.columns}
    spellings = {fold_column(name): name for name in [*new.columns, *old.columns]}
    columns = {}
    for key in dict.fromkeys(map(fold_column, [*old.columns, *new.columns])):
        name = spellings[key]
        before = old.columns.get(name) or empty_column("string", old.n_ads)
        after = new.columns[given[key]] if key in given else None
        after = after or empty_column(before.kind, new.n_ads, UNCHANGED)
        which = np.where((after.codes == UNCHANGED) & (rows >= 0), rows, own)
        columns[name] = join_columns([before, after]).take(which)
    which = np.where(~new.has_name & (rows >= 0), rows, own)
    names = take_strings(join_strings([old.names, new.names]), which)
    return _filled(new._replace(names=names, columns=columns))


def _replace(
    model: ModelFile, catalogue: Catalogue, gone: Longs, added: AdTable, new_id: str, threads: int
) -> Catalogue:
    staying = catalogue.live & ~make_bitmap(gone, len(catalogue.live))
    in_base, changed = (catalogue.segments[i].ads.bits for i in (BASE, DELTA))
    in_delta = staying & changed if len(changed) else np.zeros_like(staying)
    kept, n_in_base = numbers_in(in_delta), len(catalogue.segments[BASE].ads.places)
    if len(kept) + added.n_ads > max(MOST_DELTA_ADS, _DELTA_SHARE * n_in_base):
        table = join_tables(table_of(catalogue, numbers_in(staying)), added)
        return compile_ads(model, table.in_order(), new_id, threads)
    table = join_tables(table_of(catalogue, kept), added).in_order()
    base = catalogue.files[BASE], (staying & ~in_delta)[: len(in_base)]
    return compile_ads(model, table, new_id, threads, base)
