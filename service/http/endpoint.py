"""The routes that search, as plain ASGI callables: a framework's route costs more than a search."""

import time
from typing import Any, NamedTuple

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from model_store.errors import ParabelError
from service.http.auth import Key
from service.http.batcher import Batcher
from service.http.bodies import BodyReader
from service.http.encodings import JSON, Body, negotiate
from service.http.errors import RefusalError
from service.http.messages import PredictRequest
from service.http.metrics.meters import Effort, Meters
from service.http.models import Models, Served
from service.http.offload import Offloader
from service.http.pool import Pool
from service.http.protocol import CLIENT_LEFT, SEND_WHOLE, WHOLE_BODY
from service.http.routes.route import Call, Exchange, Route
from service.http.searching import NOT_QUICK, search_all
from service.logs import log_exception

# A small request runs on the event loop, since a hop to a thread costs as much as its search.
# Past either size, or with `explain` or `candidates`, it could hold the loop for a
# millisecond, and goes to the pool.
_INLINE_BYTES = 8192
_INLINE_COLUMNS = 12_000

_USUAL_HEADERS = b"content-type: %s\r\ncontent-length: %d\r\nserver-timing: total;dur=%.3f\r\n"


class Shared(NamedTuple):
    """What all the endpoints of a worker use."""

    models: Models
    meters: Meters
    key: Key | None
    bodies: BodyReader
    batcher: Batcher
    pool: Pool
    offloader: Offloader


class Endpoint:
    def __init__(self, route: Route[Any], shared: Shared, max_body: int) -> None:
        self._route, self._max_body = route, max_body
        self._models, self._key, self._bodies = shared.models, shared.key, shared.bodies
        self._batcher, self._pool, self._offloader = shared.batcher, shared.pool, shared.offloader
        self._meters = shared.meters.of_route(route.name)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        given = dict(scope["headers"])
        encodings = JSON, JSON
        if self._route.takes_msgpack:
            encodings = negotiate(given.get(b"content-type", b""), given.get(b"accept", b""))
        exchange = Exchange(scope["path"], given, *encodings)
        try:
            if self._key is not None:
                self._key.check(given)
            if scope["method"] != "POST":
                raise RefusalError("method_not_allowed", "this route takes POST", {"allow": "POST"})
            body = scope.get(WHOLE_BODY)
            if body is None or len(body) > self._max_body:
                body = await self._bodies.read(receive, given.get(b"content-length", b""))
            status, reply = 200, await self._respond(scope, body, exchange)
        except ClientDisconnect:
            return
        except Exception as error:
            refusal = _as_refusal(error)
            status, reply = refusal.status, exchange.refuse(refusal)
            if refusal.body.code == "overloaded":
                self._meters[exchange.model].shed()
            del refusal  # its traceback holds this frame, and so the body and the model
        seconds = time.perf_counter() - started
        self._meters[exchange.model].answered(status, seconds)
        if status == 200 and not exchange.reply_headers and (send_whole := scope.get(SEND_WHOLE)):
            lines = _USUAL_HEADERS % (exchange.reply_encoding.media_type, len(reply), 1e3 * seconds)
            if send_whole(scope, lines, reply):
                return
        headers = [
            *(exchange.reply_headers or [(b"content-type", exchange.reply_encoding.media_type)]),
            (b"content-length", b"%d" % len(reply)),
            (b"server-timing", b"total;dur=%.3f" % (1000 * seconds)),
        ]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": reply})

    async def _respond(self, scope: Scope, body: Body, exchange: Exchange) -> bytes:
        call: Call | None = None
        if len(body) <= _INLINE_BYTES:
            call = self._route.read(body, exchange)
            served = self._find(call, exchange)
            if len(call.requests) == 1:
                request = call.requests[0]
                if (
                    isinstance(request, PredictRequest)
                    and served.predictor.count_columns(request) <= _INLINE_COLUMNS
                    and not (request.explain or request.candidates)
                ):
                    outcome = await self._batcher.search(served, request)
                    if outcome is not NOT_QUICK:
                        return self._route.write(call, [outcome], exchange)
        async with self._pool.turn():
            if CLIENT_LEFT in scope:  # under overload, most of a queue has given up
                raise ClientDisconnect
            if call is None:
                call = await self._pool.run(self._read_large, body, exchange)
            served = self._find(call, exchange)
            reply, effort = await self._pool.run(self._search_and_write, call, served, exchange)
        served.meter.searched(effort)
        return reply

    def _read_large(self, body: Body, exchange: Exchange) -> Call:
        """On a thread of the pool, whose own process it uses."""
        return self._offloader.read(self._route, body, exchange)

    def _find(self, call: Call, exchange: Exchange) -> Served:
        exchange.model = self._models.names[0] if call.model is None else call.model
        served = self._models.find(exchange.model, call.model_id)
        exchange.answered_by = served.name, served.model_id
        return served

    def _search_and_write(
        self, call: Call, served: Served, exchange: Exchange
    ) -> tuple[bytes, Effort]:
        outcomes, effort = search_all(served.predictor, call.requests, self._models.blocklist)
        return self._route.write(call, outcomes, exchange), effort


def _as_refusal(error: Exception) -> RefusalError:
    if isinstance(error, RefusalError):
        return error
    if isinstance(error, ParabelError):
        return RefusalError("invalid_request", str(error))
    log_exception("request_failed", "A request failed")
    return RefusalError("internal_error", "the server failed; its log says where")
