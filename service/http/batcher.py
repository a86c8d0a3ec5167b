"""Searching the small requests that arrive in one turn of the event loop together, on the loop.

No request waits for another to come. Under load this saves the cost of a call for each, and the
search no longer pushes the server's own code out of the CPU's caches between two requests.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from service.http.errors import overloaded
from service.http.messages import Outcome, PredictRequest
from service.http.models import Models, Served
from service.http.searching import ROWS_A_CALL, search_all

Result = Outcome | Exception  # which is the whole request's, where an `Error` is its row's
_Waiting = list[tuple[PredictRequest, Callable[[Result], None]]]


class Batcher:
    """What is left of a turn after `most_lag` seconds is shed, so that probes get their turn.

    That is CPU time: a machine that stalls is not overloaded.
    """

    def __init__(self, models: Models, most_lag: float = 0.05) -> None:
        self._models, self._most_lag = models, most_lag
        self._waiting: defaultdict[Served, _Waiting] = defaultdict(list)

    def add(self, served: Served, request: PredictRequest, done: Callable[[Result], None]) -> None:
        """`done` must not raise, or the rest of its turn would be left waiting."""
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._search_turn)
        self._waiting[served].append((request, done))

    async def search(self, served: Served, request: PredictRequest) -> Result:
        results: asyncio.Queue[Result] = asyncio.Queue()  # unlike a future, it cannot be cancelled
        self.add(served, request, results.put_nowait)
        return await results.get()

    def _search_turn(self) -> None:
        turn, self._waiting = self._waiting, defaultdict(list)
        batches = [
            (served, waiting[start : start + ROWS_A_CALL])
            for served, waiting in turn.items()
            for start in range(0, len(waiting), ROWS_A_CALL)
        ]
        deadline = time.thread_time() + self._most_lag if len(batches) > 1 else 0
        for i, (served, batch) in enumerate(batches):
            requests, callbacks = zip(*batch, strict=True)
            results: Sequence[Result]
            try:
                if i and time.thread_time() > deadline:
                    raise overloaded()
                results, effort = search_all(
                    served.predictor, requests, self._models.blocklist, is_quick=True
                )
                served.meter.searched(effort)
            except Exception as error:  # each request reports it; none may be left waiting
                results = [error] * len(batch)
            for done, result in zip(callbacks, results, strict=True):
                done(result)
