"""The service in trouble: swaps under load, a killed worker, big requests, overload and memory."""

import asyncio
import contextlib
import gc
import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
import psutil
import uvloop

import parabel
from benchmarks.client import (
    Client,
    Outcome,
    OverrunError,
    closed_loop,
    get,
    open_loop,
    post,
    until,
)
from benchmarks.data import chosen_pairs, data_parser
from benchmarks.pages import publish, table
from loadtests.rows import read_requests
from loadtests.servers import PARABEL, Running, running
from loadtests.tally import percentile_ms
from model_store.store.storage.contract import LEDGER_NAME

N_SWAPS, N_CONNECTIONS, N_TEXTS = 20, 8, 500
OVERLOAD, OVERLOAD_SECONDS = 3, 15
_LONG_TEXT_BYTES, _BIG_TEXT_BYTES = 20_000, 1_000_000

Rows = list[list[str]]


def requests_of(texts: list[str], **options: int) -> Iterator[bytes]:
    return itertools.cycle([post(json.dumps({"text": text, **options}).encode()) for text in texts])


def joined(texts: list[str], n_bytes: int, count: int) -> list[str]:
    each = n_bytes * len(texts) // sum(len(text) + 1 for text in texts) + 1
    endless = itertools.cycle(texts)
    return [" ".join(itertools.islice(endless, each)) for _ in range(count)]


def times(outcomes: list[Outcome]) -> str:
    seconds = [outcome.seconds for outcome in outcomes]
    return " / ".join(f"{percentile_ms(seconds, percent):.2f}" for percent in (50, 99, 100)) + " ms"


def count_lost(outcomes: list[Outcome]) -> str:
    return f"{sum(outcome.status != 200 for outcome in outcomes):,} of {len(outcomes):,}"


def private_mb(process: psutil.Process) -> float:
    """What no other process has mapped."""
    return process.memory_full_info().uss / 1e6


async def swaps(server: Running, store: Path, models: list[Path], texts: list[str]) -> Rows:
    expected = {
        (model.model_id, request): [prediction._asdict() for prediction in model.predict(text)]
        for model in map(parabel.load, models)
        for text, request in zip(texts, requests_of(texts), strict=False)
    }
    moved_at = []

    async def publisher() -> None:
        for model in itertools.islice(itertools.cycle(models), N_SWAPS):
            command = [*PARABEL, "publish", model, store, "--keep", "1"]
            await asyncio.to_thread(subprocess.run, command, check=True, capture_output=True)
            moved_at.append((store / LEDGER_NAME).stat().st_mtime)
            await asyncio.sleep(2)

    publishing = asyncio.create_task(publisher())
    outcomes = await closed_loop(
        server.port, requests_of(texts), lambda: not publishing.done(), N_CONNECTIONS
    )
    await publishing
    answered = [(o, msgspec.json.decode(o.body)) for o in outcomes if o.status == 200]
    n_wrong = sum(r["predictions"] != expected[r["model_id"], o.request] for o, r in answered)
    ids = itertools.cycle([parabel.load(model).model_id for model in models])
    delays = [
        max(o.sent_at for o, r in answered if o.sent_at < end and r["model_id"] != new) - start
        for start, end, new in zip(moved_at, [*moved_at[1:], time.time()], ids, strict=False)
    ]
    mapped = [
        sum(".parabel" in mapping.path for mapping in worker.memory_maps())
        for worker in psutil.Process(server.process.pid).children()
    ]
    return [
        [f"{N_SWAPS} swaps: requests lost", count_lost(outcomes)],
        ["replies that differ from the model that they name", f"{n_wrong:,}"],
        ["from the pointer's move until both workers have swapped, median / most",
         f"{statistics.median(delays):.2f} / {max(delays):.2f} s"],
        ["latency meanwhile", times(outcomes)],
        ["models that each worker has mapped afterwards", " and ".join(map(str, mapped))],
    ]  # fmt: skip


async def killed_worker(server: Running, texts: list[str]) -> Rows:
    load = asyncio.create_task(
        closed_loop(server.port, requests_of(texts), until(8), N_CONNECTIONS)
    )
    await asyncio.sleep(1)
    supervisor = psutil.Process(server.process.pid)
    victim = supervisor.children()[0]
    n_its_own, killed_at = len(victim.net_connections("tcp")), time.monotonic()
    victim.kill()
    while "worker_replaced" not in server.log.read_text() and not load.done():
        await asyncio.sleep(0.02)
    seconds = time.monotonic() - killed_at
    await asyncio.sleep(1)
    shares = [len(worker.net_connections("tcp")) for worker in supervisor.children()]
    return [
        [f"a worker with {n_its_own} connections is killed: requests lost", count_lost(await load)],
        ["until its replacement is ready", f"{seconds:.1f} s"],
        ["connections of each worker a second later", " and ".join(map(str, shares))],
    ]


async def big_beside_small(port: int, texts: list[str]) -> Rows:
    batch = {"requests": [{"text": text, "k": 1000, "beam": 200} for text in texts[:256]]}
    loads = {
        "texts of 1 MB": requests_of(joined(texts, _BIG_TEXT_BYTES, 2)),
        "bodies of 2 million numbers": itertools.repeat(
            post(b'{"vector": [1%s]}' % (b",1" * 2_000_000))
        ),
        "batches of 256 with k 1000": itertools.repeat(
            post(json.dumps(batch).encode(), "/predict/batch")
        ),
    }
    alone = await closed_loop(port, requests_of(texts), until(4), pause=0.002)
    rows = [["small requests, alone", times(alone)]]
    for name, big in loads.items():
        small, large = await asyncio.gather(
            closed_loop(port, requests_of(texts), until(6), pause=0.002),
            closed_loop(port, big, until(6)),
        )
        each = 1000 * statistics.median(outcome.seconds for outcome in large)
        rows.append([f"beside {name}, which take {each:.0f} ms each", times(small)])
    return rows


