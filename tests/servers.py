"""Real `parabel` processes, on loopback."""

import contextlib
import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import msgpack

PARABEL = [sys.executable, "-m", "parabel"]


def run_parabel(*arguments, **options):
    command = [*PARABEL, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    raw: bytes

    @property
    def body(self):
        is_msgpack = "msgpack" in self.headers["content-type"]
        return msgpack.unpackb(self.raw) if is_msgpack else json.loads(self.raw)


class Server(NamedTuple):
    process: subprocess.Popen
    port: int
    log: Path

    def request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        with contextlib.closing(connection):
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def get(self, path):
        return self.request("GET", path)

    def predict(self, **fields):
        return self.request("POST", "/predict", json.dumps(fields))


@contextlib.contextmanager
def running_server(*arguments, env=None):
    """On a free port, once it says that it is ready."""
    command = [*PARABEL, *map(str, arguments)]
    environment = os.environ | {"PARABEL_PORT": "0"} | (env or {})
    with (
        tempfile.NamedTemporaryFile() as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process,
    ):
        log, deadline = Path(output.name), time.monotonic() + 240
        try:
            while not (ready := re.search(r"Ready on http://127.0.0.1:(\d+)", log.read_text())):
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield Server(process, int(ready[1]), log)
        finally:
            process.terminate()
            try:
                process.wait(20)
            finally:
                process.kill()
