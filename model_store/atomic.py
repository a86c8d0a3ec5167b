"""Writing a file so that it appears whole or not at all."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_TEMPORARY = ".parabel-{}.tmp"


@contextlib.contextmanager
def atomic_write(
    path: Path, *, sync: bool = True, scratch: Path | None = None
) -> Iterator[BinaryIO]:
    """Write beside `path` or in `scratch`, then rename. Whoever has the old file mapped keeps it.

    With `sync` the file also survives a power cut, which scratch files need not.
    """
    path = Path(os.path.realpath(path))  # write through a symbolic link, as `open` would
    temporary = (scratch or path.parent) / _TEMPORARY.format(secrets.token_hex(8))
    try:
        with temporary.open("xb") as file:
            yield file
            file.flush()
            if sync:
                os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    if sync:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def remove_leftovers(folder: Path) -> None:
    """Remove what killed writers left. No writer may be at work in the folder."""
    for path in folder.glob(_TEMPORARY.format("*")):
        path.unlink(missing_ok=True)
