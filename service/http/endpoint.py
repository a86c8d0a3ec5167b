"""The routes that search, as plain ASGI callables: a framework's route costs more than a search.

Most requests take the protocol's shortcut, which goes through the same steps without a task.
"""

import functools
import time
from collections.abc import Awaitable, Mapping
from typing import Any, NamedTuple

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from model_store.errors import ParabelError
from service.engine.answers import Answer
from service.http.arrival import received_by
from service.http.auth import Key
from service.http.backlog import Backlog
from service.http.batcher import Batcher, Result
from service.http.bodies import BodyReader
from service.http.choosing import choose_model, choose_models
from service.http.compression import blame_encoding
from service.http.descriptors import is_lack, log_lack
from service.http.encodings import JSON, Body, negotiate
from service.http.errors import RefusalError, overloaded, too_late
from service.http.messages import Outcome, PredictRequest
from service.http.metrics.meters import Effort, Meters
from service.http.models import Models, Served
from service.http.offload import Offloader
from service.http.outlet import OUTLET, Outlet
from service.http.pool import Pool
from service.http.prediction_log.writer import PredictionLog
from service.http.protocol import SMALL_BYTES, Cycle, Protocol
from service.http.routes.route import REQUEST_ID, Call, Exchange, Route
from service.http.searching import NOT_QUICK, search_split, without_expired
from service.logs import log_exception

# A small request runs on the event loop, since a hop to a thread costs as much as its search.
# Past this, or with `explain`, it could hold the loop for a millisecond, and goes to the pool.
_MOST_INLINE_COST = 12_000

_TOO_LATE = too_late().status  # under overload most replies are these, so they must be cheap
_UNREAD = Call(None, None, [], None, None)  # stands for a request that was refused
_USUAL_HEADERS = b"content-type: %s\r\ncontent-length: %d\r\nserver-timing: total;dur=%.3f\r\n"


class Shared(NamedTuple):
    """What all the endpoints of a worker use."""

    models: Models
    meters: Meters
    api_key: Key | None
    bodies: BodyReader
    batcher: Batcher
    pool: Pool
    offloader: Offloader
    backlog: Backlog
    log: PredictionLog | None


