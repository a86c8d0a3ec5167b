"""The product as a user runs it: `train`, `evaluate` and `serve`, with texts sent by wrk."""

import contextlib
import http.client
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.data import Pair, chosen_pairs, data_parser
from benchmarks.environments import ROOT
from benchmarks.measure import repeats, timed
from benchmarks.pages import publish, table
from loadtests.servers import PARABEL, running
from trainer.readers.lines import read_batches
from trainer.runtime.progress import silent

WRK_SECONDS, N_ROUNDS = 2, 7
_TRAINING_SECONDS = 40


def wrk(port: int, bodies: Path, connections: int) -> dict[str, float]:
    script, url = ROOT / "benchmarks" / "requests.lua", f"http://127.0.0.1:{port}/predict"
    command = ["wrk", "-t1", f"-c{connections}", f"-d{WRK_SECONDS}s", "-s", script, url, bodies]
    figures = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    if figures["errors"]:
        raise SystemExit(f"{figures['errors']} requests failed")
    return figures


def time_requests(port: int, requests: list[dict[str, Any]], bodies: Path) -> tuple[float, float]:
    """One at a time: the median and p99, in ms. It writes them to `bodies`."""
    bodies.write_text("".join(json.dumps(request) + "\n" for request in requests))
    rounds = [wrk(port, bodies, 1) for _ in range(N_ROUNDS)]
    median, p99 = (statistics.median(one[key] for one in rounds) for key in ("p50_us", "p99_us"))
    return median / 1000, p99 / 1000


def run(*arguments: object) -> float:
    """The seconds that a `parabel` command takes."""
    command = [*PARABEL, *map(str, arguments)]
    return timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))[0]


def train(data: Path, pair: Pair, model: Path, *flags: str) -> tuple[float, float]:
    """The whole command's seconds, and its peak resident megabytes."""
    names = ["--label-file", pair.label_file] if pair.label_file else []
    began = time.perf_counter()
    with subprocess.Popen(
        [*PARABEL, "train", data, "--out", model, *names, *flags], stdout=sys.stderr
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"training on {data} failed")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def served_p5(port: int, rows: list[dict[str, Any]]) -> float:
    hits = 0
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for row in rows:
            connection.request(
                "POST", "/predict", json.dumps({"text": row["text"], "k": 5}).encode()
            )
            predictions = json.load(connection.getresponse())["predictions"]
            hits += len({p["label"] for p in predictions} & {str(x).strip() for x in row["labels"]})
    return 100 * hits / (5 * len(rows))


def measure_http(pair: Pair, model: Path, bodies: Path) -> list[str]:
    lines = (line for batch in read_batches(pair.test, "utf-8", silent) for _, line in batch)
    rows = [row for row in map(json.loads, filter(str.strip, lines)) if row["labels"]]
    bodies.write_text("".join(json.dumps({"text": row["text"]}) + "\n" for row in rows))
    empty_server = running([sys.executable, "-m", "benchmarks.empty_server"])
    with running([*PARABEL, "serve", model]) as (_, port, _), empty_server as (_, empty_port, _):
        p5 = served_p5(port, rows)
        loads = [(port, 1), (port, 16), (empty_port, 16)]  # in turn, so that noise falls on all
        rounds = [[wrk(to, bodies, n) for to, n in loads] for _ in range(N_ROUNDS)]
    one, many, empty = (
        {name: statistics.median(run[name] for run in runs) for name in runs[0]}
        for runs in zip(*rounds, strict=True)
    )
    return [
        f"`{pair.name}`", f"{one['p50_us']:,}", f"{one['p99_us']:,}", f"{many['rate']:,}",
        f"{empty['rate']:,}", f"{many['rate'] / empty['rate']:.2f}", f"{p5:.2f}",
    ]  # fmt: skip


def measure_training(pair: Pair, model: Path) -> list[float]:
    """Median seconds with the defaults and with `--no-rerank`, and the defaults' peak memory."""
    train(pair.test, pair, model)  # so that no compile is timed
    rounds: list[tuple[float, float, float]] = []
    for _ in repeats(_TRAINING_SECONDS):
        unranked, _ = train(pair.train, pair, model, "--no-rerank")
        seconds, peak = train(pair.train, pair, model)
        rounds.append((seconds, unranked, peak))
    return [statistics.median(figures) for figures in zip(*rounds, strict=True)]


def measure_commands(pair: Pair, model: Path) -> list[str]:
    seconds, unranked, peak = measure_training(pair, model)
    metrics = json.loads(
        subprocess.check_output([*PARABEL, "evaluate", model, pair.test, "--json"])
    )
    return [
        f"`{pair.name}`", *(f"{metrics[f'P@{k}']:.2f}" for k in (1, 3, 5)), f"{seconds:.1f}",
        f"{unranked:.1f}", f"{peak:,.0f}", f"{model.stat().st_size / 1e6:.1f}",
    ]  # fmt: skip


def measure_first_run(pair: Pair, model: Path) -> str:
    """What an empty kernel cache adds to each command."""

    def times() -> tuple[float, float]:
        training, _ = train(pair.test, pair, model)
        began = time.perf_counter()
        with running([*PARABEL, "serve", model]):
            return training, time.perf_counter() - began

    os.environ["NUMBA_CACHE_DIR"] = str(model.parent / "kernels")
    cold, warm = times(), times()
    return (
        f"With no kernels cached, the first `train` takes {cold[0] - warm[0]:.0f} s longer and the "
        f"first `serve` {cold[1] - warm[1]:.0f} s longer.\n"
    )


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    if not shutil.which("wrk"):
        raise SystemExit("this benchmark needs wrk on the PATH")
    pairs = chosen_pairs(arguments, ["queries", "products", "wordnet", "library", "bibtex"])
    commands = [[
        "set", "P@1", "P@3", "P@5", "`train`, s", "with `--no-rerank`", "peak memory, MB",
        "model, MB",
    ]]  # fmt: skip
    requests = [[
        "set", "median, µs", "p99, µs", "requests/s", "empty handler", "share",
        "served P@5",
    ]]  # fmt: skip
    with tempfile.TemporaryDirectory(prefix="parabel-bench-") as name:
        model = Path(name, "model")
        for pair in pairs:
            commands.append(measure_commands(pair, model))
            if {".jsonl", ".ndjson"} & set(pair.test.suffixes):
                requests.append(measure_http(pair, model, Path(name, "bodies")))
        first_run = measure_first_run(pairs[0], model)
    sections = {"commands": f"{table(commands)}\n{first_run}", "http": table(requests)}
    publish(sections, arguments.docs)


if __name__ == "__main__":
    main()
