"""One worker's writes to the table. Each cell is found once, and written by one thread."""

import functools
from bisect import bisect_left
from typing import NamedTuple, get_args

from msgspec import Struct

from service.engine.answers import Answer, Reason
from service.http.metrics import families
from service.http.metrics.families import NO_MODEL, SCORES, SECONDS, STATUSES
from service.http.metrics.table import Table
from service.roster import canary_name


class Effort(Struct):
    """What some searches found and cost."""

    answers: list[Answer]
    n_words: int = 0
    n_unknown_words: int = 0
    seconds: float = 0.0


class RouteMeter:
    """For the event loop."""

    def __init__(self, table: Table, worker: int, name: str, route: str, is_canary: bool) -> None:
        cells = functools.partial(table.cells, worker, is_canary=is_canary)
        self._requests = {s: cells(families.REQUESTS, name, route, s) for s in STATUSES}
        self._shed = cells(families.SHED, name)
        if name != NO_MODEL:
            self._seconds = cells(families.REQUEST_SECONDS, name, route)

    def answered(self, status: int, seconds: float) -> None:
        """Refusals are quick, and would make an overloaded server's latency look good."""
        self._requests[status][0] += 1
        if status == 200:
            self._seconds[bisect_left(SECONDS, seconds)] += 1
            self._seconds[-1] += seconds

    def shed(self) -> None:
        self._shed[0] += 1


class RouteMeters(dict[str | None, RouteMeter]):
    """By the name that a request asked for, or None if it was refused before that was known."""

    def __missing__(self, name: str | None) -> RouteMeter:
        return self[NO_MODEL]


class ModelMeter:
    """`searched` is for the event loop, and the rest for the thread that loads the model."""

    def __init__(self, table: Table, worker: int, name: str, is_canary: bool) -> None:
        self._name = name
        self._table_cells = functools.partial(table.cells, worker, is_canary=is_canary)
        self.counted_as = canary_name(name) if is_canary else name  # among the `RouteMeters`
        self._seconds = self._cells(families.SEARCH_SECONDS)
        self._scores = self._cells(families.TOP_SCORE)
        self._words = self._cells(families.WORDS)
        self._unknown_words = self._cells(families.UNKNOWN_WORDS)
        self._empty = {r: self._cells(families.EMPTY_ANSWERS, r) for r in get_args(Reason)}

    def searched(self, effort: Effort) -> None:
        """Rows that were searched together each count with their mean time."""
        n_rows, scores = len(effort.answers), self._scores
        if not n_rows:
            return
        self._seconds[bisect_left(SECONDS, effort.seconds / n_rows)] += n_rows
        self._seconds[-1] += effort.seconds
        self._words[0] += effort.n_words
        self._unknown_words[0] += effort.n_unknown_words
        for answer in effort.answers:
            if answer.reason:
                self._empty[answer.reason][0] += 1
            if answer.reason is None or answer.reason == "below_min_score":
                scores[bisect_left(SCORES, answer.top_score)] += 1
                scores[-1] += answer.top_score

    def count_reload(self, is_catalogue: bool) -> None:
        self._cells(families.CATALOGUE_RELOADS if is_catalogue else families.RELOADS)[0] += 1

    def count_failure(self) -> None:
        self._cells(families.RELOAD_FAILURES)[0] += 1

    def set_stale(self, of_model: bool, of_catalogue: bool, of_canary: bool) -> None:
        self._cells(families.IS_STALE)[0] = of_model
        self._cells(families.STALE_CATALOGUE)[0] = of_catalogue
        self._cells(families.STALE_CANARY)[0] = of_canary

    def set_share(self, of_canary: float) -> None:
        self._cells(families.CANARY_SHARE)[0] = of_canary

    def _cells(self, family: families.Family, *labels: object) -> "memoryview[float]":
        return self._table_cells(family, self._name, *labels)


class LogMeter(NamedTuple):
    """Each counts lines of the prediction log in its one cell."""

    queue_full: "memoryview[float]"  # for the event loop
    write_failed: "memoryview[float]"  # for the log's thread, as is the next
    written: "memoryview[float]"


class Meters:
    def __init__(self, table: Table, worker: int) -> None:
        self.table, self._worker = table, worker

    def of_model(self, name: str, is_canary: bool = False) -> ModelMeter:
        return ModelMeter(self.table, self._worker, name, is_canary)

    def of_log(self, name: str) -> LogMeter:
        cells, dropped = functools.partial(self.table.cells, self._worker), families.DROPPED_LINES
        return LogMeter(
            cells(dropped, name, "queue_full"),
            cells(dropped, name, "write_failed"),
            cells(families.LOGGED_LINES, name),
        )

    def of_route(self, route: str) -> RouteMeters:
        names, meter = self.table.names, functools.partial(RouteMeter, self.table, self._worker)
        meters = RouteMeters({name: meter(name, route, False) for name in [*names, NO_MODEL]})
        meters.update({canary_name(name): meter(name, route, True) for name in names})
        if len(self.table.names) == 1:
            meters[None] = meters[names[0]]
        return meters
