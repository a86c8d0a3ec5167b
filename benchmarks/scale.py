"""`train`, `evaluate` and `serve` on synthetic data, from thousands of labels to millions."""

import contextlib
import itertools
import json
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from matplotlib.figure import Figure

import parabel
from benchmarks.environments import ROOT
from benchmarks.measure import median_query_time
from benchmarks.pages import docs_parser, publish, table
from benchmarks.service import N_ROUNDS, wrk
from benchmarks.synthetic import write_rows
from loadtests.servers import PARABEL, running

PAGE = ROOT / "docs" / "scale.md"
_RESULTS = ROOT / ".bench" / "scale.json"
_SIZES = "10000", "100000", "1000000"
_N_TEST_ROWS, _N_COMMON = 10_000, 10
_PANELS = {
    "training, s": {"train_s": None},
    "memory, GB": {"resident_gb": "with mapped files", "private_gb": "without"},
    "model, GB": {"model_gb": None},
    "HTTP, ms": {"p99_ms": "p99", "p50_ms": "median"},
}

Figures = dict[str, float]


def measure_training(data: Path, model: Path) -> Figures:
    """Memory and disk are read ten times a second."""
    folder, peaks = model.parent, {"private_gb": 0.0, "resident_gb": 0.0, "disk_gb": 0.0}
    began, used = time.perf_counter(), shutil.disk_usage(folder).used
    command = [*PARABEL, "train", data, "--out", model, "--work-dir", folder]
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            now = {"disk_gb": (shutil.disk_usage(folder).used - used) / 1e9}
            for key, field in (("private_gb", "RssAnon"), ("resident_gb", "VmHWM")):
                now[key] = sum(map(int, re.findall(rf"{field}:\s+(\d+)", status))) * 1024 / 1e9
            peaks = {key: max(peaks[key], now[key]) for key in peaks}
            time.sleep(0.1)
    if process.returncode:
        raise SystemExit("training failed")
    return peaks | {"train_s": time.perf_counter() - began, "model_gb": model.stat().st_size / 1e9}


def measure_serving(model: Path, test: Path) -> Figures:
    bodies = test.with_name("bodies")
    rows = map(json.loads, test.read_text().splitlines())
    bodies.write_text("".join(json.dumps({"text": row["text"]}) + "\n" for row in rows))
    began = time.perf_counter()
    with running([*PARABEL, "serve", model]) as (_, port, _):
        figures = {"ready_s": time.perf_counter() - began}
        rounds = [wrk(port, bodies, 1) for _ in range(N_ROUNDS)]
    for name in ("p50", "p99"):
        figures[f"{name}_ms"] = statistics.median(run[f"{name}_us"] for run in rounds) / 1000
    metrics = json.loads(subprocess.check_output([*PARABEL, "evaluate", model, test, "--json"]))
    return figures | {"P@1": metrics["P@1"]}


def measure_common_words(path: Path) -> Figures:
    """In Python: one of the words that most labels have, and then three of them."""
    model = parabel.load(path)
    some = model.labels[:: len(model.labels) // 100_000 + 1]
    counts = Counter(word for label in some for word in label.split()).most_common(_N_COMMON)
    words = [word for word, _ in counts]
    triples = list(map(" ".join, itertools.combinations(words, 3)))
    return {
        "with_word": len(model.labels) * statistics.median(n for _, n in counts) / len(some),
        "word_us": 1e6 * median_query_time(model.predict, words),
        "words_us": 1e6 * median_query_time(model.predict, triples),
    }


def measure(n_labels: int, n_rows: int, folder: Path) -> Figures:
    train, test, model = (folder / name for name in ("train.jsonl", "test.jsonl", "model"))
    write_rows(train, n_labels, n_rows)
    write_rows(test, n_labels, _N_TEST_ROWS, part="test")
    figures = {"labels": n_labels, "rows": n_rows} | measure_training(train, model)
    print(figures, flush=True)
    return figures | measure_serving(model, test) | measure_common_words(model)


def figures_table(results: list[Figures]) -> str:
    header = [
        "synthetic labels", "rows", "`train`, s", "memory, GB", "with mapped files", "disk, GB",
        "model, GB", "bytes a label", "P@1", "ready, s", "HTTP median, ms", "p99, ms",
    ]  # fmt: skip
    rows = (
        [
            f"{r['labels']:,}", f"{r['rows']:,}", f"{r['train_s']:,.1f}",
            *(f"{r[key]:.2f}" for key in ("private_gb", "resident_gb", "disk_gb", "model_gb")),
            f"{1e9 * r['model_gb'] / r['labels']:,.0f}", f"{r['P@1']:.1f}", f"{r['ready_s']:.1f}",
            f"{r['p50_ms']:.2f}", f"{r['p99_ms']:.2f}",
        ]
        for r in results
    )  # fmt: skip
    return table([header, *rows])


def words_table(results: list[Figures]) -> str:
    header = ["synthetic labels", "labels that have the word", "one word, µs", "three words, µs"]
    keys = "labels", "with_word", "word_us", "words_us"
    return table([header, *([f"{r[key]:,.0f}" for key in keys] for r in results)])


def plot(results: list[Figures], path: Path) -> None:
    figure = Figure(figsize=(13, 3.2), layout="constrained")
    for panel, (title, lines) in zip(figure.subplots(1, 4), _PANELS.items(), strict=True):
        for key, name in lines.items():
            panel.loglog(
                *zip(*((r["labels"], r[key]) for r in results), strict=True), "o-", label=name
            )
        panel.set_title(title, loc="left")
        panel.set_xlabel("synthetic labels")
        panel.grid(alpha=0.3)
        if len(lines) > 1:
            panel.legend()
    panel.set(yscale="linear", ylim=(0, None))
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = docs_parser(__doc__)
    parser.add_argument(
        "sizes", nargs="*", default=_SIZES, metavar="LABELS[:ROWS]",
        help="rows are twice the labels by default; sizes from earlier runs stay in the table",
    )  # fmt: skip
    arguments = parser.parse_args()
    if not shutil.which("wrk"):
        raise SystemExit("this benchmark needs wrk on the PATH")
    results: dict[str, Figures] = {}
    with contextlib.suppress(FileNotFoundError):
        results = json.loads(_RESULTS.read_text())
    _RESULTS.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="parabel-bench-") as name:
        measure(2000, 4000, Path(name))  # so that no compile is timed
        for size in arguments.sizes:
            labels, _, rows = size.partition(":")
            results[labels] = measure(int(labels), int(rows or 2 * int(labels)), Path(name))
            _RESULTS.write_text(json.dumps(results))
    ordered = sorted(results.values(), key=lambda figures: figures["labels"])
    publish({"sizes": figures_table(ordered), "words": words_table(ordered)}, arguments.docs, PAGE)
    plot(ordered, (PAGE if arguments.docs else _RESULTS).with_name("scale.png"))


if __name__ == "__main__":
    main()
