"""Writing a file of results atomically. `what` says in an error what the file was to hold."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from model_store.disk.atomic import atomic_write, check_writable
from model_store.errors import OptionError


@contextlib.contextmanager
def naming_destination(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OptionError(f"{path}: cannot write the {what}: {error.strerror}") from None


@contextlib.contextmanager
def open_destination(path: Path, what: str) -> Iterator[BinaryIO]:
    with naming_destination(path, what):
        check_writable(path)
        with atomic_write(path) as file:
            yield file
