"""Warnings about new ads: those that may never be found, or that the model may know."""

import numpy as np

from model_store.inputs.strings import pack_stream, string_at
from model_store.model.model_file import ModelFile
from trainer.catalogue.compiling import find_numbers
from trainer.catalogue.table import AdTable
from trainer.readers.reading import Report

_MOST_RESPELT = 1000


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


def _respell(label: str, width: int) -> list[str]:
    """As it may have been before a spreadsheet or a data frame had it."""
    cases = label.lower(), label.upper(), label.title()
    return [*cases, label.lstrip("0"), label.zfill(width), label.removesuffix(".0")]
