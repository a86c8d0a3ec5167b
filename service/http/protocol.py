"""uvicorn's httptools protocol, with what a service that faces a network needs of it.

- It closes a connection that idles or trickles, and refuses an endless head. uvicorn's one timer
  stops at a request's first byte, and setting it for each request costs more than a sweep does.
- It can send a reply's head and body in one write, which saves a system call, a packet, and
  uvicorn's check of each header.
- It declines an `Upgrade` without losing the request's body. Java's HttpClient and `curl --http2`
  offer `Upgrade: h2c` on plain HTTP. The parser then takes the body for another protocol, and
  uvicorn passes the request on without it. So such a request is parsed again, less that header.
"""

from collections.abc import Callable
from typing import Any

import httptools
from uvicorn.config import Config
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

from service.http.encodings import JSON
from service.http.errors import Error
from service.http.options import ServerOptions

# In the scope of a request whose body has all come. An app that has not yet called `receive` may
# take the body from there, and so needs no timer.
WHOLE_BODY = "parabel.body"
SEND_WHOLE = "parabel.send_whole"  # beside it: `Protocol.send_whole`
CLIENT_LEFT = "parabel.client_left"  # put in the scope of a request whose connection closes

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
        on_closed: Callable[[], None],
    ) -> None:
        super().__init__(config, state, {})
        self.parser = _Parser(self)
        self._on_closed, self._keep_alive = on_closed, options.keep_alive
        self._read_timeout = options.read_timeout + _GRACE_SECONDS
        self._seconds_left, self._is_receiving = options.keep_alive, False
        self._unsent = 0
        self._head_bytes: int | None = None  # after the head's first piece; None outside a head

    def let_time_pass(self, seconds: float) -> None:
        unsent = self.transport.get_write_buffer_size()
        if unsent != self._unsent and not self._is_receiving:  # it is reading a long reply
            self._seconds_left = max(self._seconds_left, self._read_timeout, self._keep_alive)
        self._unsent = unsent
        if self._seconds_left <= 0:
            self.transport.abort()
        self._seconds_left -= seconds

    def send_whole(self, scope: object, headers: bytes, body: bytes) -> bool:
        """Send a 200 reply to a POST, if it needs none of the care that ASGI's `send` takes.

        `headers` are lines as they are sent, and hold nothing that a client wrote.
        """
        cycle = self.cycle
        is_plain = cycle.scope is scope and cycle.keep_alive and len(body) <= _MOST_JOINED_BYTES
        if not is_plain or self.flow.write_paused or self.transport.is_closing():
            return False
        usual = b"".join([b"%s: %s\r\n" % header for header in cycle.default_headers])
        self.transport.write(b"HTTP/1.1 200 OK\r\n%s%s\r\n%s" % (usual, headers, body))
        cycle.response_started = cycle.response_complete = True
        self.on_response_complete()
        return True

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self.cycle is not None:
            self.cycle.scope[CLIENT_LEFT] = True  # type: ignore[literal-required]
        self._on_closed()

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserError:
            self._refuse("the request is not valid HTTP/1.1")
        else:
            if self._head_bytes and self._head_bytes > _MOST_HEAD_BYTES:
                self._refuse(f"the request's head is over {_MOST_HEAD_BYTES:,} bytes")

    def on_message_begin(self) -> None:
        HttpToolsProtocol.on_message_begin(self)
        self._seconds_left, self._is_receiving, self._head_bytes = self._read_timeout, True, 0

    def on_headers_complete(self) -> None:
        self._seconds_left, self._head_bytes = self._read_timeout, None
        if not self.parser.should_upgrade():
            HttpToolsProtocol.on_headers_complete(self)

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        HttpToolsProtocol.on_message_complete(self)
        self._is_receiving = False
        self._seconds_left = self._keep_alive if self.cycle.response_complete else _ANSWER_SECONDS
        scope: Any = self.scope
        scope[WHOLE_BODY], scope[SEND_WHOLE] = self.cycle.body, self.send_whole

    def on_response_complete(self) -> None:
        if self.pipeline:
            super().on_response_complete()
        elif not self.transport.is_closing():
            self.flow.resume_reading()
        if not self._is_receiving and self.cycle.response_complete:
            self._seconds_left = self._keep_alive

    def _refuse(self, problem: str) -> None:
        body = JSON.encode(Error(problem, "malformed_request"))
        self.transport.write(
            b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
            b"content-length: %d\r\n\r\n%s" % (len(body), body)
        )
        self.transport.close()

    def plain_head(self) -> bytes:
        """The last request's line and headers, as a request that stays with HTTP/1."""
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        if method == b"CONNECT":
            raise httptools.HttpParserError("CONNECT is not served")
        headers = (b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade")
        return b"%s %s HTTP/%s\r\n%s\r\n" % (method, self.url, version, b"".join(headers))


class _Parser(httptools.HttpRequestParser):
    def __init__(self, protocol: Protocol) -> None:
        super().__init__(protocol)
        self.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does
        self._owner = protocol

    def feed_data(self, data: Any) -> None:
        owner = self._owner
        while True:
            try:
                return httptools.HttpRequestParser.feed_data(owner.parser, data)
            except httptools.HttpParserUpgrade as upgrade:
                data = owner.plain_head() + data[upgrade.args[0] :]
                owner.parser = _Parser(owner)
