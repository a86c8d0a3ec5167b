"""Reading a large click log, and `predict --input` beside `predict_many`."""

import csv
import itertools
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import parabel
from benchmarks.data import Pair, chosen_pairs, data_parser
from benchmarks.measure import peak_memory_mb
from benchmarks.pages import publish, table
from loadtests.pages import make_pages
from trainer.readers.lines import read_batches
from trainer.runtime.progress import silent

N_ROUNDS = 3
_READ = """
import sys, time
from trainer.readers.data import GivenData, read_data
from parabel.options import count_threads
began = time.perf_counter()
rows, lists = read_data(GivenData(sys.argv[1], None, None, {}), count_threads(None)).dataset
print(time.perf_counter() - began, len(rows.offsets) - 1, len(lists.labels))
"""
_COMMAND = "from parabel.cli.main import main; main()"
# A child's `ru_maxrss` starts from its parent's, so it reports its own peak.
_PEAK = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))\n"


def run_measured(code: str, *arguments: str | Path) -> tuple[str, float, float]:
    """The first line that it prints, its seconds, and its peak resident megabytes."""
    began = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", _PEAK + code, *arguments], text=True)
    return printed.splitlines()[0], time.perf_counter() - began, peak_memory_mb(printed)


def write_log(path: Path, n_lines: int, lines_a_row: int) -> None:
    """Synthetic. A row's lines lie anywhere in the file, and a tenth as many labels as lines."""
    rng, pages = random.Random(0), list(make_pages(10_000, seed=0))
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label", "weight"])
        for line in range(n_lines):
            row = line * 1_000_003 % n_lines // lines_a_row
            text, label = pages[row % len(pages)][0], rng.randrange(n_lines // 10)
            query = f"{pages[label % len(pages)][1][0]} {label}"
            writer.writerow([f"{text} {row}", query, int(rng.paretovariate(1))])


def log_row(folder: Path, n_lines: int, lines_a_row: int) -> list[str]:
    write_log(log := folder / "log.csv", n_lines, lines_a_row)
    printed, _, peak = run_measured(_READ, log)
    seconds, *counts = map(float, printed.split())
    sizes = (n_lines, *counts, log.stat().st_size / 1e6)
    return [*(f"{size:,.0f}" for size in sizes), f"{seconds:.1f}", f"{peak:,.0f}"]


def write_texts(path: Path, texts: list[str], n_rows: int) -> None:
    rows = enumerate(itertools.islice(itertools.cycle(texts), n_rows))
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows(itertools.chain([("id", "text")], rows))
        else:
            file.writelines(json.dumps({"id": str(i), "text": text}) + "\n" for i, text in rows)


def predict_rows(pair: Pair, folder: Path) -> list[list[str]]:
    """Each command is timed whole, and `predict_many` just before and after it."""
    model = parabel.train(pair.train, label_file=pair.label_file)
    model.save(folder / "m")
    lines = (line for batch in read_batches(pair.test, "utf-8", silent) for _, line in batch)
    texts = [json.loads(line)["text"] for line in lines if line.strip()]
    n_rows = 300_000 if statistics.mean(map(len, texts)) < 300 else 100_000
    many = list(itertools.islice(itertools.cycle(texts), n_rows))

    def time_many() -> float:
        began = time.perf_counter()
        model.predict_many(many)
        return time.perf_counter() - began

    def run(source: str, out: str) -> tuple[str, float, float]:
        files = "--input", folder / f"in.{source}", "--out", folder / f"out.{out}"
        return run_measured(_COMMAND, "predict", folder / "m", *files)

    rows, before = [], time_many()
    for source, out in (("jsonl", "jsonl"), ("jsonl", "csv"), ("csv", "parquet")):
        write_texts(folder / f"in.{source}", texts, n_rows)
        turns = []
        for _ in range(N_ROUNDS):
            _, seconds, peak = run(source, out)
            after = time_many()
            turns.append((seconds, 2 * seconds / (before + after), peak))
            before = after
        seconds, ratio, peak = map(statistics.median, zip(*turns, strict=True))
        figures = f"{n_rows / seconds:,.0f}", f"{ratio:.2f}×", f"{peak:,.0f}"
        rows.append(
            [f"`{pair.name}`, {n_rows:,} rows" * (not rows), f"{source} to {out}", *figures]
        )
    return rows


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    logs = [["lines", "rows", "labels", "file, MB", "seconds", "peak memory, MB"]]
    runs = [["set", "formats", "rows/s", "time over `predict_many`'s", "peak memory, MB"]]
    with tempfile.TemporaryDirectory() as name:
        log_row(Path(name), 1000, 5)  # so that no kernel is compiled later
        logs += [log_row(Path(name), *size) for size in ((10**6, 5), (10**7, 5), (10**7, 1))]
        for pair in chosen_pairs(arguments, ["products", "library"]):
            runs += predict_rows(pair, Path(name))
    publish({"logs": table(logs), "files": table(runs)}, arguments.docs)


if __name__ == "__main__":
    main()
