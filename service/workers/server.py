"""uvicorn's server, on the connections that the supervisor hands over."""

import asyncio
import contextlib
import signal
import socket
from collections.abc import Callable, Iterator
from typing import cast

import uvicorn

from service.http.app import App
from service.http.options import ServerOptions
from service.http.protocol import UVICORN_SETTINGS, Protocol
from service.workers.launch import FINISH_SECONDS, Report

_TICK_SECONDS, _TICKS_A_SWEEP = 0.1, 5  # the tick is uvicorn's


class Server(uvicorn.Server):
    """SIGTERM drains it, and SIGHUP frees some connections. It stops when `channel` ends."""

    def __init__(
        self,
        app: App,
        options: ServerOptions,
        channel: socket.socket,
        report: Callable[..., None],
        on_drain: Callable[[], None],
    ) -> None:
        super().__init__(
            uvicorn.Config(app, timeout_graceful_shutdown=FINISH_SECONDS, **UVICORN_SETTINGS)
        )
        self._shortcut, self._options, self._channel = app.shortcut, options, channel
        self._report, self._on_drain = report, on_drain
        self._n_taken = 0
        self._connecting: set[asyncio.Task[None]] = set()
        self.on_started: Callable[[], None] = lambda: None

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, self._drain)
        loop.add_signal_handler(signal.SIGINT, self._drain)
        loop.add_signal_handler(signal.SIGHUP, self._make_room)
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        self._channel.setblocking(False)
        asyncio.get_running_loop().add_reader(self._channel, self._take_connections)
        self.on_started()

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_A_SWEEP == 0:
            for connection in self._connections():
                connection.let_time_pass(_TICK_SECONDS * _TICKS_A_SWEEP)
            self._report_closed()
        return await super().on_tick(counter)

    def _take_connections(self) -> None:
        while not self.should_exit:
            try:
                message, descriptors, *_ = socket.recv_fds(self._channel, 1, 1)
            except BlockingIOError:
                return
            except ConnectionError:
                message, descriptors = b"", []
            self._n_taken += len(message)  # with no descriptor if we have too many open
            for descriptor in descriptors:
                task = asyncio.create_task(self._connect(socket.socket(fileno=descriptor)))
                self._connecting.add(task)
                task.add_done_callback(self._connecting.discard)
            if not message:
                self.should_exit = True
        asyncio.get_running_loop().remove_reader(self._channel)

    async def _connect(self, connection: socket.socket) -> None:
        protocol = Protocol(
            self.config, self.server_state, self._options, self._shortcut, self._report_closed
        )
        try:
            await asyncio.get_running_loop().connect_accepted_socket(lambda: protocol, connection)
        except OSError:  # the client has gone already
            connection.close()

    def _connections(self) -> list[Protocol]:
        return cast("list[Protocol]", list(self.server_state.connections))

    def _report_closed(self) -> None:
        n_open = len(self.server_state.connections) + len(self._connecting)
        self._report(Report.CLOSED, self._n_taken - n_open)

    def _drain(self) -> None:
        self._on_drain()
        self.server_state.lame_duck = True  # so that new connections are retired, too
        _retire(self._connections())
        self._report(Report.DRAINING)

    def _make_room(self) -> None:
        """Give up a new worker's share. Their clients reconnect, and it has the fewest."""
        connections = self._connections()
        _retire(connections[: len(connections) // self._options.workers])


def _retire(connections: list[Protocol]) -> None:
    """Each closes after its next reply, which says so. No request is lost to that."""
    for connection in connections:
        connection.retire(within=0)
