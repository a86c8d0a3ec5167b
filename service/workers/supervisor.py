"""Starting the workers, replacing those that die, and stopping them."""

import asyncio
import contextlib
import io
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Coroutine, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from model_store.disk.files import is_store, nameless_copy, naming_model, open_file
from model_store.disk.urls import is_s3
from model_store.errors import ModelError
from service.http.auth import key_from_environment
from service.http.descriptors import is_lack, log_lack, raise_limit
from service.http.metrics.table import Table
from service.http.options import ServerOptions
from service.http.prediction_log.files import check_folder
from service.logs import log, start_logging
from service.roster import Roster
from service.shared_memory import new_shared_file
from service.workers.blocklist import POLL_SECONDS, BlocklistFollower, SharedCopy
from service.workers.dispatcher import Dispatcher
from service.workers.launch import FINISH_SECONDS, NEEDS_RECEIPTS, Launch, Origin, Report
from service.workers.mirror import Mirror, open_mirror
from service.workers.process import WorkerProcess

_LONGEST_PAUSE = 10.0  # between starts of a worker that keeps failing
_LACK_PAUSE = 0.25  # between tries to start one, while there is no descriptor for it
_SOUND_SECONDS = 10.0  # a worker that was ready for this long is replaced at once

CompileCatalogue = Callable[[Path, BinaryIO], None]  # for the model at a path, into a file


def serve(
    paths: Mapping[str, Path],
    listener: socket.socket,
    options: ServerOptions,
    on_ready: Callable[[str], None] = lambda _: None,
    compile_catalogue: CompileCatalogue | None = None,
) -> None:
    """Serve models and stores, by name, until SIGINT or SIGTERM. `on_ready` gets the address."""
    key_from_environment()  # a wrong one is refused now, and not by each worker
    start_logging()
    raise_limit()
    log_folder = None
    if options.prediction_log:
        check_folder(Path(options.prediction_log))
        log_folder = os.fsencode(options.prediction_log)
    with contextlib.ExitStack() as files:
        urls = {name: path for name, path in paths.items() if is_s3(path)}
        mirrors = [files.enter_context(open_mirror(*named)) for named in urls.items()]
        paths = {**paths, **{mirror.name: mirror.folder for mirror in mirrors}}
        origins = [_origin(name, path, compile_catalogue, files) for name, path in paths.items()]
        table, roster, copy = (files.enter_context(new_shared_file()).fileno() for _ in range(3))
        # Without its paths, which need not be Unicode.
        for_workers = msgspec.structs.replace(options, blocklist=None, prediction_log=None)
        blocklist = copy if options.blocklist else None
        launch = Launch(
            for_workers, origins, table, roster, blocklist, log_folder, has_receipts=NEEDS_RECEIPTS
        )
        asyncio.run(_Supervisor(launch, listener, on_ready).run(options.blocklist, mirrors))


def _origin(
    name: str, path: Path, compile_catalogue: CompileCatalogue | None, files: contextlib.ExitStack
) -> Origin:
    """People write over a model file, so workers map one copy of it. A store's never change."""
    if is_store(path):
        return Origin(name, os.fsencode(path))
    with naming_model(path), open_file(path) as file:
        copy = files.enter_context(nameless_copy(file))
        origin = Origin(name, os.fsencode(path), copy.fileno(), os.fstat(file.fileno()).st_mtime)
    if compile_catalogue is None:
        return origin
    compiled = files.enter_context(nameless_copy(io.BytesIO()))
    compile_catalogue(path, compiled)
    return msgspec.structs.replace(origin, catalogue=compiled.fileno())


