"""From requests to their answers, for every route."""

import operator
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

from model_store.errors import ParabelError
from model_store.inputs.rows import Rows
from service.engine.eligibility.filters import Filter
from service.engine.options import SearchOptions
from service.engine.predictor import Predictor
from service.http.errors import Error, invalid, too_late
from service.http.messages import Outcome, PredictRequest
from service.http.metrics.meters import Effort
from service.http.models import Served

# Turning a call's results into Python objects holds the GIL, for about a millisecond at k = 1000.
ROWS_A_CALL = 32
# Two stand-ins for an outcome, which no client is sent.
NOT_QUICK = Error("it needs a wider search", "overloaded")
_OF_OTHER = Error("another model answers it", "internal_error")

_OBJECTS = "where", "max_per"  # which cannot be hashed
_options_of = operator.attrgetter(
    *(n for n in SearchOptions.__struct_fields__ if n not in _OBJECTS)
)


def search_all(
    predictor: Predictor,
    requests: Sequence[PredictRequest | Error],
    blocklist: Filter,
    is_quick: bool = False,
) -> tuple[list[Outcome], Effort]:
    """Texts with the same options share kernel calls. An error stays in its place.

    With `is_quick`, a request that turns out to need a wide search gets `NOT_QUICK`.
    """
    started = time.perf_counter()
    outcomes: list[Any] = list(requests)
    groups: defaultdict[object, list[int]] = defaultdict(list)
    for i, request in enumerate(requests):
        if isinstance(request, PredictRequest):
            is_alone = request.text is None
            objects = None
            if request.where is not None or request.max_per is not None:
                objects = repr((request.where, request.max_per))
            groups[i if is_alone else (i // ROWS_A_CALL, _options_of(request), objects)].append(i)
    effort = Effort([])
    for places in groups.values():
        group: list[PredictRequest] = [outcomes[i] for i in places]
        results: Sequence[Outcome]
        try:
            found = predictor.predict_few(_rows(group, predictor), group[0], blocklist, is_quick)
        except ParabelError as error:
            results = [invalid(error)] * len(group)
        else:
            results = [answer or NOT_QUICK for answer in found.answers]
            effort.answers += filter(None, found.answers)
            effort.n_words += found.n_words
            effort.n_unknown_words += found.n_unknown_words
        for i, result in zip(places, results, strict=True):
            outcomes[i] = result
    effort.seconds = time.perf_counter() - started
    return outcomes, effort


def search_split(
    by_row: Sequence[Served], requests: Sequence[PredictRequest | Error], blocklist: Filter
) -> tuple[list[Outcome], dict[Served, Effort]]:
    """As `search_all`, with a model for each row."""
    outcomes, efforts = {}, {}
    for served in dict.fromkeys(by_row):
        own = [r if one is served else _OF_OTHER for r, one in zip(requests, by_row, strict=True)]
        outcomes[served], efforts[served] = search_all(served.predictor, own, blocklist)
    return [outcomes[served][i] for i, served in enumerate(by_row)], efforts


def without_expired(
    requests: Sequence[PredictRequest | Error], waited_ms: float
) -> list[PredictRequest | Error]:
    """A row of a batch may have a `timeout_ms` of its own."""
    return [
        too_late().body
        if isinstance(row, PredictRequest)
        and row.timeout_ms is not None
        and row.timeout_ms <= waited_ms
        else row
        for row in requests
    ]


def _rows(group: list[PredictRequest], predictor: Predictor) -> Rows:
    first = group[0]
    if first.text is not None:
        return predictor.texts(cast("list[str]", [request.text for request in group]))
    if first.vector is not None:
        return predictor.dense(first.vector)
    return predictor.sparse(first.indices, first.values)
