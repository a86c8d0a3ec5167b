import csv
import subprocess
import sys
from pathlib import Path

LOCUSTFILE = Path(__file__).parent.parent / "loadtests" / "locustfile.py"


def run_locust(server, folder, *options):
    """The exit status, and the counts of requests and of failures."""
    command = [
        sys.executable,
        "-m",
        "locust",
        "-f",
        LOCUSTFILE,
        "--headless",
        "--csv",
        folder / "run",
    ]
    load = ["-u", "4", "-r", "4", "-t", "2s", "-H", f"http://127.0.0.1:{server.port}"]
    result = subprocess.run([*command, *load, *options], capture_output=True, timeout=120)
    *_, total = csv.DictReader((folder / "run_stats.csv").read_text().splitlines())
    return result.returncode, int(total["Request Count"]), int(total["Failure Count"])


def test_load_test_replays_a_file_without_errors(text_server, pages_file, tmp_path):
    status, n_requests, n_failures = run_locust(text_server, tmp_path, "--data", pages_file)
    assert (status, n_failures) == (0, 0)
    assert n_requests > 0


def test_load_test_fails_on_refused_requests(vector_server, tmp_path):
    status, n_requests, n_failures = run_locust(vector_server, tmp_path)
    assert status == 1
    assert n_failures == n_requests > 0
