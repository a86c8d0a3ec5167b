"""Choosing a file's reader."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from model_store.errors import DataError
from trainer.dataset import Dataset, join_chunks
from trainer.progress import Progress, silent
from trainer.readers.jsonl import read_jsonl
from trainer.readers.lines import Batch, read_batches
from trainer.readers.options import ReadOptions
from trainer.readers.xc import read_xc

_READERS = {"jsonl": read_jsonl, "xc": read_xc}
_BY_EXTENSION = {".jsonl": "jsonl", ".ndjson": "jsonl"}


def read_file(path: Path, options: ReadOptions, progress: Progress = silent) -> Dataset:
    batches = read_batches(path, options.encoding, progress)
    first = next(batches, [])
    reader = _READERS[options.format or _format(path, first)]
    chunks: Iterator[Dataset] = reader(path, itertools.chain([first], batches))
    dataset = join_chunks(chunks)
    if dataset.n_rows == 0:
        raise DataError(f"{path}: it has no rows")
    return dataset


def _format(path: Path, first: Batch) -> str:
    extension = Path(path.name.lower().removesuffix(".gz")).suffix
    if extension == ".txt":
        line = next((line for _, line in first if line.strip()), "")
        return "jsonl" if line.lstrip().startswith("{") else "xc"
    if extension not in _BY_EXTENSION:
        raise DataError(
            f"{path}: the format is not known from its name; Parabel reads .jsonl, .ndjson and "
            ".txt, or say which with --format jsonl or --format xc"
        )
    return _BY_EXTENSION[extension]
