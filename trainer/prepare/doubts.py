"""Labels that look as if they were meant to be one, and listed labels that were left out."""

import contextlib
import itertools
import unicodedata
from collections.abc import Iterator

import numpy as np

from model_store.inputs.strings import Strings, string_at
from model_store.kernels.arrays import Longs
from model_store.model.labels import Labels
from trainer.prepare.examples import Examples
from trainer.readers.label_file import Listed

_MOST_UNNAMED = 100_000  # that are looked for under another spelling


def note_normal_forms(labels: Labels) -> list[str]:
    """An accent may be one character or two, and both look the same."""
    odd = [label for label in _beyond_ascii(labels) if not unicodedata.is_normalized("NFC", label)]
    composed = [unicodedata.normalize("NFC", label) for label in odd]
    twins = list(itertools.compress(composed, labels.look_up(composed) >= 0))
    note = "labels that differ from another only in how Unicode encodes them are kept apart"
    return [
        f"{note}: {len(twins):,}, such as {label[:60]!r}; to merge them, give --fold-labels"
        for label in twins[:1]
    ]


def note_label_file(
    examples: Examples, listed: Listed, known: Labels, least_count: int
) -> list[str]:
    """`known` are the data's labels."""
    notes, has_rows = [], examples.counts > 0
    if not examples.is_listed[has_rows].any():
        notes.append("the label file lists none of the data's labels; they must be spelt the same")
    unnamed = examples.numbers[has_rows & ~examples.is_listed][:_MOST_UNNAMED]
    notes += _note_spoilt(examples.labels.spell(unnamed.tolist()), listed.labels)
    n_left = len(listed.labels) - int(examples.is_listed.sum())
    if least_count == 1 and n_left:
        notes.append(
            f"listed labels are left out, with no rows and no text to learn from: {n_left:,}"
        )
    elif n_left and (n_new := int((_find_all(known, listed.labels) < 0).sum())):
        notes.append(
            f"--min-label-count also leaves out the listed labels that have no rows: {n_new:,}; to "
            "find those by their names, leave the option out, or serve them from a catalogue"
        )
    return notes


def _find_all(known: Labels, wanted: Labels) -> Longs:
    if known.strings is None or wanted.strings is None:
        return known.find(wanted, np.arange(len(wanted)))
    return known.find_spelt(wanted.strings)


def _note_spoilt(unnamed: list[str], listed: Labels) -> list[str]:
    """Of labels that the label file lacks, though it has them in another spelling."""
    by_form = {form: label for label in unnamed for form in _forms(label)}
    pairs = {
        by_form[form]: label
        for label in (listed if by_form else ())
        for form in _forms(label)
        if form in by_form and (not form.endswith("~") or "e" in f"{label}{by_form[form]}".lower())
    }
    return [
        f"labels that get no name, though the label file has one much like them: {len(pairs):,}, "
        f"such as {own[:60]!r} and {other[:60]!r}; if a spreadsheet changed the ids, save them "
        "as text"
        for own, other in itertools.islice(pairs.items(), 1)
    ]


def _forms(label: str) -> Iterator[str]:
    """What a spreadsheet may make of an id: a number with no leading zeros, or fewer digits.

    A form that ends in `~` has three digits, and counts only if one label is like 1.23E+11.
    """
    yield unicodedata.normalize("NFC", label).casefold().lstrip("'")
    with contextlib.suppress(ValueError):
        number = float(label.lstrip("'").replace(",", "." if "e" in label.lower() else ""))
        yield f"{number:.15g}"
        yield from [f"{number:.2e}~"] * (abs(number) >= 1e11)


def _beyond_ascii(labels: Labels) -> Iterator[str]:
    strings: Strings | None = labels.strings
    if strings is not None:
        places = np.searchsorted(strings.offsets, np.flatnonzero(strings.data >= 0xC0), "right") - 1
        yield from (string_at(strings, i).decode() for i in np.unique(places).tolist())
