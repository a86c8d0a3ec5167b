"""A server of our own on loopback, for as long as a test or a benchmark needs it."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

PARABEL = [sys.executable, "-m", "parabel"]

_OWN_SETTINGS = {"PARABEL_HOST": "127.0.0.1", "PARABEL_PORT": "0", "PARABEL_DRAIN_SECONDS": "0"}
_START_SECONDS = 480  # it may have to compile, on a busy machine


class Running(NamedTuple):
    process: subprocess.Popen[bytes]
    port: int
    log: Path


@contextlib.contextmanager
def running(command: Sequence[object], env: Mapping[str, str] = {}) -> Iterator[Running]:
    """On a free port, once it says that it is ready."""
    words, environment = list(map(str, command)), {**os.environ, **_OWN_SETTINGS, **env}
    with (
        tempfile.NamedTemporaryFile("ab") as output,
        subprocess.Popen(words, stdout=output, stderr=output, env=environment) as process,
    ):
        log, deadline = Path(output.name), time.monotonic() + _START_SECONDS
        try:
            while not (ready := re.search(r"Ready on http://127.0.0.1:(\d+)", log.read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the server did not start:\n{log.read_text()}")
                time.sleep(0.02)
            yield Running(process, int(ready[1]), log)
        finally:
            process.terminate()
            try:
                process.wait(20)
            finally:
                process.kill()
