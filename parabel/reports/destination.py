"""The file of a report. Checking it imports no plotting library."""

import importlib.util
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from model_store.atomic import atomic_write
from model_store.errors import OptionError
from parabel.data import refuse_overwriting


def check_report(path: Path, inputs: Sequence[Path], reading: dict[str, Any]) -> None:
    """Raise now if the report could not be made or written later."""
    if importlib.util.find_spec("matplotlib") is None:
        raise OptionError("--report needs matplotlib; install Parabel's `plots` extra")
    real = Path(os.path.realpath(path))
    try:
        refuse_overwriting(path, inputs, reading, "--report")
        if real.suffix.lower() not in (".html", ".htm"):
            raise OptionError(f"{real}: --report must name a file that ends in .html")
        if real.exists() and not real.is_file():
            raise _unwritable(path, "it is not a plain file")
        if not real.parent.is_dir():
            raise _unwritable(path, f"there is no folder {real.parent}; make it first")
        tempfile.TemporaryFile(dir=real.parent).close()
    except OSError as error:
        raise _unwritable(path, error.strerror) from None


def write_report(path: Path, page: str) -> None:
    """The file appears whole or not at all."""
    try:
        with atomic_write(path) as file:
            file.write(page.encode(errors="replace"))
    except OSError as error:
        raise _unwritable(path, error.strerror) from None


def _unwritable(path: Path, reason: str | None) -> OptionError:
    return OptionError(f"{path}: cannot write the report: {reason}")
