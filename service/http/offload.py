"""Decoding large bodies in another process.

A decoder holds the GIL from start to end: a third of a second for 4 MB of numbers, during which no
other request would be answered. What comes back is a few arrays, which are quick to take in.
"""

import contextlib
import pickle
import signal
import subprocess
import sys
import threading
from typing import Any, cast

import msgspec
import numpy as np

from service.http.encodings import Body
from service.http.errors import Error, overloaded
from service.http.messages import PredictRequest
from service.http.routes.route import Call, Exchange, Route

_MOST_BYTES_HERE = 2**16  # which hold the GIL for 5 ms at worst
_ENDED = (EOFError, pickle.UnpicklingError, BrokenPipeError)  # the other process


class Offloader(threading.local):
    """Each thread starts a process when it first needs one. That ends when its input does."""

    _process: subprocess.Popen[bytes] | None = None

    def read(self, route: Route[Any], body: Body, exchange: Exchange) -> Call:
        """As `route.read`, but in this thread's process if the body is large."""
        if len(body) <= _MOST_BYTES_HERE:
            return cast(Call, route.read(body, exchange))
        for _ in range(2):  # the process may be killed, as for memory
            with contextlib.suppress(*_ENDED):
                call, errors = self._ask((route, body, exchange))
                break
        else:
            raise overloaded()
        if errors:
            raise errors.pop()  # a name for it would make a cycle that holds the body
        return cast(Call, call)

    def _ask(self, job: object) -> Any:
        if self._process is None or self._process.poll() is not None:
            command = [sys.executable, "-P", "-m", __name__]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        try:
            pickle.dump(job, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except BaseException:  # or the next request might be given this one's rows
            self._process.kill()
            self._process.wait()
            raise


def _read(route: Route[Any], body: Body, exchange: Exchange) -> tuple[Call | None, list[Exception]]:
    try:
        call: Call = route.read(body, exchange)
    except Exception as error:
        return None, [error]
    call.requests = [item if isinstance(item, Error) else _packed(item) for item in call.requests]
    return call, []


def _packed(request: PredictRequest) -> PredictRequest:
    lists = {name: getattr(request, name) for name in ("indices", "values", "vector")}
    arrays = {name: np.asarray(numbers) for name, numbers in lists.items() if numbers is not None}
    return msgspec.structs.replace(request, **arrays)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd signals every process, as it drains
    with contextlib.suppress(*_ENDED):
        while True:
            pickle.dump(_read(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
