"""Running one of Parabel's modules in a child process."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from model_store.kernels.cache_folder import cache_root


@contextlib.contextmanager
def child_process(
    module: str, *arguments: str, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """The child shares this process's modules and compiled kernels, and ends with the block.

    The `options` are those of `subprocess.Popen`.
    """
    places = {
        "PYTHONPATH": os.pathsep.join(sys.path),  # with -P, so that no file in `.` hides a module
        "NUMBA_CACHE_DIR": str(cache_root().parent),
    }
    command = [sys.executable, "-P", "-m", module, *arguments]
    with subprocess.Popen(command, env=os.environ | places, **options) as process:
        try:
            yield process
        finally:
            process.kill()
