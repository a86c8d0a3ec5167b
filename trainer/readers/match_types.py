"""The marks that ad platforms put on a keyword: `[exact]`, `"phrase"` and `+broad +modified`."""

import re

import numpy as np

from model_store.inputs.strings import pack_stream, string_at, take_strings, unique_strings
from model_store.kernels.arrays import Longs
from model_store.model.labels import Labels
from trainer.readers.reading import Report

_ENCLOSED = re.compile(r'\[([^][]+)\]|["“]([^"“”]+)["”]')
_PLUS = re.compile(r"(?:^['=]?|(?<=\s))\+(?=[^\W\d]|\d+(?:[^\W\d]|\s\+|$))")  # not +49 30 1234
_MARKS = np.frombuffer(b'[+"\xe2', np.uint8)
_MOST_TRIED = 1000


def _strip_match_type(label: str) -> str:
    if enclosed := _ENCLOSED.fullmatch(label):
        label = (enclosed[1] or enclosed[2]).strip() or label
    return _PLUS.sub("", label)


def strip_match_types(labels: Labels) -> tuple[Labels, Longs]:
    """The labels that are left, and the new number of each old one."""
    if labels.strings is None:
        return labels, np.arange(len(labels))
    strings, places = unique_strings(pack_stream(_strip_match_type(one).encode() for one in labels))
    return Labels(len(strings.offsets) - 1, strings), places


def note_match_types(labels: Labels, place: object, report: Report) -> None:
    if labels.strings is None or len(labels) == 0:
        return
    starts = labels.strings.data[labels.strings.offsets[:-1]]
    some = take_strings(labels.strings, np.flatnonzero(np.isin(starts, _MARKS))[:_MOST_TRIED])
    for label in (string_at(some, i).decode() for i in range(len(some.offsets) - 1)):
        if (bare := _strip_match_type(label)) != label and re.search(r"[^\W\d]", bare):
            note = f"{label[:60]!r} is a label of its own; to read it as {bare[:60]!r}"
            report.note(place, f"{note}, give --strip-match-types")
            break
