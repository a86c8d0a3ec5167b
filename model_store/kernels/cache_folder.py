"""Where compiled kernels are kept. Asking does not import numba."""

import atexit
import contextlib
import functools
import os
import tempfile
from pathlib import Path

from model_store.disk.temporary import remove_leftovers, temporary_path


@functools.cache
def cache_root() -> Path:
    """The user's cache folder or, where that cannot be written, one that ends with the process.

    Another process finds the same folder if its NUMBA_CACHE_DIR names this one's parent.
    """
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or home_cache) / "parabel"
    try:
        if not root.parts[0].startswith("~"):  # else the user has no home folder
            root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        return _passing_folder() / "parabel"
    return root


def _passing_folder() -> Path:
    stack, parent = contextlib.ExitStack(), Path(tempfile.gettempdir())
    atexit.register(stack.close)
    remove_leftovers(parent)
    (folder := stack.enter_context(temporary_path(parent))).mkdir(0o700)
    return folder
