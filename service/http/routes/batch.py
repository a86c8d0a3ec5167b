"""`POST /predict/batch`."""

import itertools
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct

from model_store.errors import OptionError, ParabelError
from model_store.options import parse_options
from service.engine.routing import Key, Timeout
from service.http.encodings import Body, decode_object
from service.http.errors import Error, RefusalError, batch_too_large, invalid
from service.http.messages import (
    CatalogueId,
    DidYouMean,
    FilteredBy,
    ModelName,
    Outcome,
    Predictions,
    PredictRequest,
    ReadAs,
    RequestId,
    UnknownCandidates,
    UnknownWords,
    WhyEmpty,
    check_unicode,
    parse_request,
    predictions_of,
)
from service.http.metrics.families import BATCH
from service.http.routes.route import Call, Exchange, Route

_EXAMPLE = '{"requests": [{"text": "cordless drill"}]}'


class BatchRequest(Struct, forbid_unknown_fields=True):
    requests: Annotated[list[Any], Meta(description="Each as for `/predict`.")]
    model: ModelName = None
    key: Key = None
    timeout_ms: Timeout = None


class BatchResult(Struct, omit_defaults=True):
    predictions: Predictions
    reason: WhyEmpty = None
    id: RequestId = None
    unknown_words: UnknownWords = None
    read_as: ReadAs = None
    unknown_candidates: UnknownCandidates = None
    did_you_mean: DidYouMean = None
    filtered_by: FilteredBy = None
    model_id: Annotated[
        str | None, Meta(description="Only if the rows' keys meet different models: this row's.")
    ] = None


class BatchError(Error, omit_defaults=True):
    id: RequestId = None


class BatchReply(Struct, omit_defaults=True):
    model: str
    model_id: str
    results: Annotated[list[Any], Meta(description="One for each request, in order.")]
    catalogue_id: CatalogueId = None


class _BatchCall(Call):
    ids: list[str | None]


class BatchRoute(Route[_BatchCall]):
    name, takes_msgpack = BATCH, True

    def __init__(self, max_batch: int, max_filter: int, first_model: str) -> None:
        self._max_batch, self._max_filter, self._first_model = max_batch, max_filter, first_model

    def read(self, body: Body, exchange: Exchange) -> _BatchCall:
        fields = decode_object(body, exchange.encoding, _EXAMPLE, self._max_batch)
        batch = parse_options(fields, BatchRequest)
        if len(batch.requests) > self._max_batch:
            raise batch_too_large(self._max_batch)
        check_unicode(key=batch.key)
        model = self._first_model if batch.model is None else batch.model
        requests = [_read_item(item, model, self._max_filter) for item in batch.requests]
        ids = list(map(_id_of, batch.requests))
        return _BatchCall(model, None, requests, batch.key, _timeout_of(batch, requests), ids)

    def write(self, call: _BatchCall, outcomes: list[Outcome], exchange: Exchange) -> bytes:
        encode = exchange.reply_encoding.encode
        items = map(_result, outcomes, call.ids, exchange.model_ids or itertools.repeat(None))
        results = [Raw(encode(item)) for item in items]  # one at a time: encoding holds the GIL
        name, model_id, catalogue_id = exchange.answered_by
        return encode(BatchReply(name, model_id, results, catalogue_id))


def _read_item(item: object, model: str, max_filter: int) -> PredictRequest | Error:
    if not isinstance(item, dict):
        return invalid('a request must be an object, such as {"text": "cordless drill"}')
    try:
        request = parse_request(item, max_filter)
    except RefusalError as refusal:
        return refusal.body
    except ParabelError as error:
        return invalid(error)
    if request.model not in (None, model):
        return invalid("`model` differs from the batch's; a whole batch is for one model")
    return request


def _timeout_of(batch: BatchRequest, requests: list[PredictRequest | Error]) -> float | None:
    """The batch's own timeout or, if every row has one and that is sooner, the rows' longest."""
    own = [request.timeout_ms for request in requests if isinstance(request, PredictRequest)]
    given = [timeout for timeout in own if timeout is not None]
    longest = max(given, default=None) if len(given) == len(own) else None
    return min((one for one in (batch.timeout_ms, longest) if one is not None), default=None)


def _id_of(item: object) -> str | None:
    """Even of a request that is wrong in some other way."""
    id = item.get("id") if isinstance(item, dict) else None
    if not isinstance(id, str):
        return None
    try:
        check_unicode(id=id)
    except OptionError:
        return None
    return id


def _result(outcome: Outcome, id: str | None, model_id: str | None) -> BatchResult | BatchError:
    if isinstance(outcome, Error):
        return BatchError(outcome.error, outcome.code, id)
    return BatchResult(
        predictions_of(outcome), outcome.reason, id, outcome.unknown_words, outcome.read_as,
        outcome.unknown_candidates, outcome.did_you_mean, outcome.filtered_by, model_id,
    )  # fmt: skip
