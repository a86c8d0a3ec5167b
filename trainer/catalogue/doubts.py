"""Warnings about a change to a catalogue that may not be what was meant."""

import re

import numpy as np

from model_store.catalogue.catalogue import Catalogue
from model_store.catalogue.values import NEGATIVE_KEYWORDS, fold_column
from model_store.inputs.strings import pack_stream, string_at
from model_store.model.model_file import ModelFile
from trainer.catalogue.changes import kept_types
from trainer.catalogue.compiling import find_numbers
from trainer.catalogue.table import AdTable
from trainer.readers.reading import Report

_MOST_RESPELT = 1000
_NAME_HEADING = re.compile("(?i)name|title|text|description|headline")


def note_new_ads(model: ModelFile, added: AdTable, title: str, report: Report) -> None:
    rows = np.flatnonzero(find_numbers(model, None, added.labels) < 0)
    if len(rows) == 0 or note_unfindable(model, len(rows), title, report):
        return
    if n_unnamed := np.count_nonzero(np.diff(added.names.offsets)[rows] == 0):
        note = f"new ads that have no name: {n_unnamed:,}; only their labels' words can find them"
        report.note(title, f"{note}, and --name-column says where the names are")
    sample = rows[:: len(rows) // _MOST_RESPELT + 1]
    width = len(model.contents.labels[0])
    pairs = [
        (label, other)
        for label in (string_at(added.labels, row).decode() for row in sample)
        for other in _respell(label, width)
    ]
    is_known = find_numbers(model, None, pack_stream(other.encode() for _, other in pairs)) >= 0
    if is_known.any():
        label, other = pairs[is_known.argmax()]
        note = f"{label[:60]!r} is taken for a new ad, though the model has {other[:60]!r}"
        report.note(title, f"{note}; labels must be spelt as in training")


def note_unfindable(model: ModelFile, n_new: int, title: str, report: Report) -> bool:
    if is_unfindable := model.info.input != "text" and n_new > 0:
        note = "the model takes vectors, so it can never serve the ads that it does not know"
        report.note(title, f"{note}: {n_new:,}")
    return is_unfindable


def note_lost_columns(old: Catalogue, table: AdTable, title: str, report: Report) -> None:
    """Those that a new table drops, or gives another type."""
    before, kinds = kept_types(old), {fold_column(n): c.kind for n, c in table.columns.items()}
    for name in old.info.columns:
        key, cure = fold_column(name), "--undo goes back"
        if key not in kinds:
            effect = "requests that use it will fail"
            effect = "no ad has any now" if key == NEGATIVE_KEYWORDS else effect
            report.note(title, f"it has no column {name!r}, so {effect}; {cure}")
        elif before.get(key, kinds[key]) != kinds[key]:
            change = f"{name!r} was a {before[key]} column, and is now a {kinds[key]} column"
            report.note(title, f"{change}, so requests that use it may fail; {cure}")


def note_bare_ads(old: Catalogue, added: AdTable, title: str, report: Report) -> None:
    """A file of bids that lists an ad which was removed brings it back, with nothing but a bid."""
    given = set(map(fold_column, added.columns))
    lacking = [name for name in old.info.columns if fold_column(name) not in given]
    if added.n_ads and not added.has_name.any() and 2 * len(lacking) > len(old.info.columns):
        first = string_at(added.labels, 0).decode()[:60]
        note = f"ads that were not in the catalogue are added: {added.n_ads:,}, such as {first!r}"
        report.note(title, f"{note}; they have no {lacking[0]!r}, and --undo goes back")


def note_possible_names(new_columns: list[str], title: str, report: Report) -> None:
    for name in filter(_NAME_HEADING.search, new_columns):
        cure = f"if it has the ads' names, --undo and give --name-column {name!r}"
        report.note(title, f"{name!r} is added as an attribute; {cure}")


def _respell(label: str, width: int) -> list[str]:
    """As it may have been before a spreadsheet or a data frame had it."""
    cases = label.lower(), label.upper(), label.title()
    return [*cases, label.lstrip("0"), label.zfill(width), label.removesuffix(".0")]
