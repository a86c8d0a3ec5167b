"""A folder for work in progress."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from model_store.errors import ModelError


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """It is removed afterwards. Failing to write in it is a `ModelError`."""
    try:
        with tempfile.TemporaryDirectory(prefix="parabel-") as folder:
            yield Path(folder)
    except OSError as error:
        raise no_room(error.strerror) from None


def no_room(reason: str | None) -> ModelError:
    return ModelError(f"cannot write scratch files: {reason}; set TMPDIR to a folder with room")
