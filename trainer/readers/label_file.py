"""A label file: `label<TAB>name`, one a line, or the same as a spreadsheet saves it."""

import contextlib
import csv
import itertools
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from model_store.arrays import Longs
from model_store.errors import DataError
from model_store.labels import Labels
from model_store.strings import Strings, join_strings, pack_strings, take_strings, unique_strings
from trainer.progress import silent
from trainer.readers.lines import Batch, line_error, read_batches

_SHAPE = "each line must be a label, a tab, and the label's name"
_NO_SEPARATOR = "\n"
_SEPARATORS = ("\t", _NO_SEPARATOR, ",", ";", "|", " ")
_HEADING = re.compile(r"(?i)#?\s*(\w+[ _-])?(label|id|label_?id|uri|code|key|tag|class|category)s?")
_NAME_HEADING = re.compile(r"(?i)(\w+[ _-])?(name|title|text|description|label)s?")
_MOST_TITLE_LINES = 10
_SAMPLE_LINES = 5000


class Listed(NamedTuple):
    """Distinct labels in the order of their bytes, and the name of each, which may be empty."""

    labels: Labels
    names: Strings


def read_label_file(path: Path, encoding: str, known: Labels) -> Listed:
    """`known` are the data's labels, which tell a label from a heading, and the columns apart."""
    batches = (
        [(number, line) for number, line in batch if line.strip(' \t,;"\xa0')]
        for batch in read_batches(path, encoding, silent)
    )
    first = next(filter(None, batches), None)
    if first is None:
        raise DataError(f"{path}: it lists no labels; {_SHAPE}")
    separator = _choose_separator(path, first[:_SAMPLE_LINES], known)
    first = first[_count_title_lines(first, separator, known) :]
    labels, names, lines = zip(
        *(_read(path, batch, separator, known) for batch in itertools.chain([first], batches)),
        strict=True,
    )
    return _distinct(path, join_strings(labels), join_strings(names), np.concatenate(lines))


def _fields(line: str, separator: str) -> list[str]:
    """The label and its name. Columns after a second tab are ignored."""
    if separator == " ":
        fields = line.split(None, 1)
    else:
        fields = line.split(separator, 2 if separator == "\t" else 1)
        if '"' in line:
            with contextlib.suppress(csv.Error):  # quotes that are part of a name
                fields = _quoted_fields(line, separator)
    return [field.strip() for field in [*fields, ""][:2]]


def _quoted_fields(line: str, separator: str) -> list[str]:
    delimiter = "\t" if separator == _NO_SEPARATOR else separator
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))


def _choose_separator(path: Path, sample: Batch, known: Labels) -> str:
    """Tabs if it has any, and else the one under which most lines start with a known label."""

    def n_known(separator: str, column: int) -> int:
        fields = [_fields(line, separator)[column] for _, line in sample]
        return int((known.look_up(fields) >= 0).sum())

    has_tabs = any("\t" in line for _, line in sample)
    separator = "\t" if has_tabs else max(_SEPARATORS[1:], key=lambda s: n_known(s, 0))
    if separator == " " and 2 * n_known(" ", 0) <= len(sample):  # new labels of several words
        separator = _NO_SEPARATOR
    if not has_tabs and n_known(separator, 0) == 0:
        raise line_error(path, sample[0][0], f"it has no tab; {_SHAPE}")
    if n_known(separator, 1) > 2 * n_known(separator, 0):
        raise DataError(f"{path}: the data's labels are in its second column; {_SHAPE}")
    return separator


def _count_title_lines(batch: Batch, separator: str, known: Labels) -> int:
    """A header with all that is above it, or else the first lines that have one column.

    A spreadsheet pads a title with separators, so above named labels a line with no name is one.
    """
    rows = [_fields(line, separator) for _, line in batch[:_MOST_TITLE_LINES]]
    is_known = known.look_up([label for label, _ in rows]) >= 0
    n_above = int(is_known.argmax()) if is_known.any() else len(rows)
    for i, (label, name) in reversed(list(enumerate(rows[:n_above]))):
        if _HEADING.fullmatch(label) or (_NAME_HEADING.fullmatch(name) and label.isalpha()):
            return i + 1
    if separator == _NO_SEPARATOR:
        return 0
    has_names = bool(rows[-1][1])
    for i, (_, line) in enumerate(batch[:n_above]):
        if rows[i][1] or (separator in line and not has_names):
            return i
    return n_above


def _read(
    path: Path, batch: Batch, separator: str, known: Labels
) -> tuple[Strings, Strings, Longs]:
    labels, names = [], []
    for number, line in batch:
        label, name = _fields(line, separator)
        if not label:
            raise line_error(path, number, f"it has a name but no label; {_SHAPE}")
        # A label and a name with spaces between them would pass for one new label.
        if separator == "\t" and "\t" not in line and known.look_up([label])[0] < 0:
            raise line_error(path, number, f"it has no tab; {_SHAPE}")
        labels.append(label.encode())
        names.append(name.encode())
    return pack_strings(labels), pack_strings(names), np.array([n for n, _ in batch], np.int64)


def _distinct(path: Path, labels: Strings, names: Strings, lines: Longs) -> Listed:
    if len(lines) == 0:
        raise DataError(f"{path}: it lists no labels; {_SHAPE}")
    distinct, places = unique_strings(labels)
    _, firsts = np.unique(places, return_index=True)
    if len(firsts) < len(lines):
        spellings = unique_strings(names)[1]
        for i in np.flatnonzero(spellings != spellings[firsts[places]])[:1]:
            problem = f"line {lines[firsts[places[i]]]} gives this label another name; keep one"
            raise line_error(path, lines[i], problem)
    return Listed(Labels(len(firsts), distinct), take_strings(names, firsts))
