"""Sharing a range of rows out among threads."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

_MOST_ROWS = 256  # in one call; few enough for Ctrl-C to be heard
_FEWEST_ROWS = 16


def share_out(work: Callable[[slice], None], n_rows: int, threads: int) -> None:
    """Call `work` on spans that cover the rows, on so many threads.

    The caller is one of them. If it only waited, it would wake for each span and take a core.
    """
    spans = deque(_spans(n_rows, threads))

    def take_spans() -> None:
        try:
            while True:
                try:
                    span = spans.popleft()
                except IndexError:
                    return
                work(span)
        finally:
            spans.clear()  # so that a failure, or Ctrl-C, stops the others

    with ThreadPoolExecutor(threads) as pool:
        others = [pool.submit(take_spans) for _ in range(min(threads, len(spans)) - 1)]
        take_spans()
    for other in others:
        other.result()


def _spans(n_rows: int, threads: int) -> Iterator[slice]:
    """They shrink towards the end, so that the threads finish together."""
    start = 0
    while start < n_rows:
        size = min(max((n_rows - start) // (2 * threads), _FEWEST_ROWS), _MOST_ROWS)
        yield slice(start, start + size)
        start += size
