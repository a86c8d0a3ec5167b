"""Searching the small requests that arrive in one turn of the event loop together, on the loop.

No request waits for another to come. Under load this saves the cost of a call for each, and the
search no longer pushes the server's own code out of the CPU's caches between two requests.
"""

import asyncio
import time
from collections import defaultdict

from service.http.errors import overloaded
from service.http.messages import Outcome, PredictRequest
from service.http.models import Models, Served
from service.http.searching import ROWS_A_CALL, search_all

_Waiting = list[tuple[PredictRequest, asyncio.Future[Outcome]]]


class Batcher:
    """What is left of a turn after `most_lag` seconds is shed, so that probes get their turn.

    That is CPU time: a machine that stalls is not overloaded.
    """

    def __init__(self, models: Models, most_lag: float = 0.05) -> None:
        self._models, self._most_lag = models, most_lag
        self._waiting: defaultdict[Served, _Waiting] = defaultdict(list)

    def search(self, served: Served, request: PredictRequest) -> asyncio.Future[Outcome]:
        if not self._waiting:
            self._loop = asyncio.get_running_loop()  # which costs a system call
            self._loop.call_soon(self._search_turn)
        future: asyncio.Future[Outcome] = self._loop.create_future()
        self._waiting[served].append((request, future))
        return future

    def _search_turn(self) -> None:
        turn, self._waiting = self._waiting, defaultdict(list)
        batches = [
            (served, waiting[start : start + ROWS_A_CALL])
            for served, waiting in turn.items()
            for start in range(0, len(waiting), ROWS_A_CALL)
        ]
        deadline = time.thread_time() + self._most_lag if len(batches) > 1 else 0
        for i, (served, batch) in enumerate(batches):
            requests, futures = zip(*batch, strict=True)
            try:
                if i and time.thread_time() > deadline:
                    raise overloaded()
                outcomes, effort = search_all(
                    served.predictor, requests, self._models.blocklist, is_quick=True
                )
                served.meter.searched(effort)
            except Exception as error:  # each request reports it; none may be left waiting
                for future in futures:
                    if not future.cancelled():
                        future.set_exception(error)
                continue
            for future, outcome in zip(futures, outcomes, strict=True):
                if not future.cancelled():
                    future.set_result(outcome)
