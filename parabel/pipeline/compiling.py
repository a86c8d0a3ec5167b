"""Compiling the search of text on another core, while a first `train` compiles and runs the rest.

The re-ranker cannot be fitted without that kernel, which takes longer than all the others together.
"""

import contextlib
import os
from collections.abc import Callable, Iterator
from subprocess import DEVNULL

from model_store.kernels.jit import is_compiled
from model_store.model.contents import placeholder
from parabel.children import child_process
from service.engine.pipeline import search
from service.engine.searcher import Searcher


@contextlib.contextmanager
def compiling_search(is_wanted: bool) -> Iterator[Callable[[], object]]:
    """Gives a function that waits for the child. If that fails, the first search compiles."""
    process = None
    with contextlib.ExitStack() as stack:
        if is_wanted and not is_compiled(search):
            with contextlib.suppress(OSError):
                child = child_process(__name__, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
                process = stack.enter_context(child)
        yield process.wait if process else lambda: None


if __name__ == "__main__":
    Searcher(placeholder()).compile()
    os._exit(0)  # freeing all that the compiler made would keep the caller waiting
