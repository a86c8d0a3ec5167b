"""Rounds of requests, each held to Python's answer and to the prediction log."""

import asyncio
import itertools
import json
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import psutil

import parabel
from benchmarks.client import Client, Outcome
from benchmarks.soak.cases import SHARES, Case, Ids, ids_of, make_case, ranking_of, rankings_of
from benchmarks.soak.changes import Changer
from benchmarks.soak.growth import Samples, take_sample
from loadtests.servers import PARABEL, running

N_CONNECTIONS = 4
A_ROUND = 200  # requests, during which the store changes
PAUSE_SECONDS = 0.04  # after each reply, so there are under 100 requests a second
_REPLY_SECONDS = 120


@dataclass
class Findings:
    changes: Counter[str]
    sent: Counter[str] = field(default_factory=Counter)
    served: Counter[int] = field(default_factory=Counter)  # rows, by a hash of their log lines
    faults: Counter[str] = field(default_factory=Counter)
    samples: Samples = field(default_factory=lambda: defaultdict(list))


def check(
    case: Case, outcome: Outcome, models: dict[Ids, parabel.Model], found: Findings, request_id: str
) -> None:
    if outcome.status != case.status:
        found.faults[f"a `{case.kind}` request got status {outcome.status}"] += 1
    elif case.rows:
        ids, rankings = rankings_of(case.kind, outcome.body)
        for row, ranking in zip(case.rows, rankings, strict=True):
            found.served[hash((request_id, ids, *ranking))] += 1
            options = {name: value for name, value in row.items() if name != "text"}
            expected = models[ids].predict(row.get("text"), **options)
            if ranking != [(each.label, each.score) for each in expected]:
                found.faults[f"a `{case.kind}` reply differs from the model that it names"] += 1


def check_log(folder: Path, found: Findings) -> None:
    """The client gives no id to the requests that it drops."""
    logged = Counter[int]()
    for path in folder.glob("*.jsonl"):
        with path.open("rb") as file:
            for line in map(json.loads, file):
                if line["request_id"]:
                    logged[hash((line["request_id"], ids_of(line), *ranking_of(line)))] += 1
    found.faults += {
        "a row that was served is not in the prediction log": (found.served - logged).total(),
        "a line of the prediction log was not served": (logged - found.served).total(),
    }


async def send_all(
    port: int, cases: Iterator[tuple[str, Case]], pause: float
) -> list[tuple[str, Case, Outcome]]:
    """Each case comes with its request's id."""
    client, replies = Client(port), []
    for request_id, case in cases:
        if case.kind == "dropped":
            _, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(case.request)
            writer.close()
            await writer.wait_closed()
        else:
            header = f"\r\nx-request-id: {request_id}\r\n".encode()
            sending = client.send(case.request.replace(b"\r\n", header, 1))
            replies.append((request_id, case, await asyncio.wait_for(sending, _REPLY_SECONDS)))
        await asyncio.sleep(pause)
    client.close()
    return replies


async def soak(
    files: list[Path],
    texts: list[str],
    folder: Path,
    goes_on: Callable[[], bool],
    pause: float = PAUSE_SECONDS,
) -> Findings:
    """Model i of `files` has learnt the clicks of hour i on these `texts`."""
    store, log = folder / "store", folder / "log"
    changer, chance = Changer(store, files, texts, len(files)), random.Random(0)
    found, request_ids = Findings(changer.counts), map(str, itertools.count())
    changer.change()
    # On a busy machine, a request that waits its turn is not lost.
    options = ["--workers", 2, "--max-wait", 60, "--prediction-log", log]
    with running([*PARABEL, "serve", store, *options]) as server:
        while goes_on():
            kinds = chance.choices(list(SHARES), list(SHARES.values()), k=A_ROUND)
            found.sent.update(kinds)
            cases = ((next(request_ids), make_case(kind, texts, chance)) for kind in kinds)
            senders = (send_all(server.port, cases, pause) for _ in range(N_CONNECTIONS))
            _, *replies = await asyncio.gather(asyncio.to_thread(changer.change), *senders)
            for request_id, case, outcome in itertools.chain(*replies):
                check(case, outcome, changer.models, found, request_id)
            await asyncio.sleep(10 * pause)  # for the server to close its ends
            take_sample(psutil.Process(server.process.pid), found.samples)
        lines = map(json.loads, server.log.read_text().splitlines())
        found.faults.update(f"logged: {x['message']}" for x in lines if x["level"] != "info")
    check_log(log, found)
    return found
