"""A Dask scheduler and worker processes of our own, on loopback."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

_DASK = [sys.executable, "-m", "dask"]
_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_START_SECONDS = 60


class Cluster:
    def __init__(self, stack: contextlib.ExitStack, protocol: str, env: Mapping[str, str]) -> None:
        self._stack, self._env = stack, env
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._common = [*_LOOPBACK, "--protocol", protocol]
        command = [*_DASK, "scheduler", "--port", "0", *self._common]
        self.scheduler, self.address = self._start(command, r"Scheduler at:\s+(\S+)", {})

    def add_worker(
        self, env: Mapping[str, str] = {}, prefix: Sequence[str] = ()
    ) -> subprocess.Popen[bytes]:
        """Of one thread, and with no nanny to restart it."""
        flags = ["--nthreads", "1", "--memory-limit", "0", "--no-nanny", *self._common]
        command = [*prefix, *_DASK, "worker", self.address, *flags]
        return self._start(command, r"Registered to:\s+(\S+)", env)[0]

    def _start(
        self, command: list[str], ready: str, env: Mapping[str, str]
    ) -> tuple[subprocess.Popen[bytes], str]:
        log = self._stack.enter_context(tempfile.NamedTemporaryFile(dir=self._folder))  # noqa: SIM115
        own = {"DASK_TEMPORARY_DIRECTORY": str(self._folder)}
        environment = {**os.environ, **own, **self._env, **env}
        process = subprocess.Popen(
            command, stdout=log, stderr=log, env=environment, cwd=self._folder
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        deadline = time.monotonic() + _START_SECONDS
        while not (found := re.search(ready, said := Path(log.name).read_text())):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Dask did not start:\n{said}")
            time.sleep(0.05)
        return process, found[1]


@contextlib.contextmanager
def running_cluster(protocol: str = "tcp", env: Mapping[str, str] = {}) -> Iterator[Cluster]:
    """With no workers yet."""
    with contextlib.ExitStack() as stack:
        yield Cluster(stack, protocol, env)
