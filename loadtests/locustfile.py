"""Replays a data file against a running server, and prints one line of JSON.

    locust -f loadtests/locustfile.py --headless -u 8 -t 10s -H http://127.0.0.1:8000

steady    `-u` users each send `/predict`, and wait for the reply.
ramp      Beside them, senders of costly batches grow to `--peak-users`, and then leave. A 503 with
          Retry-After is no error while they are there. The p99 is of the last quarter.
publish   As steady, while `--models` are published to `--store` in turn.
"""

import itertools
import json
import os
import subprocess
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gevent
import msgspec
from locust import FastHttpUser, LoadTestShape, events, task
from locust.runners import LocalRunner

from loadtests.rows import read_requests
from loadtests.servers import PARABEL
from loadtests.tally import Tally

_DEFAULT_USERS, _DEFAULT_SECONDS = 8, 10
_PEAK_AT, _CROWD_LEAVES_AT, _JUDGED_FROM = 0.3, 0.5, 0.75  # shares of a ramp's time
_MOST_OVERTIME = 60  # seconds
_ROWS_A_BATCH, _N_BATCHES = 128, 16


@events.init_command_line_parser.add_listener
def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--scenario", choices=["steady", "ramp", "publish"], default="steady")
    add("--data", help="a file that `parabel train` reads; the demo's queries by default")
    add("--targeting", help="JSON fields for every other request, such as `where` and `boost_by`")
    add("--msgpack", action="store_true", help="send msgpack, not JSON")
    add("--max-error-rate", type=float, default=0.0, help="the share of requests that may fail")
    add("--max-p99", type=float, help="in milliseconds")
    add("--peak-users", type=int, default=300, help="for ramp")
    add("--store", help="for publish: the store that is being served")
    add("--models", nargs="+", help="for publish: two model files or more")


class Run:
    """What all the users of a test share."""

    current: "Run"

    def __init__(self, options: Namespace) -> None:
        self.options, self.tally = options, Tally()
        self.n_users = options.num_users or _DEFAULT_USERS
        self.seconds = options.run_time or _DEFAULT_SECONDS
        self.codec = msgspec.msgpack if options.msgpack else msgspec.json
        self.headers = {
            "Content-Type": f"application/{'vnd.msgpack' if options.msgpack else 'json'}"
        }
        if key := os.environ.get("PARABEL_API_KEY"):
            self.headers["Authorization"] = f"Bearer {key.strip()}"
        rows = read_requests(Path(options.data) if options.data else None)
        targeting = json.loads(options.targeting or "{}")
        rows = [row | targeting if i % 2 else row for i, row in enumerate(rows)]
        costly = itertools.cycle([row | {"beam": 200} for row in rows])
        batches = (
            {"requests": [*itertools.islice(costly, _ROWS_A_BATCH)]} for _ in range(_N_BATCHES)
        )
        self.rows: Iterator[bytes] = itertools.cycle(map(self.codec.encode, rows))
        self.batches: Iterator[bytes] = itertools.cycle(map(self.codec.encode, batches))
        self.publish_error = ""
        self._started = time.monotonic()

    @property
    def progress(self) -> float:
        return (time.monotonic() - self._started) / self.seconds

    @property
    def is_crowded(self) -> bool:
        return self.options.scenario == "ramp" and self.progress < _JUDGED_FROM

    @property
    def awaits_swap(self) -> bool:
        return self.options.scenario == "publish" and len(self.tally.model_ids) < 2

    @property
    def is_over(self) -> bool:
        """A run that is too short for one swap goes on until there has been one."""
        overtime = _MOST_OVERTIME if self.awaits_swap and not self.publish_error else 0
        return time.monotonic() - self._started >= self.seconds + overtime

    def publish(self) -> None:
        for model in itertools.cycle(self.options.models):
            command = [*PARABEL, "publish", model, self.options.store]
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode:
                self.publish_error = result.stderr.strip() or "a publisher was killed"
                return
            self.tally.n_published += 1
            gevent.sleep(0.5)

    def faults(self) -> list[str]:
        faults = self.tally.faults(self.options.max_error_rate, self.options.max_p99)
        if self.awaits_swap:
            faults.append("no swap was seen")
        return faults + ([self.publish_error] if self.publish_error else [])


@events.init.add_listener
def start(environment: Any, **_: Any) -> None:
    options = environment.parsed_options
    if not isinstance(environment.runner, LocalRunner) or not options.headless:
        raise SystemExit("this test keeps its own times, so run it --headless, in one process")
    if options.scenario == "publish" and not (options.store and len(options.models or []) > 1):
        raise SystemExit("--scenario publish needs --store STORE and --models A B")
    Run.current = run = Run(options)
    AdServer.fixed_count = run.n_users
    if options.scenario == "publish":
        publisher = gevent.spawn(run.publish)
        events.quitting.add_listener(lambda **_: publisher.kill())


@events.quitting.add_listener
def judge(environment: Any, **_: Any) -> None:
    run = Run.current
    faults = run.faults() + ["a user crashed"] * bool(environment.runner.exceptions)
    print(json.dumps({"scenario": run.options.scenario, **run.tally.summary(), "faults": faults}))
    environment.process_exit_code = int(bool(faults))


class Shape(LoadTestShape):
    use_common_options = True

    def tick(self) -> tuple[int, float] | None:
        run = Run.current
        if run.is_over:
            return None
        is_ramping = run.options.scenario == "ramp" and run.progress < _CROWD_LEAVES_AT
        crowd = int(run.options.peak_users * min(run.progress / _PEAK_AT, 1)) * is_ramping
        return run.n_users + crowd, max(run.n_users + crowd, self.get_current_user_count())


class Client(FastHttpUser):
    abstract = True
    host = "http://127.0.0.1:8000"

    def on_start(self) -> None:
        # For any other status locust's client reads the reply as text, and fails on msgpack.
        self.client.client.valid_response_codes = range(200, 600)

    def send(self, path: str, body: bytes) -> float | None:
        """The seconds to a right reply, or None."""
        run, started = Run.current, time.perf_counter()
        with self.client.post(path, body, headers=run.headers, catch_response=True) as reply:
            seconds = time.perf_counter() - started
            run.tally.n_requests += 1
            if reply.status_code == 200:
                answer = run.codec.decode(reply.content)
                if all("predictions" in result for result in answer.get("results", [answer])):
                    run.tally.model_ids.add(answer["model_id"])
                    return seconds
            if reply.status_code == 503 and run.is_crowded and reply.headers.get("retry-after"):
                run.tally.n_shed += 1
                reply.success()
            else:
                run.tally.n_errors += 1
                reply.failure(f"status {reply.status_code}")
        return None


class AdServer(Client):
    @task
    def predict(self) -> None:
        run = Run.current
        if (seconds := self.send("/predict", next(run.rows))) is not None:
            (run.tally.crowded_seconds if run.is_crowded else run.tally.seconds).append(seconds)


class BulkSender(Client):
    @task
    def predict_batch(self) -> None:
        if self.send("/predict/batch", next(Run.current.batches)) is None:
            gevent.sleep(1)  # as Retry-After asks
