"""uvicorn's httptools protocol, with two changes.

It sends a reply's head and body in one write, which saves a system call and a packet.

It declines an `Upgrade` without losing the request's body. Java's HttpClient and `curl --http2`
offer `Upgrade: h2c` on plain HTTP. The parser then takes the body for another protocol, and uvicorn
passes the request on without it. So such a request is parsed again, less that header.
"""

import asyncio
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class Protocol(HttpToolsProtocol):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.parser = _Parser(self)

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._writer = _JoiningTransport(transport)
        self.transport = cast(asyncio.Transport, self._writer)

    def on_response_complete(self) -> None:
        self._writer.flush()  # a reply to HEAD has no body
        super().on_response_complete()

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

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
