"""A worker's process. Only the supervisor runs it."""

import contextlib
import gc
import json
import os
import socket
import sys
import threading
import time
from pathlib import Path
from typing import NoReturn

import msgspec

from model_store.errors import ParabelError
from model_store.kernels.jit import announce_first_compile
from service.http.app import App
from service.http.auth import key_from_environment
from service.http.metrics.meters import Meters
from service.http.metrics.table import Table
from service.http.models import Models
from service.http.prediction_log.writer import PredictionLog
from service.logs import log, log_exception, start_logging
from service.roster import Roster
from service.workers.blocklist import SharedCopy
from service.workers.following import StoreFollower
from service.workers.launch import Launch, Report
from service.workers.loading import ModelSlot, follow_blocklist, load_blocklist, load_copy
from service.workers.server import Server

# The event loop gives up the GIL at each system call. While a thread runs Python, it then waits
# this long to get it back, several times a request. Python's default is 5 ms.
_SWITCH_SECONDS = 0.0001
_WAIT_SECONDS = 0.25  # between looks at whether a lost store is back


class Worker:
    def __init__(self, launch: Launch) -> None:
        self._launch, self._reports = launch, os.dup(1)
        os.dup2(2, 1)  # so that nothing else can write a report
        table = Table(launch.table, launch.names, launch.options.workers)
        self._roster = Roster(launch.roster, launch.names, launch.options.workers)
        self._models, self._meters = Models(launch.names), Meters(table, launch.worker)

    def run(self) -> NoReturn:
        options, channel = self._launch.options, socket.socket(fileno=os.dup(0))
        key, prediction_log = key_from_environment(), self._open_log()
        app = App(self._models, self._meters, self._roster, options, key, prediction_log)
        server = Server(app, self._launch, channel, self._report, self._drain)
        # Beside the server, because a first compile takes longer than a liveness probe waits.
        server.on_started = threading.Thread(target=self._load, daemon=True).start
        server.run()
        if prediction_log:
            prediction_log.close()
        os._exit(0)  # without waiting for a thread that is compiling or searching

    def _open_log(self) -> PredictionLog | None:
        if (folder := self._launch.prediction_log) is None:
            return None
        meters = {name: self._meters.of_log(name) for name in self._launch.names}
        share = self._launch.options.prediction_log_share
        return PredictionLog(Path(os.fsdecode(folder)), share, meters)

    def _load(self) -> None:
        followers = []
        try:
            if self._launch.blocklist is not None:  # first, since a warm model answers at once
                copy = SharedCopy(self._launch.blocklist)
                arguments = copy, load_blocklist(copy, self._models), self._models
                threading.Thread(target=follow_blocklist, args=arguments, daemon=True).start()
            for origin in self._launch.origins:
                slot = ModelSlot(
                    origin.name, self._launch.worker, self._models, self._roster, self._meters
                )
                if origin.copy is None:
                    followers.append(StoreFollower(origin.path, slot))
                    followers[-1].load_first()
                else:
                    load_copy(origin, slot)
        except Exception as error:
            if not isinstance(error, ParabelError):
                log_exception("load_crashed", "Loading a model failed")
            self._report(Report.FAILED, str(error))
            os._exit(2)
        gc.collect()
        gc.freeze()  # a full collection would walk all of numba's objects, in the midst of requests
        for follower in followers:
            threading.Thread(target=follower.follow, daemon=True).start()
        while len(self._models.warm()) < len(self._models.names):
            time.sleep(_WAIT_SECONDS)
        self._report(Report.READY)

    def _drain(self) -> None:
        self._models.draining = True

    def _report(self, report: Report, value: object = None) -> None:
        with contextlib.suppress(BrokenPipeError):  # the supervisor is gone, and so is the channel
            os.write(self._reports, f"{report} {json.dumps(value)}\n".encode())


if __name__ == "__main__":
    sys.setswitchinterval(_SWITCH_SECONDS)
    start_logging()
    announce_first_compile(lambda notice: log("compiling", notice))
    Worker(msgspec.json.decode(sys.argv[1], type=Launch)).run()
