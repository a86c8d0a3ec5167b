"""Compiling the search of text on another core, while a first `train` compiles and runs the rest.

The re-ranker cannot be fitted without that kernel, which takes longer than all the others together.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator

from model_store.kernels.cache_folder import cache_root
from model_store.kernels.jit import is_compiled
from model_store.model.contents import placeholder
from service.engine.pipeline import search
from service.engine.searcher import Searcher


@contextlib.contextmanager
def compiling_search(is_wanted: bool) -> Iterator[Callable[[], object]]:
    """Gives a function that waits for it. If it fails, the caller's first search compiles."""
    process = None
    if is_wanted and not is_compiled(search):
        places = {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "NUMBA_CACHE_DIR": str(cache_root().parent),
        }
        with contextlib.suppress(OSError):
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__], env=os.environ | places,
                stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            )  # fmt: skip
    try:
        yield process.wait if process else lambda: None
    finally:
        if process:
            process.kill()
            process.wait()


if __name__ == "__main__":
    Searcher(placeholder()).compile()
    os._exit(0)  # freeing all that the compiler made would keep the caller waiting
