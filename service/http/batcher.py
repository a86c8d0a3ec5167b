"""Searching the texts that arrive in one turn of the event loop with one kernel call.

No request waits for another to come. Under load this saves the cost of a call for each, and the
search no longer pushes the server's own code out of the CPU's caches between two requests.
"""

import asyncio
import operator
from collections import defaultdict

from service.options import SearchOptions
from service.predictor import Answer, Predictor

_Waiting = list[tuple[str, SearchOptions, asyncio.Future[Answer]]]

_options_of = operator.attrgetter(*SearchOptions.__struct_fields__)


class Batcher:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._waiting: defaultdict[tuple[object, ...], _Waiting] = defaultdict(list)

    def search(self, text: str, options: SearchOptions) -> asyncio.Future[Answer]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._search_all)
        future: asyncio.Future[Answer] = loop.create_future()
        self._waiting[_options_of(options)].append((text, options, future))
        return future

    def _search_all(self) -> None:
        batches, self._waiting = self._waiting, defaultdict(list)
        for batch in batches.values():
            texts, options, futures = zip(*batch, strict=True)
            try:
                rows = self._predictor.texts(texts)
                answers = self._predictor.predict_few(rows, options[0]).answers
            except Exception as error:  # each request reports it; none may be left waiting
                for future in futures:
                    if not future.cancelled():
                        future.set_exception(error)
                continue
            for future, answer in zip(futures, answers, strict=True):
                if not future.cancelled():
                    future.set_result(answer)