class _Supervisor:
    def __init__(
        self, launch: Launch, listener: socket.socket, on_ready: Callable[[str], None]
    ) -> None:
        self._launch, self._listener, self._on_ready = launch, listener, on_ready
        self._table = Table(launch.table, launch.names, launch.options.workers)
        self._roster = Roster(launch.roster, launch.names, launch.options.workers)
        self._dispatcher = Dispatcher()
        self._workers = self._dispatcher.workers
        self._n_been_ready = 0
        self._stop, self._hurry = asyncio.Event(), asyncio.Event()
        self._keepers: list[asyncio.Task[None]] = []
        self._chores: set[asyncio.Task[None]] = set()
        self._error: BaseException | None = None

    async def run(self, blocklist: str | None, mirrors: list[Mirror]) -> None:
        for mirror in mirrors:  # on daemon threads, since a stop does not wait for a download
            arguments = self._table, self._roster
            threading.Thread(target=mirror.follow, args=arguments, daemon=True).start()
        if blocklist and self._launch.blocklist is not None:
            copy = SharedCopy(self._launch.blocklist)
            self._begin(_keep_polling(BlocklistFollower(Path(blocklist), copy, self._table)))
        hang_up = [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)  # nohup's
        for number in (signal.SIGTERM, signal.SIGINT, *hang_up):
            asyncio.get_running_loop().add_signal_handler(number, self._on_signal, number)
        accepting = self._begin(self._dispatcher.accept(self._listener))
        self._keepers.append(self._begin(self._keep(0)))
        await self._stop.wait()
        await self._drain()
        accepting.cancel()
        await asyncio.wait([accepting])
        self._listener.close()
        for worker in self._workers:
            worker.finish()
        await asyncio.wait(self._keepers, timeout=FINISH_SECONDS + 2)
        for worker in self._workers:
            worker.send_signal(signal.SIGKILL)
        await asyncio.wait(self._keepers)
        if self._error:
            raise self._error
        log("stopped", "Stopped")

    def _begin(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """If it fails, the server stops with its error."""

        def end(task: asyncio.Task[None]) -> None:
            self._chores.discard(task)
            if not task.cancelled() and task.exception():
                self._error = self._error or task.exception()
                self._stop.set()
                self._hurry.set()

        task = asyncio.create_task(work)
        self._chores.add(task)
        task.add_done_callback(end)
        return task

    def _on_signal(self, number: int) -> None:
        """Nobody waits for a load balancer after Ctrl-C, or after a second signal."""
        if number == signal.SIGINT or self._stop.is_set():
            self._hurry.set()
        self._stop.set()

    async def _drain(self) -> None:
        for worker in self._workers:
            worker.send_signal(signal.SIGTERM)
        seconds = self._launch.options.drain_seconds
        if seconds and self._n_been_ready and self._workers and not self._hurry.is_set():
            log("draining", f"No longer ready; stopping in {seconds:g} s", seconds=seconds)
            await _wait(self._hurry, seconds)

    async def _keep(self, number: int) -> None:
        """Keep one worker running under this number, which its replacements take over."""
        launch, pause, is_first = msgspec.structs.replace(self._launch, worker=number), 0.0, True
        while not self._stop.is_set():
            try:
                worker = await WorkerProcess.start(launch)
            except OSError as error:
                if not (is_lack(error) and self._n_been_ready):
                    raise
                log_lack()
                await _wait(self._stop, _LACK_PAUSE)
                continue
            await self._follow(worker, is_first)
            is_first &= not worker.is_ready
            status, unclaimed = await worker.reap()
            self._roster.mark_dead(number)
            for connection in unclaimed:
                self._begin(self._dispatcher.hand_over(connection))
            if self._stop.is_set():
                return
            self._table.count_restart(number)
            reason = worker.failure or f"a worker ended with status {status}"
            if not self._n_been_ready:
                raise ModelError(reason)
            log("worker_died", f"Replacing a worker: {reason}", logging.ERROR, worker=worker.pid)
            if worker.is_ready and time.monotonic() - worker.started_at > _SOUND_SECONDS:
                pause = 0.0
            await _wait(self._stop, pause)
            pause = min(2 * pause + 0.25, _LONGEST_PAUSE)

    async def _follow(self, worker: WorkerProcess, is_first: bool) -> None:
        self._workers.add(worker)
        if self._stop.is_set():
            worker.finish()
        async for report in worker.reports():
            if self._stop.is_set():
                continue
            if report == Report.DRAINING:  # someone has signalled this worker alone
                worker.finish()
            elif is_first:
                self._welcome()
            else:  # the others took over its clients, and would keep them for good
                for other in self._workers - {worker}:
                    if other.is_ready:
                        other.send_signal(signal.SIGHUP)
                log("worker_replaced", "A new worker is ready", worker=worker.pid)
        self._workers.discard(worker)
        if worker.is_ready:
            self._dispatcher.last_ready_at = time.monotonic()
        if self._stop.is_set() and not self._workers:
            self._hurry.set()

    def _welcome(self) -> None:
        """The first worker checks the models and compiles the kernels, so the others need not."""
        self._n_been_ready += 1
        n_workers = self._launch.options.workers
        if self._n_been_ready == 1:
            self._keepers += [self._begin(self._keep(number)) for number in range(1, n_workers)]
        if self._n_been_ready == n_workers:
            host, port = self._listener.getsockname()[:2]
            address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
            self._on_ready(address)
            log("ready", f"Ready on {address}", address=address, workers=n_workers)


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)


async def _keep_polling(blocklist: BlocklistFollower) -> None:
    while True:
        await asyncio.sleep(POLL_SECONDS)
        await asyncio.to_thread(blocklist.poll)
