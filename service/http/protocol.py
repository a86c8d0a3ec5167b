"""uvicorn's httptools protocol, with what a service that faces a network needs of it.

- It closes a connection that idles or trickles, and refuses an endless head. uvicorn's one timer
  stops at a request's first byte, and setting it for each request costs more than a sweep does.
- It holds a small request until all of it has come, and offers it to a shortcut, which needs no
  task and sends the reply in one write. ASGI's tasks and messages cost half as much as a search.
- It reads no more from a client that pipelines until those requests have been answered.
- It declines an `Upgrade` without losing the request's body. Java's HttpClient and `curl --http2`
  offer `Upgrade: h2c` on plain HTTP. The parser then takes the body for another protocol, and
  uvicorn passes the request on without it. So such a request is parsed again, less that header.
- It gives a request's `X-Request-Id` back in the reply, whatever that is.
- It answers a client that has shut its sending side, where uvicorn closes at once.
- It closes in stages while a client is still sending (RFC 9112, section 9.6). Closing at once would
  reset the connection, and the client would not see why it was refused.
"""

import asyncio
import socket
import time
from collections.abc import Callable
from typing import Any

import httptools
from uvicorn.config import Config
from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
    RequestResponseCycle,
)
from uvicorn.server import ServerState

from service.http.errors import RefusalError
from service.http.flow import Discarding, PipelineFlow
from service.http.heads import echoed_request_id, head_without_upgrade, last_reply
from service.http.options import ServerOptions
from service.http.outlet import OUTLET, Outlet

SMALL_BYTES = 8192  # of a body that the event loop has time to decode

Cycle = RequestResponseCycle  # a request, and the state of its reply
# Whether it takes the request. If so, it must later call `send_whole` or `run_app`.
Shortcut = Callable[["Protocol", Cycle], bool]

# The settings that matter for speed. "auto" would fall back to slower parts in silence.
UVICORN_SETTINGS: dict[str, Any] = {
    "loop": "uvloop",
    "http": "httptools",
    "ws": "none",
    "lifespan": "off",
    "access_log": False,
    "proxy_headers": False,
    "server_header": False,
    "log_config": None,
    "log_level": "warning",
    "workers": 1,  # or it reads WEB_CONCURRENCY, and fails on one that is not a number
}

_MOST_HEAD_BYTES = 2**16
_MOST_JOINED_BYTES = 2**16  # past this, copying the body costs more than a second write
_ANSWER_SECONDS = 600.0  # reached only by a client that sends requests and reads no replies
_GRACE_SECONDS = 1.0  # for the app's own time-out, which answers 408, to come first


