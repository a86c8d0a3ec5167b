"""Every scenario, against a server of its own. Options that it does not know go to locust."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from loadtests.servers import PARABEL, running
from parabel.cli.demo_shop import ADS, CLICKS, TARGETING, write_shop

LOCUST = [sys.executable, "-m", "locust", "-f", str(Path(__file__).with_name("locustfile.py"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--train", type=Path, help="for the two models; the demo's shop by default")
    parser.add_argument("--data", type=Path, help="to replay; the training rows by default")
    parser.add_argument("--workers", default="2")
    parser.add_argument("--scenario", nargs="+", default=["steady", "ramp", "publish"])
    arguments, for_locust = parser.parse_known_args()
    with tempfile.TemporaryDirectory(prefix="parabel-loadtest-") as name:
        train, store = arguments.train or Path(name, CLICKS), Path(name, "store")
        ads, settings = Path(name, ADS), list[object]()
        if not arguments.train:
            write_shop(Path(name))
            settings = ["--score", "clicks", "--label-file", ads]
        models = [Path(name, f"{seed}.parabel") for seed in range(2)]
        for seed, model in enumerate(models):
            _parabel("train", train, "--out", model, "--seed", seed, *settings)
        _parabel("publish", models[-1], store)
        if not arguments.train:
            _parabel("catalogue", store, "--set", ads)
            for_locust = ["--targeting", json.dumps(TARGETING), *for_locust]
        with running([*PARABEL, "serve", store, "--workers", arguments.workers]) as server:
            options = [
                "--headless", "--only-summary", "--loglevel", "ERROR", "-t", "16s",
                "--max-p99", "50", "--data", arguments.data or train, *for_locust,
                "--store", store, "--models", *models, "-H", f"http://127.0.0.1:{server.port}",
            ]  # fmt: skip
            statuses = [
                subprocess.call([*LOCUST, *map(str, options), "--scenario", scenario])
                for scenario in arguments.scenario
            ]
    sys.exit(any(statuses))


def _parabel(*arguments: object) -> None:
    if status := subprocess.call([*PARABEL, *map(str, arguments)], stdout=sys.stderr):
        sys.exit(status)


if __name__ == "__main__":
    main()
