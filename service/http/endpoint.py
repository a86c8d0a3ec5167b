"""`POST /predict`, as a plain ASGI callable: a framework's route costs more than the search."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from model_store.errors import ParabelError
from service.http.batcher import Batcher
from service.http.encodings import Encoding, decode_request, negotiate
from service.http.errors import RefusalError, not_ready
from service.http.messages import PredictRequest, make_reply, request_row
from service.http.metrics import Metrics
from service.predictor import Answer, Predictor

# A small request runs on the event loop, since a hop to a thread costs as much as its search.
# Past either size it could hold the loop for a millisecond, and goes to the pool.
_INLINE_BYTES = 8192
_INLINE_COLUMNS = 12_000
_POOL_THREADS = 2

Result = TypeVar("Result")


class PredictEndpoint:
    def __init__(self, name: str, predictor: Predictor, metrics: Metrics, max_body: int) -> None:
        self.ready = False
        self._name, self._predictor, self._metrics = name, predictor, metrics
        self._max_body, self._batcher = max_body, Batcher(predictor)
        self._pool = ThreadPoolExecutor(_POOL_THREADS, "predict")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        given = dict(scope["headers"])
        encoding, reply_encoding = negotiate(
            given.get(b"content-type", b""), given.get(b"accept", b"")
        )
        headers = [(b"content-type", reply_encoding.media_type)]
        try:
            if scope["method"] != "POST":
                raise RefusalError("method_not_allowed", "/predict takes POST", {"allow": "POST"})
            body = await self._read(receive, int(given.get(b"content-length", 0)))
            status, reply = 200, await self._respond(body, encoding, reply_encoding)
        except RefusalError as refusal:
            status, reply = refusal.status, reply_encoding.encode(refusal.body)
            headers += [(name.encode(), value.encode()) for name, value in refusal.headers.items()]
        except ClientDisconnect:
            return
        seconds = time.perf_counter() - started
        headers.append((b"content-length", b"%d" % len(reply)))
        headers.append((b"server-timing", b"total;dur=%.3f" % (1000 * seconds)))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": reply})
        self._metrics.requests(status).inc()
        self._metrics.request_seconds.observe(seconds)

    async def _read(self, receive: Receive, declared: int) -> bytes:
        """Bytes are counted as they arrive, since a chunked body declares no length."""
        body = bytearray()
        while max(declared, len(body)) <= self._max_body:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            body += message["body"]
            if not message["more_body"] and len(body) <= self._max_body:
                return bytes(body)
        raise RefusalError("body_too_large", f"the body is over {self._max_body:,} bytes")

    async def _respond(self, body: bytes, encoding: Encoding, reply_encoding: Encoding) -> bytes:
        if not self.ready:
            raise not_ready()
        try:
            is_small = len(body) <= _INLINE_BYTES
            if is_small:
                request = decode_request(body, encoding)
            else:
                request = await self._in_pool(decode_request, body, encoding)
            if not is_small or self._predictor.count_columns(request) > _INLINE_COLUMNS:
                answer = await self._in_pool(self._search, request)
            elif request.text is None:
                answer = self._search(request)
            else:
                answer = await self._batcher.search(request.text, request)
            return self._reply(request, answer, reply_encoding)
        except ParabelError as error:
            raise RefusalError("invalid_request", str(error)) from None

    def _in_pool(self, work: Callable[..., Result], *arguments: object) -> Awaitable[Result]:
        return asyncio.get_running_loop().run_in_executor(self._pool, work, *arguments)

    def _search(self, request: PredictRequest) -> Answer:
        return self._predictor.predict(request_row(request, self._predictor), request)

    def _reply(self, request: PredictRequest, answer: Answer, encoding: Encoding) -> bytes:
        if answer.reason:
            self._metrics.empty_answers[answer.reason].inc()
        model_id = self._predictor.model.info.model_id
        return encoding.encode(make_reply(self._name, model_id, answer, request.id))
