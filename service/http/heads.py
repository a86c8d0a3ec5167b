"""The heads of requests and replies that the protocol writes itself, without uvicorn."""

from collections.abc import Iterable

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE

from service.http.encodings import JSON
from service.http.errors import RefusalError
from service.http.routes.route import REQUEST_ID

Headers = Iterable[tuple[bytes, bytes]]


def echoed_request_id(headers: Headers) -> list[tuple[bytes, bytes]]:
    """The header that a reply gives back, if the request has one."""
    return [(name, value.strip()) for name, value in headers if name == REQUEST_ID][-1:]


def last_reply(refusal: RefusalError, request_headers: Headers = ()) -> bytes:
    """All the bytes of a refusal that no request's cycle carries."""
    body = JSON.encode(refusal.body)
    fields = {"content-type": "application/json", "connection": "close", **refusal.headers}
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items()).encode()
    head += b"".join(b"%s: %s\r\n" % header for header in echoed_request_id(request_headers))
    return STATUS_LINE[refusal.status] + head + b"content-length: %d\r\n\r\n%s" % (len(body), body)


def head_without_upgrade(
    parser: httptools.HttpRequestParser, url: bytes, headers: Headers
) -> bytes:
    """The line and headers of the request just parsed, as one that stays with HTTP/1."""
    method, version = parser.get_method(), parser.get_http_version().encode()
    if method == b"CONNECT":
        raise httptools.HttpParserError("CONNECT is not served")
    lines = (b"%s: %s\r\n" % header for header in headers if header[0] != b"upgrade")
    return b"%s %s HTTP/%s\r\n%s\r\n" % (method, url, version, b"".join(lines))
