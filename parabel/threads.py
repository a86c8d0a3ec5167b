"""A pool of threads that stops promptly."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor


@contextlib.contextmanager
def thread_pool(n_threads: int) -> Iterator[Executor]:
    executor = ThreadPoolExecutor(n_threads)
    try:
        yield executor
    finally:  # after an error or Ctrl-C, wait only for the tasks that have begun
        executor.shutdown(cancel_futures=True)
