"""Where compiled kernels are kept. Asking does not import numba."""

import atexit
import functools
import os
import shutil
import tempfile
from pathlib import Path


@functools.cache
def cache_root() -> Path:
    """The user's cache folder or, where that cannot be written, one that ends with the process.

    Another process finds the same folder if its NUMBA_CACHE_DIR names this one's parent.
    """
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or home_cache) / "parabel"
    try:
        if not root.parts[0].startswith("~"):
            root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        root = Path(tempfile.mkdtemp(prefix="parabel-kernels-"), "parabel")
        atexit.register(shutil.rmtree, root.parent, ignore_errors=True)
    return root
