"""From a sheet to a table of ads: each label once, and each column of one type."""

import re
from collections.abc import Mapping

import numpy as np

from model_store.catalogue.values import ColumnType, fold_column
from model_store.errors import OptionError
from model_store.inputs.strings import Strings, string_at, unique_strings
from model_store.kernels.arrays import Longs
from trainer.catalogue.cells import ColumnReader
from trainer.catalogue.sheet import Sheet
from trainer.catalogue.table import AdTable

_TOTAL = re.compile(rb"(?i)(grand )?totals?(:.*)?")


def read_ads(
    sheet: Sheet, named: Mapping[str, ColumnType], kept: Mapping[str, ColumnType]
) -> AdTable:
    """The ads, in the order of their labels.

    `named` are the types that `--types` gave, and `kept` are those that the catalogue has already.
    Both are by the columns' folded names.
    """
    folded = set(map(fold_column, sheet.columns))
    for name, kind in named.items():
        if name in sheet.reserved and kind == "string":  # as labels and names always are
            continue
        if name not in folded and name not in kept:
            raise OptionError(f"--types: {sheet.title} has no attribute {name!r}")
        if kept.get(name, kind) != kind:
            raise OptionError(f"--types: {name} is a {kept[name]} column; only --set changes that")
    labels, (names, has_name) = sheet.labels, sheet.names
    columns = {}
    for name in sheet.columns:
        key = fold_column(name)
        columns[name] = ColumnReader(sheet, name).read(
            named.get(key) or kept.get(key), key in named
        )
    is_blank = (np.diff(labels.offsets) == 0) & (np.diff(names.offsets) == 0)
    for column in columns.values():
        is_blank &= column.codes < 0
    rows = np.flatnonzero(~is_blank)
    if len(rows) > 1 and _is_total(labels, names, rows[-1]):
        sheet.report.note(f"{sheet.title}, {sheet.place(rows[-1])}", "a row of totals is left out")
        rows = rows[:-1]
    return AdTable(labels, names, has_name, columns).take(_order_rows(sheet, labels, rows))


def _is_total(labels: Strings, names: Strings, row: int) -> bool:
    """A row of totals must not become an ad with the sum of all bids. A real ad has a name."""
    is_unnamed = len(names.data) > 0 and not string_at(names, row)
    return is_unnamed and bool(_TOTAL.fullmatch(string_at(labels, row)))


def _order_rows(sheet: Sheet, labels: Strings, rows: Longs) -> Longs:
    if len(unlabelled := rows[np.diff(labels.offsets)[rows] == 0]):
        raise sheet.error(unlabelled[0], f"it has no {sheet.label_column}; every ad needs one")
    places = unique_strings(labels)[1][rows]
    _, firsts, which = np.unique(places, return_index=True, return_inverse=True)
    if len(firsts) < len(rows):
        again = int(np.argmax(firsts[which] != np.arange(len(rows))))
        label, first = string_at(labels, rows[again]).decode(), rows[firsts[which[again]]]
        problem = f"the label {label[:60]!r} is also on {sheet.place(first)}; keep one of them"
        raise sheet.error(rows[again], problem)
    ordered: Longs = rows[firsts]
    return ordered
