"""A label file: `label<TAB>name`, one a line, or the same as a spreadsheet saves it."""

import contextlib
import csv
import functools
import itertools
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from model_store.errors import DataError
from model_store.inputs.strings import (
    Strings,
    join_strings,
    pack_strings,
    take_strings,
    unique_strings,
)
from model_store.kernels.arrays import Longs
from model_store.model.labels import Labels
from trainer.readers.lines import Batch, line_error, read_batches, take_head
from trainer.runtime.progress import silent

_SHAPE = "each line must be a label, a tab, and the label's name"
_UNNUMBERED = (
    "the data's labels are numbers, and its lines do not start with them; if it lists names in "
    "order from label 0, `nl -ba -v0` numbers them"
)
_NO_SEPARATOR = "\n"
_SEPARATORS = (_NO_SEPARATOR, ",", ";", "|")
_LABEL_HEADING = re.compile(r"(?i)#?\s*(label|code|key|tag|class|category|(\w+[ _-])?(id|uri))s?")
_NAME_HEADING = re.compile(r"(?i)(\w+[ _-])?(name|title|text|description|label)s?")
_ANNIF_LABEL = re.compile(r"^\s*<([^<>\s]+)>(?=[\s,;|]|$)")  # its corpus is read without brackets
_EMPTY = re.compile(r'[\s,;"]*')
_DIGIT = re.compile(r"\d")
_MOST_TITLE_LINES = 10
_SAMPLE_LINES = 5000


class Listed(NamedTuple):
    """Distinct labels in the order of their bytes, and the name of each, which may be empty."""

    labels: Labels
    names: Strings


def read_label_file(path: Path, encoding: str, known: Labels) -> Listed:
    """`known` are the data's labels, which tell a label from a heading, and the columns apart."""
    strings = known.strings
    has_brackets = strings is not None and (strings.data[strings.offsets[:-1]] == ord("<")).any()
    bare = str if has_brackets else functools.partial(_ANNIF_LABEL.sub, r"\1")
    batches = (
        [(number, bare(line)) for number, line in batch if not _EMPTY.fullmatch(line)]
        for batch in read_batches(path, encoding, silent)
    )
    if not (first := take_head(batches)):
        raise DataError(f"{path}: it lists no labels; {_SHAPE}")
    separator = _choose_separator(path, first[:_SAMPLE_LINES], known)
    n_titles = _count_title_lines(first, separator, known)
    titles, first = {line for _, line in first[:n_titles]}, first[n_titles:]
    is_table = _is_table(first[:_SAMPLE_LINES], separator)
    bodies = (
        [item for item in batch if item[1] not in titles]  # joined files repeat their header
        for batch in itertools.chain([first], batches)
    )
    labels, names, lines = zip(
        *(_read(path, batch, separator, is_table, known) for batch in bodies), strict=True
    )
    return _distinct(path, join_strings(labels), join_strings(names), np.concatenate(lines))


def _fields(line: str, separator: str, is_table: bool = True) -> list[str]:
    """The label and its name: the second column of a table, and else the rest of the line."""
    if separator == " ":
        fields = line.split(None, 1)
    else:
        fields = line.split(separator, 2 if is_table else 1)
        if '"' in line:
            with contextlib.suppress(csv.Error):  # quotes that are part of a name
                fields = _quoted_fields(line, separator)
    return [field.strip().rstrip(separator) for field in [*fields, ""][:2]]


def _quoted_fields(line: str, separator: str) -> list[str]:
    delimiter = "\t" if separator == _NO_SEPARATOR else separator
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))


def _choose_separator(path: Path, sample: Batch, known: Labels) -> str:
    """Tabs if it has any, and else the one under which most lines start with a known label."""

    def n_known(separator: str, column: int = 0) -> int:
        fields = [_fields(line, separator)[column] for _, line in sample]
        return int((known.look_up(fields) >= 0).sum())

    separator = "\t"
    if not any("\t" in line for _, line in sample):
        separator = max(_SEPARATORS, key=n_known)
        # `hose reel` may be a label, so a space parts only an id from its name.
        rows = [_fields(line, " ") for _, line in sample]
        are_ids = all(name for _, name in rows) and all(_DIGIT.search(id) for id, _ in rows[1:])
        if are_ids and n_known(" ") > n_known(separator):
            separator = " "
        n_numbers = sum(_fields(line, separator)[0].isdecimal() for _, line in sample)
        if known.strings is None and 2 * n_numbers < len(sample):  # a name may be a number, too
            raise DataError(f"{path}: {_UNNUMBERED}")
        if n_known(separator) == 0:
            problem = f"it has no tab, and no line is one of the data's labels; {_SHAPE}, if any"
            raise line_error(path, sample[0][0], problem)
    if n_known(separator, 1) > 2 * n_known(separator):
        raise DataError(f"{path}: the data's labels are in its second column; {_SHAPE}")
    return separator


def _is_table(sample: Batch, separator: str) -> bool:
    """Whether there are columns after the names, not just commas in them or tabs to align them."""
    if separator == "\t":
        return any(len(list(filter(str.strip, line.split("\t")))) > 2 for _, line in sample)
    return all(line.count(separator) >= 2 for _, line in sample)


def _count_title_lines(batch: Batch, separator: str, known: Labels) -> int:
    """Those above the data's first label: titles, which have one column, and then a header.

    A spreadsheet pads a title with separators, so above named labels a line with no name is one.
    """
    rows = [_fields(line, separator) for _, line in batch[:_MOST_TITLE_LINES]]
    is_known = known.look_up([label for label, _ in rows]) >= 0
    n_above = int(is_known.argmax()) if is_known.any() else len(rows)
    has_names, n_titles = any(name for _, name in rows), 0
    for (label, name), (_, line) in zip(rows[:n_above], batch, strict=False):
        heads_names = _NAME_HEADING.fullmatch(name) and not _DIGIT.search(label)
        if heads_names or _LABEL_HEADING.fullmatch(label):
            return n_titles + 1
        if name or not (has_names or (separator == "\t" and "\t" not in line)):
            break
        n_titles += 1
    return n_titles


def _read(
    path: Path, batch: Batch, separator: str, is_table: bool, known: Labels
) -> tuple[Strings, Strings, Longs]:
    labels, names = [], []
    for number, line in batch:
        label, name = _fields(line, separator, is_table)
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