class Endpoint:
    def __init__(self, route: Route[Any], shared: Shared, max_body: int) -> None:
        self._route, self._max_body = route, max_body
        self._models, self._api_key, self._bodies = shared.models, shared.api_key, shared.bodies
        self._batcher, self._pool, self._offloader = shared.batcher, shared.pool, shared.offloader
        self._meters, self._backlog = shared.meters.of_route(route.name), shared.backlog
        self._log = shared.log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = self._open(scope)
        await self._send(self._respond(scope, receive, exchange), exchange, scope, send)

    def shortcut(self, connection: Protocol, cycle: Cycle) -> bool:
        """Take a small request that has all come. Whatever it turns out to be, it is read once."""
        if len(cycle.body) > self._max_body:
            return False
        exchange = self._open(cycle.scope)
        try:
            self._admit(cycle.scope, exchange)
            call = self._route.read(cycle.body, exchange)
            served = choose_model(self._models, call, exchange)
            if call.timeout_ms is not None:
                _set_deadline(exchange, call.timeout_ms, connection.outlet)
        except Exception as error:
            self._end_shortcut(connection, cycle, _UNREAD, exchange, error)
            return True
        done = functools.partial(self._end_shortcut, connection, cycle, call, exchange)
        if request := _quick_request(call, served):
            self._batcher.add(served, request, exchange.deadline, done)
        else:
            done(NOT_QUICK)
        return True

    def _end_shortcut(
        self, connection: Protocol, cycle: Cycle, call: Call, exchange: Exchange, result: Result
    ) -> None:
        """Anything but a plain reply or a missed deadline goes on through ASGI."""
        try:
            if isinstance(result, Answer):
                reply = self._route.write(call, [result], exchange)
                if self._send_whole(connection, cycle, exchange, 200, reply):
                    if self._log is not None:
                        self._log.add(call, [result], exchange, is_sent=True)
                    return
            elif isinstance(result, RefusalError) and result.status == _TOO_LATE:
                reply = exchange.reply_encoding.encode(result.body)
                if self._send_whole(connection, cycle, exchange, _TOO_LATE, reply):
                    return
        except Exception as error:
            result = error

        async def go_on(scope: Scope, _: Receive, send: Send) -> None:
            await self._send(self._conclude(scope, call, result, exchange), exchange, scope, send)

        connection.run_app(cycle, go_on)

    def _send_whole(
        self, connection: Protocol, cycle: Cycle, exchange: Exchange, status: int, reply: bytes
    ) -> bool:
        seconds = time.perf_counter() - exchange.started
        lines = _USUAL_HEADERS % (exchange.reply_encoding.media_type, len(reply), 1000 * seconds)
        if REQUEST_ID in exchange.headers:
            lines += b"%s: %s\r\n" % (REQUEST_ID, exchange.headers[REQUEST_ID].strip())
        if exchange.reply_headers or not connection.send_whole(cycle, lines, reply, status):
            return False
        self._meters[exchange.model].answered(status, seconds)
        return True

    def _open(self, scope: Mapping[str, Any]) -> Exchange:
        started, given, encodings = time.perf_counter(), dict(scope["headers"]), (JSON, JSON)
        if self._route.takes_msgpack:
            encodings = negotiate(given.get(b"content-type", b""), given.get(b"accept", b""))
        return Exchange(scope["path"], given, *encodings, started)

    def _admit(self, scope: Mapping[str, Any], exchange: Exchange) -> None:
        if self._api_key is not None:
            self._api_key.check(exchange.headers)
        if scope["method"] != "POST":
            raise RefusalError("method_not_allowed", "this route takes POST", {"allow": "POST"})

    async def _respond(self, scope: Scope, receive: Receive, exchange: Exchange) -> bytes:
        self._admit(scope, exchange)
        body = await self._bodies.read(receive, exchange.headers.get(b"content-length", b""))
        if len(body) > SMALL_BYTES:
            _set_deadline(exchange, self._route.peek_timeout(body, exchange), scope[OUTLET])
            return await self._respond_in_pool(scope, body, exchange)
        call = self._route.read(body, exchange)
        served = choose_model(self._models, call, exchange)
        _set_deadline(exchange, call.timeout_ms, scope[OUTLET])
        result: Result = NOT_QUICK
        if request := _quick_request(call, served):
            result = await self._batcher.search(served, request, exchange.deadline)
        return await self._conclude(scope, call, result, exchange)

    async def _conclude(
        self, scope: Scope, call: Call, result: Result, exchange: Exchange
    ) -> bytes:
        if isinstance(result, Exception):
            raise result
        if result is NOT_QUICK:
            return await self._respond_in_pool(scope, call, exchange)
        reply = self._route.write(call, [result], exchange)
        if self._log is not None:
            self._log.add(call, [result], exchange, is_sent=False)
        return reply

    async def _respond_in_pool(self, scope: Scope, given: Body | Call, exchange: Exchange) -> bytes:
        outlet: Outlet = scope[OUTLET]
        arrived = _arrival(exchange, outlet)
        if self._pool.is_busy:
            outlet.note_queued()
        async with self._pool.turn(exchange.deadline):
            has_room = self._backlog.make_room()
            if outlet.has_left():  # under overload, most of a queue has given up
                raise ClientDisconnect
            if not has_room:
                raise overloaded()
            if not isinstance(given, Call):
                _check_deadline(exchange)
                given = await self._pool.run(self._read_large, given, exchange)
                _set_deadline(exchange, given.timeout_ms, outlet)
            by_row = choose_models(self._models, given, exchange)
            reply, outcomes, efforts = await self._pool.run(
                self._search, given, by_row, exchange, arrived
            )
        for served, effort in efforts.items():
            served.meter.searched(effort)
        if self._log is not None:
            self._log.add(given, outcomes, exchange, is_sent=False)
        return reply

    async def _send(
        self, response: Awaitable[bytes], exchange: Exchange, scope: Scope, send: Send
    ) -> None:
        """Send the response, or the error that it ends in."""
        try:
            status, reply = 200, await response
        except ClientDisconnect:
            return
        except Exception as error:
            refusal = _as_refusal(error)
            if exchange.model is None:
                refusal = blame_encoding(refusal, exchange.headers)
            status, reply = refusal.status, exchange.refuse(refusal)
            if refusal.body.code == "overloaded":
                self._meters[exchange.model].shed()
            del refusal  # its traceback holds this frame, and so the body and the model
        seconds = time.perf_counter() - exchange.started
        self._meters[exchange.model].answered(status, seconds)
        headers = [
            *(exchange.reply_headers or [(b"content-type", exchange.reply_encoding.media_type)]),
            (b"content-length", b"%d" % len(reply)),
            (b"server-timing", b"total;dur=%.3f" % (1000 * seconds)),
        ]
        if len(reply) > SMALL_BYTES:  # the server's sweep finds smaller ones soon enough
            self._backlog.add(scope[OUTLET], len(reply))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": reply})

    def _read_large(self, body: Body, exchange: Exchange) -> Call:
        """On a thread of the pool, whose own process it uses."""
        return self._offloader.read(self._route, body, exchange)

    def _search(
        self, call: Call, by_row: list[Served], exchange: Exchange, arrived: float
    ) -> tuple[bytes, list[Outcome], dict[Served, Effort]]:
        _check_deadline(exchange)
        requests = without_expired(call.requests, 1000 * (time.perf_counter() - arrived))
        outcomes, efforts = search_split(by_row, requests, self._models.blocklist)
        return self._route.write(call, outcomes, exchange), outcomes, efforts


def _set_deadline(exchange: Exchange, timeout_ms: float | None, outlet: Outlet) -> None:
    if timeout_ms is not None:
        exchange.deadline = _arrival(exchange, outlet) + timeout_ms / 1000


def _arrival(exchange: Exchange, outlet: Outlet) -> float:
    if exchange.arrived is None:
        exchange.arrived = min(exchange.started, received_by(outlet.socket))
    return exchange.arrived


def _check_deadline(exchange: Exchange) -> None:
    if time.perf_counter() >= exchange.deadline:
        raise too_late()


def _quick_request(call: Call, served: Served) -> PredictRequest | None:
    """The call's one request, if the event loop has time to search it."""
    request = call.requests[0] if len(call.requests) == 1 else None
    if not isinstance(request, PredictRequest) or request.explain:
        return None
    return request if served.predictor.estimate_cost(request) <= _MOST_INLINE_COST else None


def _as_refusal(error: Exception) -> RefusalError:
    if isinstance(error, RefusalError):
        return error
    if isinstance(error, ParabelError):
        return RefusalError("invalid_request", str(error))
    if is_lack(error):
        log_lack()
        return overloaded()
    log_exception("request_failed", "A request failed")
    return RefusalError("internal_error", "the server failed; its log says where")
