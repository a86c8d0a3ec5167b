"""uvicorn's server, on the connections that the supervisor hands over."""

import asyncio
import contextlib
import signal
import socket
from collections.abc import Callable, Iterator
from typing import cast

import uvicorn

from service.http.app import App
from service.http.descriptors import Room, find_room, log_lack
from service.http.errors import RefusalError
from service.http.protocol import UVICORN_SETTINGS, Protocol
from service.workers.launch import FINISH_SECONDS, Launch, Report

_TICK_SECONDS, _TICKS_A_SWEEP = 0.1, 5  # the tick is uvicorn's
_BRIEF_SECONDS = 0.1  # for a request to begin, on a connection whose descriptor others wait for


class Server(uvicorn.Server):
    """SIGTERM drains it, and SIGHUP frees some connections. It stops when `channel` ends."""

    def __init__(
        self,
        app: App,
        launch: Launch,
        channel: socket.socket,
        report: Callable[..., None],
        on_drain: Callable[[], None],
    ) -> None:
        super().__init__(
            uvicorn.Config(app, timeout_graceful_shutdown=FINISH_SECONDS, **UVICORN_SETTINGS)
        )
        self._shortcut, self._options, self._channel = app.shortcut, launch.options, channel
        self._backlog, self._has_receipts = app.backlog, launch.has_receipts
        self._report, self._on_drain = report, on_drain
        self._n_taken = 0
        self._connecting: set[asyncio.Task[None]] = set()
        self._brief: set[Protocol] = set()  # taken when descriptors were short
        self._pause: asyncio.TimerHandle | None = None  # while there is none for a connection
        self.on_started: Callable[[], None] = lambda: None

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, self._drain)
        loop.add_signal_handler(signal.SIGINT, self._drain)
        loop.add_signal_handler(signal.SIGHUP, self._give_up_share)
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        self._channel.setblocking(False)
        self._listen()
        self.on_started()

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_A_SWEEP == 0:
            for connection in self._connections():
                connection.let_time_pass(_TICK_SECONDS * _TICKS_A_SWEEP)
                self._backlog.watch(connection.outlet)
            self._backlog.make_room()
            self._report_closed()
        return await super().on_tick(counter)

    def _listen(self) -> None:
        if self._pause is not None:
            self._pause.cancel()
        self._pause = None
        asyncio.get_running_loop().add_reader(self._channel, self._take_connections)

    def _take_connections(self) -> None:
        """With no descriptor to spare they stay in the channel, or the system would close them."""
        loop = asyncio.get_running_loop()
        while not self.should_exit:
            room = find_room(self._channel.fileno())
            if room is not Room.LASTING:
                log_lack()
            if room is Room.NONE or (room is Room.RESERVE and (self._brief or self._connecting)):
                self._pause = loop.call_later(_BRIEF_SECONDS, self._turn_away_silent)
                break
            try:
                message, descriptors, *_ = socket.recv_fds(self._channel, 1, 1)
            except BlockingIOError:
                return
            except ConnectionError:
                message, descriptors = b"", []
            self._n_taken += len(message)  # with no descriptor if a thread has just used the last
            if self._has_receipts:
                self._report(Report.TAKEN, self._n_taken)
            for descriptor in descriptors:
                task = asyncio.create_task(self._connect(socket.socket(fileno=descriptor), room))
                self._connecting.add(task)
                task.add_done_callback(self._connecting.discard)
            if not message:
                self.should_exit = True
        loop.remove_reader(self._channel)

    async def _connect(self, connection: socket.socket, room: Room) -> None:
        protocol = Protocol(
            self.config,
            self.server_state,
            self._options,
            self._shortcut,
            self._on_closed,
            connection,
        )
        if room is not Room.LASTING:
            _retire([protocol])
        try:
            await asyncio.get_running_loop().connect_accepted_socket(lambda: protocol, connection)
        except OSError:  # the client has gone already
            connection.close()
        if room is not Room.LASTING and protocol in self.server_state.connections:
            self._brief.add(protocol)

    def _turn_away_silent(self) -> None:
        for connection in self._brief:
            connection.turn_away(RefusalError("overloaded", "the server has too many connections"))
        self._listen()

    def _on_closed(self) -> None:
        self._brief.intersection_update(self.server_state.connections)
        if self._pause is not None:
            self._listen()
        self._report_closed()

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

    def _give_up_share(self) -> None:
        """Retire some connections. Their clients reconnect, and a new worker gets them."""
        connections = self._connections()
        _retire(connections[: len(connections) // self._options.workers])


def _retire(connections: list[Protocol]) -> None:
    """Each closes after its next reply, which says so. No request is lost to that."""
    for connection in connections:
        connection.retire(within=0)
