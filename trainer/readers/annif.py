"""Annif's short text corpus: `some text<TAB><uri> <uri>`. A label is what the brackets hold."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from model_store.inputs.text import normalise
from trainer.readers.lines import Batch, line_error
from trainer.readers.reading import Chunk, Reading
from trainer.readers.records import make_chunk
from trainer.readers.row_labels import row_labels

_URI = r'\w++:[^\s<>"]++'  # Annif also takes one without its brackets
_LABEL = re.compile(rf"<([^<>\t]*+)>|({_URI})")
_LABELS = re.compile(rf'(?:[\s,;"]*+(?:{_LABEL.pattern}))*+[\s,;"]*+')
_AFTER_SPACE = re.compile(rf" (?=<{_URI}>)")  # where an editor has turned the tab into spaces
_SHAPE = "a row is its text, a tab, and labels such as <http://example.org/shoes> (see --format)"


def is_annif(line: str) -> bool:
    return "\t" in line and "<" in line and bool(_split(line)[1])


def read_annif(path: Path, batches: Iterable[Batch], reading: Reading) -> Iterator[Chunk]:
    may_be_header = True
    for batch in batches:
        records = []
        for number, line in batch:
            if not line or line.isspace():
                continue
            text, labels = _split(line)
            if labels is None and (not may_be_header or "<" in line):
                raise line_error(path, number, f"cannot read its labels; {_SHAPE}")
            may_be_header = may_be_header and labels == []
            if labels is not None:
                records.append((normalise(text.strip()), row_labels(labels), None))
        yield make_chunk(records)


def _split(line: str) -> tuple[str, list[str] | None]:
    """The labels are None if they cannot be read. Columns after both of them are passed over."""
    cells = line.rstrip().split("\t")
    if len(cells) == 1:
        text, *rest = _AFTER_SPACE.split(cells[0], 1)
        cells = [text, *rest] if all(map(_LABELS.fullmatch, rest)) else cells
    found = [_LABEL.findall(cell) if _LABELS.fullmatch(cell) else [] for cell in cells]
    first = next((i for i in range(1, len(cells)) if found[i]), None)
    if first is None and len(cells) == 1:
        return line, []
    if first is None:
        is_swapped = found[0] and "<" in cells[0]
        return (cells[1], _labels(found)) if is_swapped else (line, None)
    is_broken = any("<" in c and not f for c, f in zip(cells[first:], found[first:], strict=True))
    return " ".join(cells[:first]), None if is_broken else _labels(found[first:])


def _labels(found: list[list[tuple[str, str]]]) -> list[str]:
    return [bracketed or bare for cell in found for bracketed, bare in cell]
