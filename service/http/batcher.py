"""Searching the small requests that arrive in one turn of the event loop together, on the loop.

No request waits for another to come. Under load this saves the cost of a call for each, and the
search no longer pushes the server's own code out of the CPU's caches between two requests.
"""

import asyncio
import heapq
import itertools
import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec import Struct

from service.http.errors import overloaded, too_late
from service.http.messages import Outcome, PredictRequest
from service.http.models import Models, Served
from service.http.searching import ROWS_A_CALL, search_all
from service.http.waiting import Patience, WaitQueue, find_patience

Result = Outcome | Exception  # which is the whole request's, where an `Error` is its row's
Done = Callable[[Result], None]
_Waiting = list[tuple[PredictRequest, Done]]

_SLICE_SECONDS = 0.001


class Batcher:
    """After `most_lag` seconds in one turn it refuses the rest, so that probes are still answered.

    Those are seconds of CPU time, since a machine that merely stalls is not overloaded.
    """

    def __init__(self, models: Models, max_wait: float, most_lag: float = 0.05) -> None:
        self._models, self._most_lag = models, most_lag
        self._timed = _DeadlineBatcher(models, max_wait)
        self._waiting: defaultdict[Served, _Waiting] = defaultdict(list)

    def add(self, served: Served, request: PredictRequest, deadline: float, done: Done) -> None:
        """`done` must not raise, or the rest of its turn would be left waiting."""
        if deadline != math.inf:
            self._timed.add(_Waiter(served, request, deadline, done))
            return
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._search_turn)
        self._waiting[served].append((request, done))

    async def search(
        self, served: Served, request: PredictRequest, deadline: float = math.inf
    ) -> Result:
        results: asyncio.Queue[Result] = asyncio.Queue()  # unlike a future, it cannot be cancelled
        self.add(served, request, deadline, results.put_nowait)
        return await results.get()

    def _search_turn(self) -> None:
        turn, self._waiting = self._waiting, defaultdict(list)
        batches = [
            (served, waiting[start : start + ROWS_A_CALL])
            for served, waiting in turn.items()
            for start in range(0, len(waiting), ROWS_A_CALL)
        ]
        end = time.thread_time() + self._most_lag if len(batches) > 1 else 0
        for i, (served, batch) in enumerate(batches):
            if i and time.thread_time() > end:
                for _, done in batch:
                    done(overloaded())
            else:
                _search(self._models, served, batch)


class _Waiter(Struct, eq=False):
    served: Served
    request: PredictRequest
    deadline: float
    done: Done


class _DeadlineBatcher:
    """Requests with a deadline are searched for a millisecond at a time. Between those slices new
    ones are read, and those whose time is up are told so.
    """

    def __init__(self, models: Models, max_wait: float) -> None:
        self._models, self._max_wait, self._queue = models, max_wait, WaitQueue[_Waiter]()
        self._endings: list[tuple[float, int, Patience, _Waiter]] = []  # a heap
        self._numbers, self._n_at_once, self._is_due = itertools.count(), 1, False

    def add(self, waiter: _Waiter) -> None:
        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_soon(self._search_slice)
        patience = find_patience(waiter.deadline, self._max_wait)
        self._queue.join(waiter, patience)
        heapq.heappush(self._endings, (patience.ends_at, next(self._numbers), patience, waiter))

    def _search_slice(self) -> None:
        started, queue, endings = time.perf_counter(), self._queue, self._endings
        while endings and endings[0][0] <= started:
            *_, patience, waiter = heapq.heappop(endings)
            if queue.leave(waiter):
                waiter.done(patience.refusal())
        if waiters := [queue.take(started) for _ in range(min(len(queue), self._n_at_once))]:
            started = time.perf_counter()
            for served in {waiter.served for waiter in waiters}:
                self._search_in_time([waiter for waiter in waiters if waiter.served is served])
            fitting = len(waiters) * _SLICE_SECONDS / (time.perf_counter() - started + 1e-9)
            self._n_at_once = max(1, min(int(fitting), 2 * self._n_at_once, ROWS_A_CALL))
        if queue:
            asyncio.get_running_loop().call_soon(self._search_slice)
        else:
            self._is_due = False
            endings.clear()

    def _search_in_time(self, waiters: list[_Waiter]) -> None:
        now = time.perf_counter()
        if batch := [(one.request, one.done) for one in waiters if now < one.deadline]:
            _search(self._models, waiters[0].served, batch)
        for waiter in waiters:
            if now >= waiter.deadline:
                waiter.done(too_late())


def _search(models: Models, served: Served, batch: _Waiting) -> None:
    requests, callbacks = zip(*batch, strict=True)
    results: Sequence[Result]
    try:
        results, effort = search_all(served.predictor, requests, models.blocklist, is_quick=True)
        served.meter.searched(effort)
    except Exception as error:  # each request reports it; none may be left waiting
        results = [error] * len(batch)
    for done, result in zip(callbacks, results, strict=True):
        done(result)
