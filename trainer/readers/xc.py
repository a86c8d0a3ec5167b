"""The Extreme Classification Repository's format: `rows features labels`, then `3,17 0:0.5`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.arrays import MAX_WIDTH, Longs, SparseRows, offsets_of
from model_store.errors import DataError
from model_store.labels import Labels
from model_store.rows import LARGEST_VALUE, Vectors
from trainer.dataset import Dataset, LabelLists
from trainer.readers.lines import Batch, line_error

_NUMBER = r"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"
_PAIR = re.compile(rf"\d++:{_NUMBER}", re.ASCII)
_LABELS = r"\d++(?:\s*+,\s*+\d++(?![:\d]))*+(?:\s*+,)?+(?!\S)"
_ROW = re.compile(rf"\s*+({_LABELS})?+((?:\s*+{_PAIR.pattern}(?!\S))*+)\s*+", re.ASCII)
_HEADER = re.compile(r"\s*(\d{1,30})\s+(\d{1,30})\s+(\d{1,30})\s*", re.ASCII)
_TITLE = re.compile(r"\s*(?![\d{\[<]|__label__)(?!.*\d:\S)")
_SHAPE = "a row is labels, then index:value pairs, as in 3,17 0:0.5 42:1.2"


class _Header(NamedTuple):
    n_rows: int
    n_features: int
    n_labels: int


class _Line(NamedTuple):
    number: int
    labels: str
    pairs: str


def read_xc(path: Path, batches: Iterable[Batch]) -> Iterator[Dataset]:
    """Without a header, the widths are those of the largest numbers used."""
    header: _Header | None = None
    title: tuple[int, str] | None = None
    n_rows = n_blank = n_blank_since = 0
    for batch in batches:
        lines = []
        for number, whole_line in batch:
            line = whole_line.partition("#")[0].replace("\xa0", " ")
            if not line or line.isspace():
                # A row with no labels and no features looks like this, too. Such lines are rows if
                # that makes the header right, leaving aside wholly empty lines at the end.
                n_blank_since += header is not None and line == whole_line
                if whole_line.isspace():
                    n_blank, n_blank_since = n_blank + n_blank_since, 0
            elif header is None and n_rows == 0 and (sizes := _HEADER.fullmatch(line)):
                header = _read_header(path, number, sizes)
            elif header is None and n_rows == 0 and _TITLE.match(line):
                title = title or (number, line)
            else:
                if title and header is None:  # only a header makes the lines above it a title
                    _split(path, *title)
                lines.append(_split(path, number, line))
                n_rows, n_blank, n_blank_since = n_rows + 1, n_blank + n_blank_since, 0
        yield _parse(path, lines, header)
    if title and header is None:
        _split(path, *title)
    if header and n_rows != header.n_rows:
        if n_rows + n_blank != header.n_rows:
            cure = "it may be cut short" if n_rows < header.n_rows else "correct the header"
            raise DataError(
                f"{path}: the header says {header.n_rows} rows, but the file has {n_rows}; {cure}"
            )
        yield _parse(path, [_Line(0, "", "")] * (header.n_rows - n_rows), header)


def _read_header(path: Path, number: int, sizes: re.Match[str]) -> _Header:
    header = _Header(*map(int, sizes.groups()))
    if max(header.n_features, header.n_labels) > MAX_WIDTH:
        raise line_error(path, number, f"the limit is {MAX_WIDTH:,} features and as many labels")
    return header


def _split(path: Path, number: int, line: str) -> _Line:
    if row := _ROW.fullmatch(line):
        return _Line(number, (row[1] or "").replace(",", " "), row[2])
    labels = re.match(rf"\s*+(?:{_LABELS})?+", line, re.ASCII)
    words = line[labels.end() if labels else 0 :].split()
    word = next((word for word in words if not _PAIR.fullmatch(word)), line)
    if re.search(r"(?i):[-+]?(nan|inf)", word):
        raise line_error(path, number, f"{word[:40]!r} is not finite; remove or correct it")
    raise line_error(path, number, f"cannot read {word[:40]!r}; {_SHAPE} (see --format)")


def _parse(path: Path, lines: list[_Line], header: _Header | None) -> Dataset:
    labels = _numbers(" ".join(line.labels for line in lines))
    pairs = _numbers(" ".join(line.pairs for line in lines).replace(":", " "))
    indices, values = pairs[0::2], pairs[1::2]
    label_offsets = offsets_of([len(line.labels.split()) for line in lines])
    pair_offsets = offsets_of([line.pairs.count(":") for line in lines])

    def refuse_first(wrong: NDArray[np.bool_], offsets: Longs, problem: str) -> None:
        if wrong.any():
            row = np.searchsorted(offsets, wrong.argmax(), side="right") - 1
            raise line_error(path, lines[row].number, problem)

    def width(numbers: NDArray[np.float64], offsets: Longs, name: str, stated: int | None) -> int:
        if stated is None:
            refuse_first(
                numbers >= MAX_WIDTH, offsets, f"a {name} is past the limit, {MAX_WIDTH:,}"
            )
            return int(numbers.max(initial=-1)) + 1
        problem = f"a {name} is past the header's {stated} {name}s, which are numbered from 0"
        refuse_first(numbers >= stated, offsets, f"{problem}; correct the row or the header")
        return stated

    refuse_first(np.abs(values) > LARGEST_VALUE, pair_offsets, "a value is past 3.4e38; scale it")
    n_features = width(indices, pair_offsets, "feature", header.n_features if header else None)
    n_labels = width(labels, label_offsets, "label", header.n_labels if header else None)
    rows = SparseRows(pair_offsets, indices.astype(np.uint32), values.astype(np.float32))
    label_lists = LabelLists(label_offsets, labels.astype(np.int64), Labels(n_labels))
    return Dataset(Vectors(rows, n_features, exact_width=header is not None), label_lists)


def _numbers(text: str) -> NDArray[np.float64]:
    return np.fromstring(text.strip(), np.float64, sep=" ")
