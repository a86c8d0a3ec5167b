"""Threads for the requests that are too big for the event loop, behind a bounded queue."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from service.http.waiting import Patience, WaitQueue, find_patience

N_THREADS = 2  # so that one very big request does not hold up all the fairly big ones

Result = TypeVar("Result")


class Pool:
    def __init__(self, max_queue: int, max_wait: float) -> None:
        self._executor = ThreadPoolExecutor(N_THREADS, "search")
        self._n_free, self._queue = N_THREADS, WaitQueue[asyncio.Future[None]]()
        self._max_queue, self._max_wait = max_queue, max_wait

    @property
    def is_busy(self) -> bool:
        return not self._n_free

    @contextlib.asynccontextmanager
    async def turn(self, deadline: float = math.inf) -> AsyncIterator[None]:
        """Hold a thread, so that no request is shed between two of its steps."""
        if self._n_free:
            self._n_free -= 1
        else:
            await self._wait(find_patience(deadline, self._max_wait))
        try:
            yield
        finally:
            self._pass_on()

    def run(self, work: Callable[..., Result], *arguments: object) -> Awaitable[Result]:
        """Only within a `turn`."""
        return asyncio.get_running_loop().run_in_executor(self._executor, work, *arguments)

    async def _wait(self, patience: Patience) -> None:
        if len(self._queue) >= self._max_queue:
            raise patience.refusal()
        turn = asyncio.get_running_loop().create_future()
        self._queue.join(turn, patience)
        try:
            await asyncio.wait([turn], timeout=patience.ends_at - time.perf_counter())
        except asyncio.CancelledError:
            if not self._queue.leave(turn):
                self._pass_on()
            raise
        if self._queue.leave(turn):
            raise patience.refusal()

    def _pass_on(self) -> None:
        if self._queue:
            self._queue.take(time.perf_counter()).set_result(None)
        else:
            self._n_free += 1
