"""A label file: `label<TAB>name`, one a line, or the same as a spreadsheet saves it."""

import contextlib
import csv
import functools
import itertools
import operator
import re
from collections.abc import Iterator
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
from trainer.readers.formats import JSON_OBJECT, extension_of
from trainer.readers.label_forms import (
    LABEL_HEADING,
    NAME_HEADING,
    count_numbered,
    from_objects,
    number_names,
)
from trainer.readers.label_tables import by_header, is_header, join_cells
from trainer.readers.lines import Batch, line_error, read_batches, take_head
from trainer.readers.match_types import strip_match_types
from trainer.readers.reading import Reading, Report
from trainer.readers.sheets import read_sheet
from trainer.readers.tables.totals import TOTAL
from trainer.runtime.progress import silent

_SHAPE = "each line must be a label, a tab, and the label's name"
_NO_SEPARATOR = "\n"
_SEPARATORS = (_NO_SEPARATOR, ",", ";", "|")
_ANNIF_LABEL = re.compile(r"^\s*<([^<>\s]+)>(?=[\s,;|]|$)")  # its corpus is read without brackets
_EMPTY = re.compile(r'[\s,;"]*')
_NUMBERED = re.compile(r'\s*"?\d+"?([\s,;|]|$)')
_DIGIT = re.compile(r"\d")
_NUMBER = re.compile(r"[\d.,]+")
_MOST_TITLE_LINES = 10
_SAMPLE_LINES = 5000


class Listed(NamedTuple):
    """Distinct labels in the order of their bytes, and the name of each, which may be empty."""

    labels: Labels
    names: Strings


def read_label_file(path: Path, reading: Reading, known: Labels) -> Listed:
    """`known` are the data's labels, which tell a label from a heading, and the columns apart."""
    strings = known.strings
    has_brackets = strings is not None and (strings.data[strings.offsets[:-1]] == ord("<")).any()
    bare = str if has_brackets else functools.partial(_ANNIF_LABEL.sub, r"\1")
    batches = (
        [(number, bare(line)) for number, line in batch if not _EMPTY.fullmatch(line)]
        for batch in _as_table(path, reading, known)
    )
    if not (first := take_head(batches)):
        raise DataError(f"{path}: it lists no labels; {_SHAPE}")
    separator = _choose_separator(path, first[:_SAMPLE_LINES], known)
    n_titles = _count_title_lines(first, separator, known)
    titles, first = {line for _, line in first[:n_titles]}, first[n_titles:]
    is_table = _is_table(first[:_SAMPLE_LINES], separator)
    if is_table:
        _note_numbers(path, first[:_SAMPLE_LINES], separator, reading.report)
    bodies = (
        [item for item in batch if item[1] not in titles]  # joined files repeat their header
        for batch in itertools.chain([first], batches)
    )
    if separator != _NO_SEPARATOR:
        bodies = (_without_total(path, body, separator, known, reading.report) for body in bodies)
    labels, names, lines = zip(
        *(_read(path, batch, separator, is_table, known) for batch in bodies), strict=True
    )
    if is_table and separator != _NO_SEPARATOR and not any(len(some.data) for some in names):
        reading.report.note(path, f"its second column is empty, so no label has a name; {_SHAPE}")
    spelt = join_strings(labels)
    if reading.options.strip_match_types:
        stripped, places = strip_match_types(Labels(len(spelt.offsets) - 1, spelt))
        spelt = stripped.take_labels(places)
    return _distinct(path, spelt, join_strings(names), np.concatenate(lines))


def _as_table(path: Path, reading: Reading, known: Labels) -> Iterator[Batch]:
    """Its lines, with each label in the first column and its name in the second."""
    batches, report = _open(path, reading), reading.report
    named = reading.options.label_file_name_column
    head = list(itertools.islice(batches, 2))
    first, batches = [line for batch in head for line in batch], itertools.chain(head, batches)
    sample = itertools.chain.from_iterable(join_cells(iter([first[:_SAMPLE_LINES]])))
    filled = [line for _, line in sample if not _EMPTY.fullmatch(line)]
    if filled and (JSON_OBJECT.match(filled[0]) or extension_of(path) == ".json"):
        return from_objects(path, batches, known, report, named)
    if not named and _are_names_alone(filled) and count_numbered(known):
        names = ((n, _fields(line, _NO_SEPARATOR)[0]) for batch in batches for n, line in batch)
        return number_names(path, names, known, report)
    return by_header(path, first, join_cells(batches), known, report, named)