class Protocol(HttpToolsProtocol):
    def __init__(
        self,
        config: Config,
        state: ServerState,
        options: ServerOptions,
        shortcut: Shortcut,
        on_closed: Callable[[], None],
        connection: socket.socket | None = None,
    ) -> None:
        super().__init__(config, state, {})
        self._shortcut, self._on_closed, self._socket = shortcut, on_closed, connection
        self._keep_alive = options.keep_alive
        self._read_timeout = options.read_timeout + _GRACE_SECONDS
        self._seconds_left, self._is_receiving = options.keep_alive, False
        self._unsent, self._is_lingering = 0, False
        self._head_bytes = 0  # of the head or trailer that is arriving, after its first piece
        self._current: Cycle | None = None  # whose reply is next; `cycle` is the last to have come
        self._held: Cycle | None = None  # the same, until it is passed on
        self._spare: Cycle | None = None  # that `send_whole` has finished, so no task has it

    def let_time_pass(self, seconds: float) -> None:
        """The server's sweep calls this for each connection, in place of timers."""
        self._release()  # the app refuses a slow request, or times it out
        unsent = self.transport.get_write_buffer_size()
        is_reading = unsent != self._unsent and (self._is_lingering or not self._is_receiving)
        if is_reading:  # a long reply
            self._seconds_left = max(self._seconds_left, self._read_timeout, self._keep_alive)
        self._unsent = unsent
        if self._seconds_left <= 0:
            self._drop()
        self._seconds_left -= seconds

    def send_whole(self, cycle: Cycle, headers: bytes, body: bytes, status: int = 200) -> bool:
        """Send a reply to a POST, if it needs none of the care that ASGI's `send` takes.

        `headers` are lines as they are sent, any request id among them.
        """
        is_plain = cycle.keep_alive and len(body) <= _MOST_JOINED_BYTES
        if not is_plain or self.flow.write_paused or self.transport.is_closing():
            return False
        for header in cycle.default_headers:
            headers += b"%s: %s\r\n" % header
        self.transport.write(b"%s%s\r\n%s" % (STATUS_LINE[status], headers, body))
        cycle.response_started = cycle.response_complete = True
        self._spare = cycle
        self.on_response_complete()
        return True

    def run_app(self, cycle: Cycle, app: Any) -> None:
        """Have an ASGI callable answer."""
        cycle.transport = cycle.scope[OUTLET] = self.outlet  # type: ignore[assignment, literal-required]
        cycle.default_headers = cycle.default_headers + echoed_request_id(cycle.scope["headers"])
        super()._start_asgi_task(cycle, app)

    def turn_away(self, refusal: RefusalError) -> None:
        """Refuse a client that has not sent the whole head of a request."""
        if self.cycle is None and not self.outlet.is_closing():
            self.transport.write(last_reply(refusal))
            self.transport.close()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = PipelineFlow(transport, self.pipeline)
        self.outlet = Outlet(transport, self._close, self._drop)
        self.outlet.socket = self._socket

    def eof_received(self) -> bool:  # type: ignore[override]
        """Whether to stay open. Nothing is read during a pipeline, so one request at most waits."""
        cycle = self._current
        if cycle is None or cycle.response_complete or cycle.more_body:
            return False
        cycle.keep_alive = False
        self.outlet.note_half_closed()
        return True

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._end_replies()
        self.outlet.detach()
        self._on_closed()

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        try:
            self._parse(data)
        except httptools.HttpParserError:
            self._refuse("the request is not valid HTTP/1.1")
            return
        if self._is_receiving and self._head_bytes > _MOST_HEAD_BYTES:
            self._refuse(f"the request's head is over {_MOST_HEAD_BYTES:,} bytes")
        else:
            self._offer()

    def on_message_begin(self) -> None:
        HttpToolsProtocol.on_message_begin(self)
        self._seconds_left, self._is_receiving, self._head_bytes = self._read_timeout, True, 0

    def on_headers_complete(self) -> None:
        self._seconds_left, self._head_bytes = self._read_timeout, 0
        if not self.parser.should_upgrade():
            if not self._reuse_cycle():
                HttpToolsProtocol.on_headers_complete(self)
            self.headers = []  # or a trailer's fields would join the request's headers

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        HttpToolsProtocol.on_body(self, body)

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        HttpToolsProtocol.on_message_complete(self)
        self._is_receiving = False
        self._seconds_left = self._keep_alive if self.cycle.response_complete else _ANSWER_SECONDS

    def on_response_complete(self) -> None:
        if self.transport.is_closing():
            return
        if self.pipeline:
            self._start_asgi_task(*self.pipeline.pop())
            self._offer()
        elif not self._is_receiving:
            self._seconds_left = self._keep_alive
        if self.flow.read_paused:
            self.flow.resume_reading()

    def _start_asgi_task(self, cycle: Cycle, app: Any) -> None:
        """uvicorn calls this when a request's turn has come, though its body may not have."""
        self._current = self._held = cycle

    def _reuse_cycle(self) -> bool:
        """Most requests start as the last one did, so this one takes over its cycle.

        It sets uvicorn's private state, for 8% more requests a second on `products`. It is not
        worth that under 5%, so measure it again with a new uvicorn.
        """
        cycle, self._spare, parser = self._spare, None, self.parser
        if cycle is None or cycle is not self.cycle or self.url != cycle.scope["raw_path"]:
            return False
        if parser.get_method() != b"POST" or parser.get_http_version() != "1.1":
            return False
        cycle.scope["headers"], cycle.body, cycle.more_body = self.headers, bytearray(), True
        cycle.response_started = cycle.response_complete = False
        cycle.keep_alive = parser.should_keep_alive() and time.monotonic() < self.deadline
        cycle.waiting_for_100_continue = self.expect_100_continue
        cycle.default_headers = self.server_state.default_headers
        self._current = self._held = cycle
        return True

    def _offer(self) -> None:
        """Give the held request to the shortcut once it is whole, or to the app if it is large."""
        if (cycle := self._held) is None:
            return
        if len(cycle.body) > SMALL_BYTES or cycle.waiting_for_100_continue:
            self._release()
        elif not cycle.more_body:
            self._held = None
            if not self._shortcut(self, cycle):
                self.run_app(cycle, self.app)

    def _release(self) -> None:
        """Give the held request to the app, without waiting for the rest of its body."""
        if (cycle := self._held) is not None:
            self._held = None
            self.run_app(cycle, self.app)

    def _parse(self, data: bytes) -> None:
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                data = (
                    head_without_upgrade(self.parser, self.url, self.headers)
                    + data[upgrade.args[0] :]
                )
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn's

    def _refuse(self, problem: str) -> None:
        is_in_body = self.cycle is not None and self.cycle.more_body
        headers = self.cycle.scope["headers"] if is_in_body else self.headers
        self.transport.write(last_reply(RefusalError("malformed_request", problem), headers or ()))
        self._linger()

    def _close(self) -> None:
        if (self._is_receiving or self.pipeline) and not self.outlet.is_half_closed:
            self._linger()
        else:
            self.transport.close()

    def _linger(self) -> None:
        """Shut our side, and discard what comes until the client closes or its time is up."""
        if self.outlet.is_closing():
            return
        self._end_replies()
        self._is_lingering = self._is_receiving = True
        self._seconds_left = self._read_timeout
        self.transport.set_protocol(Discarding(self))
        self.flow.resume_reading()
        self.transport.write_eof()

    def _drop(self) -> None:
        self._end_replies()
        self.transport.abort()

    def _end_replies(self) -> None:
        self.outlet.end()
        self.pipeline.clear()
        self._held = None
        if (cycle := self._current) is not None:  # uvicorn tells only a pipeline's last request
            cycle.disconnected, cycle.keep_alive = True, False
            cycle.message_event.set()
