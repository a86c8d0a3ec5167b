"""A folder for work in progress."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from model_store.disk.temporary import remove_leftovers, temporary_path
from model_store.errors import ModelError


@contextlib.contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """In `parent`, or else in TMPDIR. It is removed afterwards, as are those of killed runs."""
    with contextlib.ExitStack() as stack:
        with writing_scratch(parent or "TMPDIR"):
            parent = (parent or Path(tempfile.gettempdir())).absolute()
        with writing_scratch(parent):
            remove_leftovers(parent)
            (outer := stack.enter_context(temporary_path(parent))).mkdir(0o700)
            (folder := outer / "work").mkdir()
        try:
            yield folder
        finally:
            with contextlib.suppress(OSError):
                folder.rename(outer / "gone")  # so that a task that still runs can add no file


@contextlib.contextmanager
def writing_scratch(place: Path | str) -> Iterator[None]:
    """Make a failure to write there a `ModelError`."""
    try:
        yield
    except OSError as error:
        raise no_room(place, error.strerror) from None


def no_room(place: Path | str, reason: str | None) -> ModelError:
    return ModelError(
        f"{place}: cannot write scratch files: {reason}; set TMPDIR, or training's --work-dir, "
        "to a folder with room"
    )
