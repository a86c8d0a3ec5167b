"""Replays texts against a running server, and fails on any reply that is not a ranking.

    locust -f loadtests/locustfile.py --headless -u 8 -r 8 -t 10s -H http://127.0.0.1:8000

locust rounds times to milliseconds, so take finer figures from `benchmarks.service`.
"""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from locust import FastHttpUser, events, task

from trainer.catalogue import make_pages
from trainer.progress import silent
from trainer.readers.lines import read_batches

_MOST_TEXTS = 10_000


@events.init_command_line_parser.add_listener
def add_options(parser: Any) -> None:
    parser.add_argument(
        "--data", default="", help="JSON Lines with a `text` in each; synthetic pages by default"
    )


@events.test_start.add_listener
def load_bodies(environment: Any) -> None:
    texts = itertools.islice(read_texts(environment.parsed_options.data), _MOST_TEXTS)
    AdServer.bodies = itertools.cycle([json.dumps({"text": text}) for text in texts])


def read_texts(path: str) -> Iterator[str]:
    if not path:
        yield from (text for text, _ in make_pages(_MOST_TEXTS, seed=1))
        return
    for batch in read_batches(Path(path), "utf-8", silent):
        yield from (json.loads(line)["text"] for _, line in batch if line.strip())


class AdServer(FastHttpUser):
    host = "http://127.0.0.1:8000"
    bodies: Iterator[str]

    @task
    def predict(self) -> None:
        with self.client.post("/predict", next(self.bodies), catch_response=True) as reply:
            if reply.status_code != 200 or "predictions" not in reply.json():
                reply.failure(f"status {reply.status_code}")
