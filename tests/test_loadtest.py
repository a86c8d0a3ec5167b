import json
import subprocess

import pytest

from loadtests.run import LOCUST
from loadtests.tally import Tally
from tests.servers import running_server

pytestmark = pytest.mark.slow


def run_locust(server, *options):
    """The exit status, and the summary."""
    load = ["--headless", "-u", "2", "-H", f"http://127.0.0.1:{server.port}", *map(str, options)]
    result = subprocess.run([*LOCUST, *load], capture_output=True, text=True, timeout=120)
    return result.returncode, json.loads(result.stdout.splitlines()[-1])


def test_load_test_replays_a_file_while_publishing(store, text_file, other_file, pages_file):
    with running_server("serve", store) as server:
        status, summary = run_locust(
            server, "-t", "1s", "--data", pages_file, "--msgpack", "--scenario", "publish",
            "--store", store, "--models", other_file, text_file,
        )  # fmt: skip
    assert (status, summary["errors"], summary["models_seen"]) == (0, 0, 2)


def test_load_test_fails_on_refused_requests(vector_server):
    status, summary = run_locust(vector_server, "-t", "1s", "--msgpack")
    assert status == 1
    assert summary["errors"] == summary["requests"] > 0


def test_every_other_request_has_the_targeting(store):
    with running_server("serve", store) as server:  # which refuses it, for want of a catalogue
        _, summary = run_locust(server, "-t", "1s", "--targeting", '{"boost_by": "bid"}')
    assert summary["errors"] == pytest.approx(summary["requests"] / 2, abs=2)


def test_limits_on_errors_and_p99_are_applied():
    tally = Tally(n_requests=200, n_errors=2, seconds=[0.00025] * 150 + [0.0015] * 48)
    assert (tally.summary()["p50_ms"], tally.summary()["p99_ms"]) == (0.25, 1.5)
    assert tally.faults(0.01, 1.5) == []
    assert [fault[:7] for fault in tally.faults(0.009, 1.4)] == ["2 of 20", "the p99"]
