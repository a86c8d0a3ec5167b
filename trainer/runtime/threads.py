"""A pool of threads that stops promptly."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor


@contextlib.contextmanager
def thread_pool(n_threads: int) -> Iterator[Executor]:
    """After an error it waits for the tasks that have begun, and after Ctrl-C for none."""
    executor, waits = ThreadPoolExecutor(n_threads), True
    try:
        yield executor
    except KeyboardInterrupt:  # a kernel cannot be stopped, and may have minutes to go
        waits = False
        raise
    finally:
        executor.shutdown(waits, cancel_futures=True)
