"""Rows of `index:value` pairs, in three formats that differ in their header and their labels.

- The Extreme Classification Repository's: `rows features labels`, then `3,17 0:0.5`.
- svmlight: the same rows, with no header.
- The Parabel authors' matrices: `rows columns`, then rows with no labels.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.errors import DataError
from model_store.inputs.rows import LARGEST_VALUE, Vectors
from model_store.kernels.arrays import MAX_WIDTH, Longs, SparseRows, offsets_of
from model_store.model.labels import Labels
from model_store.wording import counted
from trainer.readers.dataset import Dataset, LabelLists, spelt_out
from trainer.readers.lines import Batch, line_error, read_batches
from trainer.readers.reading import Chunk, Reading
from trainer.runtime.progress import silent

_NUMBER = r"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"
_PAIR = re.compile(rf"\d++:{_NUMBER}", re.ASCII)
_LABEL = r"[-+]?+\d++(?:\.0*+)?+"
_LABELS = rf"{_LABEL}(?:\s*+,\s*+{_LABEL}(?![:\d]))*+(?:\s*+,)?+(?!\S)"
_START = re.compile(rf"\s*+({_LABELS})?+(?:\s*+qid:\d++)?+", re.ASCII)
_ROW = re.compile(rf"{_START.pattern}((?:\s*+{_PAIR.pattern}(?!\S))*+)\s*+", re.ASCII)
_HEADER = re.compile(r"\s*(\d{1,30})\s+(\d{1,30})(?:\s+(\d{1,30}))?\s*", re.ASCII)
_TITLE = re.compile(r"\s*+(?![-+]?\d|[{\[<]|__label__|qid:)(?!.*\d:\S)")
_SHAPE = "a row is labels, then index:value pairs, as in 3,17 0:0.5 42:1.2"


class _Header(NamedTuple):
    n_rows: int
    n_features: int
    n_labels: int | None = None  # a matrix has none


class _Line(NamedTuple):
    number: int
    labels: str = ""
    pairs: str = ""


def are_xc(lines: list[str]) -> bool:
    """Whether half of some lines that are not blank are headers or rows."""
    uncommented = [line for line in lines if not line.lstrip().startswith("#")]
    return bool(uncommented) and 2 * sum(map(_is_xc, uncommented)) >= len(uncommented)


def _is_xc(line: str) -> bool:
    """Whether it is a header, or a row with a pair."""
    line = _uncommented(line)
    return bool(_HEADER.fullmatch(line) or (":" in line and _ROW.fullmatch(line)))


def read_xc(path: Path, batches: Iterable[Batch], reading: Reading) -> Iterator[Chunk]:
    """Without a header, the widths are those of the largest numbers used."""
    header: _Header | None = None
    title: DataError | None = None  # only a header below it makes such a line a title
    n_filled = n_rows = 0
    n_blank = n_spaced = 0  # blank lines since the last filled one, and up to the last with a space
    has_empty_rows = functools.cache(functools.partial(_has_empty_rows, path, reading))
    for batch in batches:
        lines: list[_Line] = []
        for number, whole_line in batch:
            line = _uncommented(whole_line)
            if not line or line.isspace():
                n_blank += header is not None and "#" not in whole_line
                n_spaced = n_blank if whole_line.isspace() else n_spaced
            elif header is None and n_filled == 0 and (sizes := _HEADER.fullmatch(line)):
                header = _read_header(path, number, sizes, reading)
            elif header is None and n_filled == 0 and _TITLE.match(line):
                title = title or _unreadable(path, number, line)
            else:
                if title and header is None:
                    raise title
                if header and n_blank and has_empty_rows(header):
                    lines += [_Line(number)] * n_blank
                lines.append(_split(path, number, line))
                n_filled, n_blank, n_spaced = n_filled + 1, 0, 0
        n_rows += len(lines)
        yield Chunk(_parse(path, lines, header))
    if title and header is None:
        raise title
    if header and (n_short := header.n_rows - n_rows):
        # At the end, an empty line is a row only in a matrix: elsewhere a space follows the labels.
        if not (n_short == n_spaced or (header.n_labels is None and 0 < n_short <= n_blank)):
            cure = "it may be cut short" if n_filled < header.n_rows else "correct the header"
            says = f"{counted(header.n_rows, 'row')}, but the file has {n_filled:,}"
            raise DataError(f"{path}: the header says {says}; {cure}")
        yield Chunk(_parse(path, [_Line(0)] * n_short, header))


def _uncommented(line: str) -> str:
    return line.partition("#")[0].replace("\xa0", " ")


def _has_empty_rows(path: Path, reading: Reading, header: _Header) -> bool:
    """A row with nothing in it is a blank line. Those are rows if the header needs them to be."""
    if not path.is_file():  # a pipe cannot be read again
        return True
    batches = read_batches(path, reading.options.encoding, silent)
    lines = (_uncommented(line) for batch in batches for _, line in batch)
    next(filter(_HEADER.fullmatch, lines), None)
    return sum(bool(line.strip()) for line in lines) < header.n_rows


def _read_header(path: Path, number: int, sizes: re.Match[str], reading: Reading) -> _Header:
    header = _Header(*map(int, filter(None, sizes.groups())))
    if max(header.n_features, header.n_labels or 0) > MAX_WIDTH:
        raise line_error(path, number, f"the limit is {MAX_WIDTH:,} features and as many labels")
    if header.n_labels is None and reading.labelled:
        problem = "a header of two numbers starts a matrix; give its labels' matrix with --y"
        raise line_error(path, number, problem)
    return header


def _split(path: Path, number: int, line: str) -> _Line:
    if row := _ROW.fullmatch(line):
        return _Line(number, (row[1] or "").replace(",", " "), row[2])
    raise _unreadable(path, number, line)


def _unreadable(path: Path, number: int, line: str) -> DataError:
    words = _START.sub("", line, 1).split()
    word = next((word for word in words if not _PAIR.fullmatch(word)), line)
    if re.search(r"(?i):[-+]?(nan|inf)", word):
        return line_error(path, number, f"{word[:40]!r} is not finite; remove or correct it")
    return line_error(path, number, f"cannot read {word[:40]!r}; {_SHAPE} (see --format)")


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
            problem = f"a {name} is past the limit, {MAX_WIDTH:,}"
            refuse_first(np.abs(numbers) >= MAX_WIDTH, offsets, problem)
            return int(numbers.max(initial=-1)) + 1
        problem = f"a {name} is past the header's {stated} {name}s, which are numbered from 0"
        is_outside = (numbers < 0) | (numbers >= stated)
        refuse_first(is_outside, offsets, f"{problem}; correct the row or the header")
        return stated

    refuse_first(np.abs(values) > LARGEST_VALUE, pair_offsets, "a value is past 3.4e38; scale it")
    if header and header.n_labels is None:
        problem = "a matrix's row has only column:value pairs"
        refuse_first(np.ones(len(labels), bool), label_offsets, problem)
    n_features = width(indices, pair_offsets, "feature", header.n_features if header else None)
    n_labels = width(labels, label_offsets, "label", header.n_labels if header else None)
    rows = SparseRows(pair_offsets, indices.astype(np.uint32), values.astype(np.float32))
    lists = LabelLists(label_offsets, labels.astype(np.int64), Labels(n_labels))
    if labels.min(initial=0) < 0:  # svmlight's two classes are +1 and -1
        lists = spelt_out(lists)
    return Dataset(Vectors(rows, n_features, exact_width=header is not None), lists)


def _numbers(text: str) -> NDArray[np.float64]:
    return np.fromstring(text.strip(), np.float64, sep=" ")