async def overload(port: int, texts: list[str]) -> Rows:
    costly = requests_of(joined(texts, _LONG_TEXT_BYTES, 50), beam=200)
    usual = await closed_loop(port, costly, until(2))
    rate = len(await closed_loop(port, costly, until(4), 4)) / 4
    offered, probes, small = await asyncio.gather(
        open_loop(port, costly, OVERLOAD * rate, OVERLOAD_SECONDS),
        closed_loop(port, itertools.repeat(get("/readyz")), until(OVERLOAD_SECONDS), pause=0.05),
        closed_loop(port, requests_of(texts), until(OVERLOAD_SECONDS), pause=0.01),
    )
    cleared = max(o.sent_at + o.seconds for o in offered) - max(o.sent_at for o in offered)
    after = await closed_loop(port, costly, until(2))
    served, shed = ([o for o in offered if o.status == status] for status in (200, 503))
    return [
        [f"costly requests, of which it can serve {rate:,.0f} a second", times(usual)],
        [f"{OVERLOAD} times as many, open-loop, for {OVERLOAD_SECONDS} s: served / shed / other",
         f"{len(served):,} / {len(shed):,} / {len(offered) - len(served) - len(shed):,}"],
        ["those served", times(served)],
        ["those shed", times(shed)],
        ["probes meanwhile", f"{times(probes)}; {count_lost(probes)} failed"],
        ["small requests meanwhile", f"{times(small)}; {count_lost(small)} failed"],
        ["from the last request sent to the last reply", f"{cleared:.2f} s"],
        ["costly requests in the two seconds after that", times(after)],
    ]  # fmt: skip


async def count_searches(port: int) -> int:
    with contextlib.closing(Client(port)) as client:
        scrape = await client.send(get("/metrics"))
    return int(float(re.findall(rb"parabel_search_seconds_count\S+ (\S+)", scrape.body)[0]))


async def deadlines(
    port: int, kind: str, texts: list[str], timeout_ms: int, **options: int
) -> Rows:
    """The rate that it can serve is measured without deadlines. After an overrun it sends less."""
    rate = len(await closed_loop(port, requests_of(texts, **options), until(4), 16)) / 4
    timed, rows = requests_of(texts, timeout_ms=timeout_ms, **options), []
    for factor in (OVERLOAD, 2, 1.5):
        load = f"{factor} times {rate:,.0f} {kind} requests a second"
        load, n_before = f"{load}, with `timeout_ms` {timeout_ms}", await count_searches(port)
        try:
            offered = await open_loop(port, timed, factor * rate, OVERLOAD_SECONDS)
        except OverrunError as error:
            rows.append([load, f"given up: {error}"])
            continue
        served, late = ([o for o in offered if o.status == status] for status in (200, 504))
        n_searched = await count_searches(port) - n_before
        return [
            *rows,
            [f"{load}: served / 504 / other",
             f"{len(served):,} / {len(late):,} / {len(offered) - len(served) - len(late):,}"],
            ["those served", times(served)],
            ["those that got 504", times(late)],
            ["searches run for those", f"{n_searched - len(served):,}"],
        ]  # fmt: skip
    return rows


async def worker_memory(source: Path, texts: list[str]) -> tuple[float, float]:
    """The private megabytes of the larger of two workers that have served, and the supervisor's."""
    with running([*PARABEL, "serve", source, "--workers", 2]) as server:
        await closed_loop(server.port, requests_of(texts), until(3), N_CONNECTIONS)
        supervisor = psutil.Process(server.process.pid)
        return max(map(private_mb, supervisor.children())), private_mb(supervisor)


async def measure(folder: Path, models: list[Path], texts: list[str]) -> Rows:
    store, demo = folder / "store", folder / "demo"
    subprocess.run([*PARABEL, "publish", models[-1], store], check=True, stdout=sys.stderr)
    subprocess.run([*PARABEL, "demo", "--publish", demo], check=True, capture_output=True)
    with running([*PARABEL, "serve", store, "--workers", 2]) as server:
        rows = await swaps(server, store, models, texts) + await killed_worker(server, texts)
    with running([*PARABEL, "serve", store]) as server:
        rows += await big_beside_small(server.port, texts) + await overload(server.port, texts)
        rows += await deadlines(
            server.port, "costly", joined(texts, _LONG_TEXT_BYTES, 50), 50, beam=200
        )
        rows += await deadlines(server.port, "small", texts, 10)
    (ours, supervisor), (demos, _) = [await worker_memory(s, texts) for s in (models[0], demo)]
    size = models[0].stat().st_size / 1e6
    return [
        *rows,
        [
            f"private memory of one of two workers, with this model of {size:.0f} MB",
            f"{ours:.0f} MB",
        ],
        ["with the demo's model", f"{demos:.0f} MB"],
        ["of the supervisor", f"{supervisor:.0f} MB"],
    ]


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    pair = chosen_pairs(arguments, ["wordnet"])[0]
    texts = [row["text"] for row in read_requests(pair.test)[:N_TEXTS] if "text" in row]
    if not texts:
        print(f"{pair.name} has no text, so this benchmark is left out.", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory(prefix="parabel-bench-") as name:
        models = [Path(name, f"{seed}.parabel") for seed in range(2)]
        for seed, model in enumerate(models):
            parabel.train(pair.train, seed=seed).save(model)
        gc.disable()  # the client's own pauses would be counted as the server's
        rows = uvloop.run(measure(Path(name), models, texts))
    publish({"operations": table([[f"on `{pair.name}`", "measured"], *rows])}, arguments.docs)


if __name__ == "__main__":
    main()
