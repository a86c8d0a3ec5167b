"""A folder for work in progress."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from model_store.errors import ModelError


@contextlib.contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """In `parent`, or else in TMPDIR. It is removed afterwards."""
    with writing_scratch():
        outer = Path(tempfile.mkdtemp(prefix="parabel-", dir=parent)).absolute()
        (folder := outer / "work").mkdir()
    try:
        yield folder
    finally:
        with contextlib.suppress(OSError):
            folder.rename(outer / "gone")  # so that a task that is still running can add no file
        shutil.rmtree(outer, ignore_errors=True)


@contextlib.contextmanager
def writing_scratch() -> Iterator[None]:
    """Make a failure to write a `ModelError`."""
    try:
        yield
    except OSError as error:
        raise no_room(error.strerror) from None


def no_room(reason: str | None) -> ModelError:
    return ModelError(
        f"cannot write scratch files: {reason}; set TMPDIR, or training's --work-dir, to a folder "
        "with room"
    )
