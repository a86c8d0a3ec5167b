"""A synthetic catalogue of a million ads: searching it, and changing it under a server."""

import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path

import psutil

import parabel
from benchmarks.catalogue.ads import Ads, write_synthetic_ads
from benchmarks.catalogue.searches import search_tables
from benchmarks.client import Client, post
from benchmarks.data import Pair
from benchmarks.pages import PAGE, docs_parser, publish, table
from benchmarks.queries import read_test
from benchmarks.service import run, time_requests, wrk
from benchmarks.synthetic import write_rows
from loadtests.servers import PARABEL, running

_N_TEST_ROWS, _N_CHANGED, _N_UPSERTS, _N_WORKERS = 128, 1000, 5, 2
_PATIENCE_SECONDS = 60


async def wait_for_ad(port: int, word: str, label: str) -> float:
    """Until it comes first on each of two connections for every worker."""
    began, n_found, request = time.perf_counter(), 0, post(json.dumps({"text": word}).encode())
    clients = [Client(port) for _ in range(2 * _N_WORKERS)]  # the supervisor spreads them evenly
    while n_found < len(clients):
        if time.perf_counter() - began > _PATIENCE_SECONDS:
            raise SystemExit("the new ad was never served")
        replies = [json.loads((await client.send(request)).body) for client in clients]
        n_found = sum(label in [p["label"] for p in r["predictions"][:1]] for r in replies)
        await asyncio.sleep(0.01)
    for client in clients:
        client.close()
    return time.perf_counter() - began


def change_figures(file: Path, path: Path, ads: Ads, texts: list[str], folder: Path) -> str:
    store, bodies, more = folder / "store", folder / "bodies", folder / "more.csv.gz"
    run("publish", file, store)

    def serve_for_a_while(port: int, **options: object) -> tuple[float, float]:
        """A worker's private megabytes, and the median of one connection's requests in ms."""
        median, _ = time_requests(port, [{"text": text} | options for text in texts], bodies)
        wrk(port, bodies, 2 * _N_WORKERS)
        statuses = (Path(f"/proc/{worker.pid}/status").read_text() for worker in workers)
        return max(int(s.split("RssAnon:")[1].split()[0]) for s in statuses) * 1024 / 1e6, median

    with running([*PARABEL, "serve", store, "--workers", _N_WORKERS]) as server:
        workers, where = psutil.Process(server.process.pid).children(), ads.filter(0.01)[0]
        before, plain = serve_for_a_while(server.port)
        setting, upserts, waits = run("catalogue", store, "--set", path), [], []
        for turn in range(_N_UPSERTS):
            word = f"zorblat{'abcdefghij'[turn] * 3}"
            known = [row["label"] for row in ads.rows[turn :: len(ads.rows) // (_N_CHANGED // 2)]]
            new = [f"{label} new{turn}" for label in known[1 : _N_CHANGED // 2]]
            write_synthetic_ads(more, [*known[: _N_CHANGED // 2], *new, f"{word} drill"], turn)
            upserts.append(run("catalogue", store, "--upsert", more))
            waits.append(asyncio.run(wait_for_ad(server.port, word, f"{word} drill")))
        after, filtered = serve_for_a_while(server.port, where=where)
    size = sum(one.stat().st_size for one in (store / "catalogues").iterdir()) / 1e6
    return table(
        [
            [f"{len(ads.rows):,} synthetic ads", "measured"],
            ["`--set`", f"{setting:.1f} s"],
            ["the catalogue's files", f"{size:,.0f} MB"],
            [
                f"`--upsert` of {_N_CHANGED:,} ads, half of them new: median, and longest",
                f"{statistics.median(upserts):.1f} s, {max(upserts):.1f} s",
            ],
            ["from then until both workers serve a new word: longest", f"{max(waits):.2f} s"],
            [
                "HTTP median: with no catalogue, and under the 1% filter",
                f"{plain:.2f} ms, {filtered:.2f} ms",
            ],
            [
                "a worker's private memory: with no catalogue, and at the end",
                f"{before:.0f} MB, {after:.0f} MB",
            ],
        ]
    )


def main() -> None:
    parser = docs_parser(__doc__)
    parser.add_argument("--ads", type=int, default=10**6)
    parser.add_argument("--model", type=Path, help="one that an earlier run left at this path")
    arguments, _ = parser.parse_known_args()
    with tempfile.TemporaryDirectory(prefix="parabel-bench-") as name:
        train, test, path = (Path(name, end) for end in ("train.jsonl", "test.jsonl", "ads.csv.gz"))
        if not (file := arguments.model or Path(name, "model")).exists():
            write_rows(train, arguments.ads, 2 * arguments.ads)
            run("train", train, "--out", file, "--sources", "trees,words,embeddings")
        write_rows(test, arguments.ads, _N_TEST_ROWS, part="test")
        model, rows = parabel.load(file), read_test(Pair("synthetic", train, test))
        write_synthetic_ads(path, model.labels)
        ads = Ads(model, path)
        tables = search_tables(model, model.with_catalogue(path), ads, rows)
        tables.append(change_figures(file, path, ads, rows.texts, Path(name)))
    names = [f"million {part}" for part in ("recall", "times", "auctions", "changes")]
    publish(dict(zip(names, tables, strict=True)), arguments.docs, PAGE.with_name("catalogue.md"))


if __name__ == "__main__":
    main()
