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

# As in fastText, a label may stand anywhere in its line.
_LABEL = re.compile(r"(?<!\S)__label__(\S*)", re.IGNORECASE)


def is_fasttext(line: str) -> bool:
    return bool(_LABEL.search(_unquoted(line)))


def read_fasttext(path: Path, batches: Iterable[Batch], reading: Reading) -> Iterator[Chunk]:
    n_rows = n_labels = 0
    for batch in batches:
        chunk = make_chunk([_record(line) for _, line in batch if line and not line.isspace()])
        n_rows += chunk.dataset.n_rows
        n_labels += len(chunk.dataset.label_lists.numbers)
        yield chunk
    if reading.labelled and n_rows and not n_labels:
        raise DataError(f"{path}: no line has a label, such as __label__shoes (see --format)")


def _record(line: str) -> Record:
    parts = _LABEL.split(_unquoted(line))
    return normalise("".join(parts[::2]).strip()), row_labels(parts[1::2]), None


def _unquoted(line: str) -> str:
    """A spreadsheet, or pandas, quotes a line that has a comma."""
    line = line.strip()
    return line[1:-1].replace('""', '"') if line.startswith('"') and line.endswith('"') else line
