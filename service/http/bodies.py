"""Reading a request's body, within the limits on its size and its time."""

import asyncio

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from service.http.errors import RefusalError, overloaded
from service.http.options import ServerOptions
from service.http.pool import N_THREADS


class BodyReader:
    def __init__(self, options: ServerOptions) -> None:
        self._max_body, self._timeout = options.max_body, options.read_timeout
        # Bodies that are still arriving may together take as much memory as a full queue.
        self._room = (options.max_queue + N_THREADS) * options.max_body

    async def read(self, receive: Receive, content_length: bytes) -> bytearray:
        """Bytes are counted as they arrive, since a chunked body declares no length."""
        declared = int(content_length.strip().lstrip(b"0") or 0)  # `int` refuses thousands of zeros
        body, has_more = bytearray(), True
        try:
            async with asyncio.timeout(self._timeout):
                while has_more and max(declared, len(body)) <= self._max_body:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise ClientDisconnect
                    body += message["body"]
                    self._room -= len(message["body"])
                    has_more = message["more_body"]
                    if self._room < 0 and has_more:
                        raise overloaded()
        except TimeoutError:
            problem = f"the body took over {self._timeout:g} s to arrive"
            raise RefusalError("body_timeout", problem) from None
        finally:
            self._room += len(body)
        if max(declared, len(body)) > self._max_body:
            raise RefusalError("body_too_large", f"the body is over {self._max_body:,} bytes")
        return body
