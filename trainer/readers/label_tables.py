"""Label files that are whole tables: columns in any order, and cells of several lines."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from model_store.errors import DataError
from model_store.model.labels import Labels
from trainer.readers.columns import fold_name
from trainer.readers.label_forms import LABEL_HEADING, NAME_HEADING, as_line
from trainer.readers.lines import Batch, line_error
from trainer.readers.reading import Report

_CODE_HEADING = re.compile(r"(?i)notation|(\w+[ _-])?(code|id|uri|url)")
# A cell of several lines may have no tab. So a stray quote in a TSV file never swallows a line.
_IN_QUOTES = r'(?:[^"\t]|"")*+'
_LEFT_OPEN = re.compile(rf'[\t,;|] *+"{_IN_QUOTES}$')
_CLOSED = re.compile(rf'{_IN_QUOTES}"(?![^\t,;|])')
_MOST_CELL_LINES, _MOST_HEADINGS = 100, 100
_HEADER_LINES, _SAMPLE_LINES = 10, 1000


def join_cells(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Make one line of those that a quoted cell spans, with a space for each line end."""
    at = 0
    for batch, following in itertools.pairwise(itertools.chain(batches, [[]])):
        lines, joined = batch + following, []
        while at < len(batch):
            (number, line), at = lines[at], at + 1
            while n_more := _count_continuing(line, lines, at):
                line = " ".join([line, *(text for _, text in lines[at : at + n_more])])
                at += n_more
            joined.append((number, line))
        at -= len(batch)
        if joined:
            yield joined


def _count_continuing(line: str, lines: Batch, start: int) -> int:
    """How many of the lines from `start` on belong to a cell that this line leaves open."""
    if line.count('"') % 2 and _LEFT_OPEN.search(line):
        for count, (_, text) in enumerate(lines[start : start + _MOST_CELL_LINES], 1):
            if not re.fullmatch(_IN_QUOTES, text):
                return count if _CLOSED.match(text) else 0
    return 0


def is_header(line: str) -> bool:
    """Whether it heads a column of labels and a column of names."""
    cells = [cell.strip(' "') for cell in re.split("[,;|]", line)]
    return any(
        LABEL_HEADING.fullmatch(label) and NAME_HEADING.fullmatch(name)
        for label, name in itertools.permutations(cells[:_MOST_HEADINGS], 2)
    )


def by_header(
    path: Path,
    first: Batch,
    batches: Iterator[Batch],
    known: Labels,
    report: Report,
    named: str | None,
) -> Iterator[Batch]:
    """The lines as they are, unless a header puts the labels or the names in another column."""
    for i, (number, line) in enumerate(first[:_HEADER_LINES]):
        separator = max("\t,;|", key=line.count)
        headings = [cell.strip(' "') for cell in line.split(separator)]
        label = _find_labels(path, headings, first[i + 1 : _SAMPLE_LINES], separator, known)
        order = sorted(range(len(headings)), key=lambda column: column != label)
        name = _find_names(path, [headings[column] for column in order], report, named)
        if name or (label and not named):
            columns, skipped = (label, order[name or 1]), (line.strip(), "")
            bodies = (
                [one for one in batch if one[0] > number and one[1].strip() not in skipped]
                for batch in batches
            )
            return (_take_columns(path, body, separator, *columns) for body in bodies)
    if named:
        raise DataError(f"{path}: it has no header with {named!r} beside the column of the labels")
    return batches


def _find_labels(
    path: Path, headings: list[str], sample: Batch, separator: str, known: Labels
) -> int:
    """The first column, unless it has none of the data's labels and one that is so headed does."""
    later = [i for i, cell in enumerate(headings) if i and LABEL_HEADING.fullmatch(cell)]
    rows = [_split(path, *one, separator) for one in sample] if later else []

    def n_known(column: int) -> int:
        cells = [row[column].strip().strip("<>") for row in rows if column < len(row)]
        return int((known.look_up(cells) >= 0).sum())

    return max([0, *later], key=n_known) if later and not n_known(0) else 0


def _find_names(path: Path, headings: list[str], report: Report, named: str | None) -> int | None:
    """The column of the names, if these are headings that overrule the usual one."""
    folded = list(map(fold_name, headings))
    if named:
        return folded.index(fold_name(named), 1) if fold_name(named) in folded[1:] else None
    later = [i for i, cell in enumerate(headings) if i > 1 and NAME_HEADING.fullmatch(cell)]
    if not later or not LABEL_HEADING.fullmatch(headings[0]):
        return None
    is_code, is_name = _CODE_HEADING.fullmatch(headings[1]), NAME_HEADING.fullmatch(headings[1])
    if "name" in folded[2:] and not is_name:
        return folded.index("name", 2)
    column, other = (later[0], later[-1]) if is_code else (1, later[0])
    if column != other and not (is_name and column == 1):
        cure = f"give --label-file-name-column {headings[other]!r} for that column instead"
        report.note(path, f"the names are taken from {headings[column]!r}; {cure}")
    return column if column > 1 else None


def _take_columns(path: Path, batch: Batch, separator: str, label: int, name: int) -> Batch:
    rows = ((number, _split(path, number, line, separator)) for number, line in batch)
    return [
        (number, as_line(_cell(cells, label).strip().strip("<>"), _cell(cells, name)))
        for number, cells in rows
    ]


def _cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _split(path: Path, number: int, line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise line_error(path, number, str(error)) from None
