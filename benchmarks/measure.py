"""One measurement of one system, in a fresh process of that system's own environment.

`benchmarks.peers` runs it as: measure SYSTEM STEP MODE FOLDER RESULT.json
"""

import importlib
import itertools
import json
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

N_SINGLE_ROWS = 1000
_REPEAT_SECONDS, _MOST_REPEATS = 4.0, 7
_N_TURNS, _N_ROUNDS, _N_TIMED = 15, 7, 2000


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def repeats(seconds: float) -> Iterator[None]:
    """Quick work is repeated for this long, since one stall would be most of its time."""
    deadline = time.perf_counter() + seconds
    for _ in range(_MOST_REPEATS):
        yield
        if time.perf_counter() >= deadline:
            return


def median_time(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    times: list[float] = []
    for _ in repeats(_REPEAT_SECONDS):
        seconds, result = timed(work, *arguments)
        times.append(seconds)
    return statistics.median(times), result


def median_query_time(query: Callable[[Any], Any], rows: list[Any]) -> float:
    """Over as many seconds for every system. A thousand quick queries would fit in one stall."""
    times: list[float] = []
    deadline = time.perf_counter() + _REPEAT_SECONDS
    for row in itertools.cycle(rows):
        times.append(timed(query, row)[0])
        if len(times) >= N_SINGLE_ROWS and time.perf_counter() >= deadline:
            break
    return statistics.median(times)


def median_times(searches: Iterable[Callable[[str], Any]], texts: list[str]) -> np.ndarray:
    """Rounds by searches, in µs. They take turns, so that noise falls on all."""
    searches, texts = list(searches), texts[:_N_TIMED]
    return 1e6 * np.array([
        [statistics.median(timed(search, text)[0] for text in texts) for search in searches]
        for _ in range(_N_ROUNDS)
    ])  # fmt: skip


def median_ratio(slow: Callable[[], Any], quick: Callable[[], Any]) -> float:
    """Timed in turn, since the machine's speed drifts by a fifth within seconds."""
    return statistics.median(timed(slow)[0] / timed(quick)[0] for _ in range(_N_TURNS))


def peak_memory_mb(status: str = "") -> float:
    """From a process's status; by default this one's."""
    status = status or Path("/proc/self/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+) kB", status)[0]) * 1024 / 1e6


def load_rows(folder: Path, part: str) -> Any:
    dense = folder / f"{part}.x.npy"
    return np.load(dense) if dense.exists() else scipy.sparse.load_npz(dense.with_suffix(".npz"))


def train(system: Any, folder: Path, own: Path, _: str) -> dict[str, Any]:
    """A small model comes first: it compiles kernels, and is the 'other model' of `search`."""

    def trainer(part: str, target: Path) -> Callable[[], Any]:
        x, y = load_rows(folder, part), scipy.sparse.load_npz(folder / f"{part}.y.npz")
        target.mkdir(parents=True, exist_ok=True)
        return lambda: system.train(x, y, folder / f"{part}.txt", target)

    system.save(trainer("small", own / "small")(), own / "small")
    seconds, model = median_time(trainer("train", own))
    peak = peak_memory_mb()
    system.save(model, own)
    files = [own / "model", *(own / "model").rglob("*")]
    size = sum(path.stat().st_size for path in files if path.is_file())
    return {"train_s": seconds, "train_peak_mb": peak, "model_mb": size / 1e6}


def search(system: Any, folder: Path, own: Path, mode: str) -> dict[str, Any]:
    x = load_rows(folder, "test")
    other = system.load(own / "small", mode)
    rows = [other.prepare(row) for row in x]
    other.one(rows[0])

    def load_and_answer() -> Any:
        searcher = system.load(own, mode)
        searcher.one(rows[0])
        return searcher

    figures: dict[str, Any] = {}
    if getattr(system, "BULK_ONLY", False):
        searcher = system.load(own, mode)
    else:
        figures["load_s"], searcher = median_time(load_and_answer)
        for row in rows[N_SINGLE_ROWS : 2 * N_SINGLE_ROWS]:
            searcher.one(row)
        figures["one_us"] = 1e6 * median_query_time(searcher.one, rows)
    seconds, answers = median_time(searcher.many, x, rows)
    figures["many_us"] = 1e6 * seconds / len(rows)
    if searcher.many_on_two:
        one, two = partial(searcher.many, x, rows), partial(searcher.many_on_two, x)
        figures["two_threads"] = median_ratio(one, two)
    return figures | {"rankings": searcher.rankings(answers)}


def start(system: Any, folder: Path, own: Path, mode: str) -> dict[str, Any]:
    """Load and answer once. The caller times the process up to the moment that this gives."""
    searcher = system.load(own, mode)
    searcher.one(searcher.prepare(load_rows(folder, "first")[0]))
    return {"answered_at": time.time()}


def main(name: str, step: str, mode: str, folder: str, result: str) -> None:
    system = importlib.import_module(f"benchmarks.systems.{name}")
    steps = {"train": train, "search": search, "start": start}
    Path(result).write_text(json.dumps(steps[step](system, Path(folder), Path(folder, name), mode)))


if __name__ == "__main__":
    main(*sys.argv[1:])
