"""An HTTP client that is light enough to overload a server from the same machine."""

import asyncio
import re
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

_LENGTH = re.compile(rb"content-length: (\d+)")
_MOST_OPEN = 2000  # requests of an open loop that are waiting; past it the run is given up


class OverrunError(Exception):
    """An open loop's replies fell too far behind its requests."""


class Outcome(NamedTuple):
    request: bytes
    status: int  # 0 if the connection failed
    body: bytes
    sent_at: float  # as time.time() gives it
    seconds: float


def post(body: bytes, path: str = "/predict") -> bytes:
    head = f"POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(body)}\r\n\r\n"
    return head.encode() + body


def get(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n".encode()


class Client:
    """It opens a connection to its loopback port whenever none of its own is idle."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def send(self, request: bytes) -> Outcome:
        sent_at = time.time()
        reader, writer = (
            self._idle.pop()
            if self._idle
            else await asyncio.open_connection("127.0.0.1", self._port)
        )
        try:
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(_LENGTH.findall(head)[0]))
        except (ConnectionError, asyncio.IncompleteReadError):
            writer.close()
            return Outcome(request, 0, b"", sent_at, time.time() - sent_at)
        if b"connection: close" in head:
            writer.close()
        else:
            self._idle.append((reader, writer))
        return Outcome(request, int(head[9:12]), body, sent_at, time.time() - sent_at)

    def close(self) -> None:
        for _, writer in self._idle:
            writer.close()


async def closed_loop(
    port: int,
    requests: Iterator[bytes],
    goes_on: Callable[[], bool],
    n_connections: int = 1,
    pause: float = 0.0,
) -> list[Outcome]:
    """Each connection sends its next request when it has the last reply."""
    outcomes = []

    async def one() -> None:
        client = Client(port)
        while goes_on():
            outcomes.append(await client.send(next(requests)))
            if pause:
                await asyncio.sleep(pause)
        client.close()

    await asyncio.gather(*(one() for _ in range(n_connections)))
    return outcomes


async def open_loop(
    port: int, requests: Iterator[bytes], rate: float, seconds: float
) -> list[Outcome]:
    """Requests go out on the clock, whether or not replies come."""
    client, started, tasks, waiting = Client(port), time.monotonic(), [], set()
    while (elapsed := time.monotonic() - started) < seconds:
        while len(tasks) < rate * elapsed:
            tasks.append(asyncio.create_task(client.send(next(requests))))
            waiting.add(tasks[-1])
            tasks[-1].add_done_callback(waiting.discard)
        if len(waiting) > _MOST_OPEN:
            break
        await asyncio.sleep(0.001)
    outcomes = await asyncio.gather(*tasks)
    client.close()
    if elapsed < seconds:
        raise OverrunError(f"over {_MOST_OPEN:,} requests were waiting after {elapsed:.1f} s")
    return outcomes


def until(seconds: float) -> Callable[[], bool]:
    end = time.monotonic() + seconds
    return lambda: time.monotonic() < end
