"""A text on each line, to predict for."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from model_store.errors import DataError
from model_store.inputs.text import normalise
from trainer.readers.lines import Batch
from trainer.readers.reading import Chunk, Reading
from trainer.readers.records import NO_LABELS, make_chunk


def read_plain(path: Path, batches: Iterable[Batch], reading: Reading) -> Iterator[Chunk]:
    if reading.labelled:
        raise DataError(f"{path}: --format lines has no labels, so it is only for `predict`")
    for batch in batches:
        yield make_chunk([(normalise(line), NO_LABELS, None) for _, line in batch if line.strip()])
