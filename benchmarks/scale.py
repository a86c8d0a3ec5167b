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
from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

import parabel
from benchmarks.catalogue.ads import synthetic_filter, write_synthetic_ads
from benchmarks.environments import ROOT
from benchmarks.measure import median_query_time
from benchmarks.pages import docs_parser, publish, table
from benchmarks.service import run, time_requests
from benchmarks.synthetic import write_rows
from loadtests.servers import PARABEL, running
from model_store.model.settings import SOURCES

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
    began, used, written = time.perf_counter(), shutil.disk_usage(folder).used, _bytes_written()
    command = [*PARABEL, "train", data, "--out", model, "--work-dir", folder]
    with subprocess.Popen([*command, "--sources", ",".join(SOURCES)]) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            now = {"disk_gb": (shutil.disk_usage(folder).used - used) / 1e9}
            for key, field in (("private_gb", "RssAnon"), ("resident_gb", "VmHWM")):
                now[key] = sum(map(int, re.findall(rf"{field}:\s+(\d+)", status))) * 1024 / 1e9
            peaks = {key: max(peaks[key], now[key]) for key in peaks}
            time.sleep(0.1)
    if process.returncode:
        raise SystemExit("training failed")
    return peaks | {
        "train_s": time.perf_counter() - began,
        "written_gb": (_bytes_written() - written) / 1e9,
        "model_gb": model.stat().st_size / 1e9,
    }


def _bytes_written() -> int:
    """By this process and its ended children, less what was deleted before it reached the disk."""
    counts = dict(re.findall(r"(\w+): (\d+)", Path("/proc/self/io").read_text()))
    return int(counts["write_bytes"]) - int(counts["cancelled_write_bytes"])


def measure_serving(model: Path, test: Path) -> Figures:
    """From a store: first alone, and then with a catalogue that has an ad for each label."""
    store, ads = model.with_name("store"), model.with_name("ads.csv.gz")
    texts = [json.loads(line)["text"] for line in test.read_text().splitlines()]

    def time_texts(name: str, options: Callable[[int], dict[str, object]]) -> Figures:
        requests = [{"text": text} | options(i) for i, text in enumerate(texts)]
        times = time_requests(port, requests, test.with_name("bodies"))
        return dict(zip((f"{name}p50_ms", f"{name}p99_ms"), times, strict=True))

    shutil.rmtree(store, ignore_errors=True)
    run("publish", model, store)
    began = time.perf_counter()
    with running([*PARABEL, "serve", store]) as (_, port, _):
        figures = {"ready_s": time.perf_counter() - began} | time_texts("", lambda _: {})
    write_synthetic_ads(ads, parabel.load(model).labels)
    figures["set_s"] = run("catalogue", store, "--set", ads)
    with running([*PARABEL, "serve", store]) as (_, port, _):
        figures |= time_texts("all_", lambda _: {})
        figures |= time_texts("few_", lambda _: {"where": synthetic_filter(0.01)})
        figures |= time_texts("new_", lambda i: {"where": synthetic_filter(0.01 + 1e-9 * i)})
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


def training_table(results: list[Figures]) -> str:
    header = [
        "synthetic labels", "rows", "`train`, s", "memory, GB", "with mapped files", "disk, GB",
        "written, GB", "model, GB", "bytes a label", "P@1",
    ]  # fmt: skip
    sizes = "private_gb", "resident_gb", "disk_gb", "written_gb", "model_gb"
    rows = (
        [
            f"{r['labels']:,}", f"{r['rows']:,}", f"{r['train_s']:,.1f}",
            *(f"{r[key]:.2f}" for key in sizes),
            f"{1e9 * r['model_gb'] / r['labels']:,.0f}", f"{r['P@1']:.1f}",
        ]
        for r in results
    )  # fmt: skip
    return table([header, *rows])


def serving_table(results: list[Figures]) -> str:
    header = [
        "synthetic labels", "ready, s", "HTTP median / p99, ms", "`catalogue --set`, s",
        "HTTP with that catalogue, ms", "under a 1% filter, ms", "under a new one each time, ms",
    ]  # fmt: skip

    def row(r: Figures) -> list[str]:
        plain, *rest = (
            f"{r[f'{n}p50_ms']:.2f} / {r[f'{n}p99_ms']:.2f}" for n in ("", "all_", "few_", "new_")
        )
        return [f"{r['labels']:,}", f"{r['ready_s']:.1f}", plain, f"{r['set_s']:.1f}", *rest]

    return table([header, *map(row, results)])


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
    tables = {"sizes": training_table, "serving": serving_table, "words": words_table}
    publish({name: make(ordered) for name, make in tables.items()}, arguments.docs, PAGE)
    plot(ordered, (PAGE if arguments.docs else _RESULTS).with_name("scale.png"))


if __name__ == "__main__":
    main()