def _open(path: Path, reading: Reading) -> Iterator[Batch]:
    if extension_of(path) == ".xlsx":
        return read_sheet(path, None, lambda _: False)
    options = reading.options
    encoding = options.label_file_encoding or options.encoding
    # UTF-16 is known by its byte order mark. So a label file without one is UTF-8, even if DATA is
    # UTF-16.
    encoding = "utf-8" if re.fullmatch(r"(?i)utf.?16", encoding) else encoding
    batches = read_batches(path, encoding, silent, "--label-file-encoding")
    if options.label_file_encoding or re.fullmatch(r"(?i)utf.*", encoding):
        return batches
    return _noting_encoding(path, batches, encoding, reading.report)


def _noting_encoding(
    path: Path, batches: Iterator[Batch], encoding: str, report: Report
) -> Iterator[Batch]:
    """Any bytes are text in some encodings, so only the user can see that one is wrong."""
    is_noted = False
    for batch in batches:
        if not is_noted and (odd := next((one for one in batch if not one[1].isascii()), None)):
            note = f"it is read in the data's encoding, {encoding}, as {odd[1][:80]!r}"
            report.note(
                f"{path}, line {odd[0]}", f"{note}; for another, give --label-file-encoding"
            )
            is_noted = True
        yield batch


def _are_names_alone(lines: list[str]) -> bool:
    """Whether the lines lack their numbers. A name may start with one, and a title has none."""
    if not lines or any("\t" in line.strip() for line in lines):
        return False
    if any(map(is_header, lines[:_MOST_TITLE_LINES])):
        return False
    rows = (line for line in lines if not LABEL_HEADING.fullmatch(re.split("[,;|]", line)[0]))
    is_numbered = [bool(_NUMBERED.match(line)) for line in rows]
    inner = list(itertools.dropwhile(operator.not_, is_numbered))[:-1]
    return 2 * sum(is_numbered) <= len(is_numbered) or 10 * inner.count(False) > len(inner)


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
        # `hose reel` may be a label, so a space separates only an id from its name.
        rows = [_fields(line, " ") for _, line in sample]
        are_ids = all(name for _, name in rows) and all(_DIGIT.search(id) for id, _ in rows[1:])
        if are_ids and n_known(" ") > n_known(separator):
            separator = " "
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
    """How many lines to skip: titles, which have one column, and then a header.

    A spreadsheet pads a title with separators, so above named labels a line with no name is one.
    """
    rows = [_fields(line, separator) for _, line in batch[:_MOST_TITLE_LINES]]
    is_known = known.look_up([label for label, _ in rows]) >= 0
    n_above = int(is_known.argmax()) if is_known.any() else len(rows)
    has_names, n_titles = any(name for _, name in rows), 0
    for (label, name), (_, line) in zip(rows[:n_above], batch, strict=False):
        heads_names = NAME_HEADING.fullmatch(name) and not _DIGIT.search(label)
        if heads_names or LABEL_HEADING.fullmatch(label):
            return n_titles + 1
        if name or not (has_names or (separator == "\t" and "\t" not in line)):
            break
        n_titles += 1
    return n_titles


def _note_numbers(path: Path, sample: Batch, separator: str, report: Report) -> None:
    names = [name for _, line in sample if (name := _fields(line, separator)[1])]
    if names and all(map(_NUMBER.fullmatch, names)):
        cure = "if the names are in another column, give --label-file-name-column"
        report.note(path, f"its names are numbers, such as {names[0][:40]!r}; {cure}")


def _without_total(
    path: Path, batch: Batch, separator: str, known: Labels, report: Report
) -> Batch:
    """A last line that says "Total", has no name and is no label of the data sums up a report."""
    for number, line in batch[-1:]:
        label, name = _fields(line, separator)
        if re.match(TOTAL, label) and not name.strip(" -") and known.look_up([label])[0] < 0:
            report.note(f"{path}, line {number}", "it is taken for a line of totals, and left out")
            return batch[:-1]
    return batch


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
