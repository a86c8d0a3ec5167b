"""fastText's format: `__label__a __label__b some text`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from model_store.errors import DataError
from model_store.inputs.text import normalise
from trainer.readers.lines import Batch
from trainer.readers.reading import Chunk, Reading
from trainer.readers.records import Record, make_chunk
from trainer.readers.row_labels import row_labels

# As in fastText, a label may stand anywhere in its line, and only an ASCII space ends it.
_RUN = re.compile(r"(?<!\S)__label__([^ \t\v\f]*)", re.IGNORECASE)
_PREFIX = re.compile("__label__", re.IGNORECASE)
_WIDE_SPACE = re.compile(r"\s")
_GLUE = ",;|"


def is_fasttext(line: str) -> bool:
    return bool(_RUN.search(_unquoted(line)))


def read_fasttext(path: Path, batches: Iterable[Batch], reading: Reading) -> Iterator[Chunk]:
    n_rows = n_labels = 0
    for batch in batches:
        lines = [(n, _RUN.split(_unquoted(line))) for n, line in batch if line.strip()]
        runs = [run for _, parts in lines for run in parts[1::2]]
        whole, n_wide = set(runs), sum(map(bool, map(_WIDE_SPACE.search, runs)))
        records = []
        for number, parts in lines:
            is_usual = n_wide > max(len(lines) / 2, 1) or not any(" " in t for t in parts[::2])
            record, note = _record(parts, whole, is_usual)
            records.append(record)
            if note:
                reading.report.note(f"{path}, line {number}", note)
        chunk = make_chunk(records)
        n_rows += chunk.dataset.n_rows
        n_labels += len(chunk.dataset.label_lists.numbers)
        yield chunk
    if reading.labelled and n_rows and not n_labels:
        raise DataError(f"{path}: no line has a label, such as __label__shoes (see --format)")


def _record(parts: list[str], whole: set[str], is_usual: bool) -> tuple[Record, str | None]:
    """The record, and a note if a label could be read in another way.

    Texts and runs of labels take turns in `parts`.
    A no-break space ends a label if it `is_usual` there, or follows one of the `whole` labels.
    """
    text, labels, note = parts[0], [], None
    for run, after in zip(parts[1::2], parts[2::2], strict=True):
        pieces = _PREFIX.split(run)
        for label in map(str.rstrip, pieces):
            if len(words := label.split(None, 1)) > 1:
                is_end = is_usual or words[0] in whole or pieces[0] != pieces[0].rstrip()
                label, text = (words[0], f"{text} {words[1]}") if is_end else (label, text)
                taken = "the end of a label" if is_end else "part of a label, as in fastText"
                note = f"a no-break space is taken for {taken}"
            if label.rstrip(_GLUE) != label:
                note = "a comma, semicolon or bar after a label is not taken for part of it"
            labels.append(label.rstrip(_GLUE))
        text += after
    return (normalise(text.strip()), row_labels(labels), None), note


def _unquoted(line: str) -> str:
    """A spreadsheet, or pandas, quotes a line that has a comma."""
    line = line.strip()
    return line[1:-1].replace('""', '"') if line.startswith('"') and line.endswith('"') else line
