"""A worker, as the supervisor sees it."""

import asyncio
import contextlib
import json
import math
import os
import signal
import socket
import sys
import time
from collections import deque
from collections.abc import AsyncIterator
from typing import Self

import msgspec

from model_store.kernels.cache_folder import cache_root
from service.workers.launch import Launch, Report

_HUNG_SECONDS = 60.0  # of silence, after which it is killed. A compile can hold the GIL for some.
# Left alone, glibc raises these thresholds, and then keeps the memory used to check a catalogue.
_FREE_LARGE_ARRAYS = dict.fromkeys(["MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"], str(2**22))


class WorkerProcess:
    def __init__(
        self,
        process: asyncio.subprocess.Process,
        ours: socket.socket,
        theirs: socket.socket,
        has_receipts: bool,
    ) -> None:
        self._process, self._ours, self._theirs = process, ours, theirs
        self.pid, self.started_at = process.pid, time.monotonic()
        self.heard_at = self.given_at = -math.inf
        self.is_ready = self.is_finishing = False
        self.failure: str | None = None
        self._n_given = self._n_closed = 0
        self._has_receipts = has_receipts
        self._on_their_way: deque[socket.socket] = deque()  # kept open until their receipts come

    @classmethod
    async def start(cls, launch: Launch) -> Self:
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        environment = _FREE_LARGE_ARRAYS | os.environ
        environment |= {
            "PYTHONPATH": os.pathsep.join(sys.path),  # with -P: our modules, whatever is in `.`
            "NUMBA_CACHE_DIR": str(cache_root().parent),
            "OPENBLAS_NUM_THREADS": "1",  # it would start a thread for each core, never to be used
        }
        with contextlib.ExitStack() as on_failure:
            on_failure.enter_context(ours)
            on_failure.enter_context(theirs)
            process = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", f"{__package__}.worker", msgspec.json.encode(launch),
                stdin=theirs.fileno(), stdout=asyncio.subprocess.PIPE, pass_fds=launch.descriptors,
                env=environment, start_new_session=True,  # so that Ctrl-C reaches only us
            )  # fmt: skip
            on_failure.pop_all()
        return cls(process, ours, theirs, launch.has_receipts)

    @property
    def n_connections(self) -> int:
        return self._n_given - self._n_closed

    def give(self, connection: socket.socket) -> bool:
        """False if its channel is full or shut. Otherwise this closes our end, when it may."""
        try:
            socket.send_fds(self._ours, [b"c"], [connection.fileno()])
        except OSError:
            return False
        self._n_given, self.given_at = self._n_given + 1, time.monotonic()
        self._on_their_way.append(socket.socket(fileno=connection.detach()))
        if not self._has_receipts:
            self._let_go(self._n_given)
        return True

    def send_signal(self, number: signal.Signals) -> None:
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def finish(self) -> None:
        """It answers its open requests, and exits."""
        self.is_finishing = True
        with contextlib.suppress(OSError):  # macOS can say that it is not connected
            self._ours.shutdown(socket.SHUT_WR)

    async def reports(self) -> AsyncIterator[Report]:
        """Until it exits, or is killed for its silence."""
        assert self._process.stdout is not None
        loop = asyncio.get_running_loop()
        watchdog = loop.call_later(_HUNG_SECONDS, self.send_signal, signal.SIGKILL)
        async for line in self._process.stdout:
            watchdog.cancel()
            watchdog = loop.call_later(_HUNG_SECONDS, self.send_signal, signal.SIGKILL)
            word, _, value = line.decode(errors="replace").partition(" ")
            if word == Report.CLOSED:
                self._n_closed, self.heard_at = int(value), time.monotonic()
            elif word == Report.TAKEN:
                self._let_go(int(value))
            elif word == Report.FAILED:
                self.failure = json.loads(value)
            elif word in (Report.READY, Report.DRAINING):
                self.is_ready |= word == Report.READY
                yield Report(word)
        watchdog.cancel()

    async def reap(self) -> tuple[int, list[socket.socket]]:
        """Its exit status, and the connections that were on their way to it."""
        self.finish()
        status, unclaimed = await self._process.wait(), []
        with self._ours, self._theirs:
            while (received := socket.recv_fds(self._theirs, 1, 1))[0]:
                unclaimed += [socket.socket(fileno=descriptor) for descriptor in received[1]]
        self._let_go(self._n_given)
        return status, unclaimed

    def _let_go(self, n_taken: int) -> None:
        while len(self._on_their_way) > self._n_given - n_taken:
            self._on_their_way.popleft().close()
