"""The DATA of `train` and `evaluate`: a file, or rows and labels in memory."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from model_store.errors import DataError
from model_store.options import parse_options
from trainer.dataset import Dataset
from trainer.progress import Progress
from trainer.readers.files import read_file
from trainer.readers.memory import read_memory
from trainer.readers.options import ReadOptions


class Source(NamedTuple):
    data: Any
    labels: Any
    weights: Any
    reading: dict[str, Any]


def read_data(source: Source, progress: Progress) -> Dataset:
    data, labels, weights, reading = source
    options = parse_options(reading, ReadOptions)
    if isinstance(data, str | os.PathLike):
        if labels is not None or weights is not None:
            raise DataError(
                "a file holds its own labels and weights; with those, give a list of texts"
            )
        return read_file(Path(data), options, progress)
    if labels is None:
        raise DataError("give the rows' labels too, or the path of a file that has both")
    return read_memory(data, labels, weights)


@contextlib.contextmanager
def naming_file(data: Any) -> Iterator[None]:
    """Start a `DataError` with the path of the data, if it came from a file."""
    try:
        yield
    except DataError as error:
        if isinstance(data, str | os.PathLike):
            raise DataError(f"{data}: {error}") from None
        raise
