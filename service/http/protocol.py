"""uvicorn's httptools protocol, with what a service that faces a network needs of it.

- It closes a connection that idles or trickles, and refuses an endless head. uvicorn's one timer
  stops at a request's first byte, and setting it for each request costs more than a sweep does.
- It sends a reply's head and body in one write, which saves a system call and a packet.
- It declines an `Upgrade` without losing the request's body. Java's HttpClient and `curl --http2`
  offer `Upgrade: h2c` on plain HTTP. The parser then takes the body for another protocol, and
  uvicorn passes the request on without it. So such a request is parsed again, less that header.
"""

import asyncio
from collections.abc import Callable
from typing import Any, cast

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

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._writer = _JoiningTransport(transport)
        self.transport = cast(asyncio.Transport, self._writer)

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
        self.scope[WHOLE_BODY] = self.cycle.body  # type: ignore[literal-required]

    def on_response_complete(self) -> None:
        self._writer.flush()  # a reply to HEAD has no body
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


class _JoiningTransport:
    """Holds the head of a 200 reply until its body comes. No route here streams its body."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head = transport, b""
        self.is_closing = transport.is_closing  # asked on every request

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._head and data.startswith(b"HTTP/1.1 200 "):
            self._head = data
        elif len(data) > _MOST_JOINED_BYTES:
            self.flush()
            self._transport.write(data)
        else:
            self._transport.write(self._head + data)
            self._head = b""

    def flush(self) -> None:
        if self._head:
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()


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
