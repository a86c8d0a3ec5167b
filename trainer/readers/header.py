"""Finding a table's header, and with it the separator, below whatever title it has."""

import csv
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from model_store.errors import DataError
from trainer.readers.columns import Columns, find_columns
from trainer.readers.lines import Batch, line_error
from trainer.readers.options import Format
from trainer.readers.reading import Reading

MOST_COLUMNS = 2**14  # as in a spreadsheet; the time to plan a scan grows with their square
_SEPARATORS = {"csv": ",;\t|", "tsv": "\t,;|"}
_NO_SEPARATOR = "\x1f"  # for a table of one column, whose commas are text
_MOST_TITLE_LINES = 50
_MOST_LINES = 20  # of one header, whose names may be wrapped


class Header(NamedTuple):
    lines: Batch
    separator: str
    names: list[str]
    columns: Columns
    has_title: bool

    @property
    def is_lone(self) -> bool:
        """Whether just one of its names is known, which could be a word in a row."""
        return len(self.columns.places) == 1


def find_header(path: Path, first: Batch, format: Format, reading: Reading) -> Header | None:
    """The first line with every needed column. Failing that, the likeliest, if there is a line."""
    candidates: list[Header] = []
    for header in _candidates(path, first, _SEPARATORS[format], reading):
        if not header.columns.missing and not _is_in_data(header, candidates, reading):
            return header
        candidates.append(header)
    return max(
        (header for header in candidates if header.columns.missing),
        key=lambda header: (-len(header.columns.missing), min(_count_names(header), 2)),
        default=None,
    )


def _candidates(path: Path, first: Batch, separators: str, reading: Reading) -> Iterator[Header]:
    filled = (i for i, (_, line) in enumerate(first) if line.strip(' \t,;"'))
    for n_above, i in enumerate(itertools.islice(filled, _MOST_TITLE_LINES)):
        present = [separator for separator in separators if separator in first[i][1]]
        for separator in present or [_NO_SEPARATOR]:
            lines = (f"{line}\n" for _, line in first[i : i + _MOST_LINES])
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            try:
                # One name past the limit is enough to refuse the table later.
                names = [name.strip() for name in next(reader)[: MOST_COLUMNS + 1]]
                columns = find_columns(names, reading)
            except csv.Error:  # a cell far longer than any name
                names, columns = [], find_columns([], reading)
            except DataError as error:
                raise line_error(path, first[i][0], str(error)) from None
            own = first[i : i + max(reader.line_num, 1)]
            yield Header(own, separator, names, columns, n_above > 0)


def _is_in_data(header: Header, earlier: list[Header], reading: Reading) -> bool:
    """A cell that says `text`, right below a row as wide, is more likely a value than a name."""
    number, width = header.lines[0][0], max(_count_names(header), 2)
    above = (other for other in earlier if other.lines[-1][0] == number - 1)
    is_guess = header.is_lone and not reading.options.text_column
    return is_guess and any(_count_names(other) >= width for other in above)


def _count_names(header: Header) -> int:
    return sum(map(bool, header.names))
