"""What a kill costs, how soon Ctrl-C stops, and how much of a cluster's work stays at home."""

import contextlib
import filecmp
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.dask_cluster import running_cluster
from benchmarks.data import chosen_pairs, data_parser
from benchmarks.pages import publish, table
from benchmarks.scale import PAGE
from benchmarks.synthetic import write_rows
from loadtests.servers import PARABEL

_KILLED_AT = 0.25, 0.5, 0.75
_INTERRUPTED_AT = 15, 30, 40, 60, 120  # seconds, for each million labels


def start(data: Path, model: Path, *flags: str) -> subprocess.Popen[bytes]:
    command = [*PARABEL, "train", data, "--out", model, "--work-dir", model.parent, *flags]
    return subprocess.Popen(command, stdout=sys.stderr)


def finish(data: Path, model: Path, *flags: str) -> tuple[float, float]:
    """The command's seconds, on the clock and of CPU."""
    began = time.perf_counter()
    with start(data, model, *flags) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"training on {data} failed")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime


def stop(process: subprocess.Popen[bytes], seconds: float, how: signal.Signals) -> float:
    """Gives the seconds from the signal to the end."""
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
        raise SystemExit("training ended before it could be stopped")
    sent = time.perf_counter()
    process.send_signal(how)
    process.wait()
    return time.perf_counter() - sent


def measure_kills(name: str, data: Path, folder: Path) -> str:
    whole, _ = finish(data, folder / "whole")
    rows = [[f"`{name}`, {whole:.1f} s whole, killed at", "the rest takes", "same bytes"]]
    for share in _KILLED_AT:
        stop(start(data, folder / "resumed"), share * whole, signal.SIGKILL)
        rest, _ = finish(data, folder / "resumed")
        is_same = filecmp.cmp(folder / "whole", folder / "resumed", shallow=False)
        rows.append([f"{share:.0%}", f"{rest / whole:.0%}", "yes" if is_same else "NO"])
    return table(rows)


def measure_interrupts(data: Path, n_labels: int) -> str:
    with tempfile.TemporaryDirectory(dir=data.parent) as name:
        moments = [seconds * n_labels / 1e6 for seconds in _INTERRUPTED_AT]
        waits = [stop(start(data, Path(name, "model")), at, signal.SIGINT) for at in moments]
    return (
        f"Sent at {len(waits)} moments in the first {moments[-1]:.0f} s of training on "
        f"{n_labels:,} synthetic labels, Ctrl-C ended the command within {max(waits):.1f} s.\n"
    )


def measure_cluster(data: Path, n_labels: int) -> str:
    with running_cluster() as cluster:
        workers = [psutil.Process(cluster.add_worker().pid) for _ in range(2)]
        seconds, at_home = finish(data, data.with_name("model"), "--scheduler", cluster.address)
        spread = sum(sum(worker.cpu_times()[:2]) for worker in workers)
    share = at_home / (at_home + spread)
    return (
        f"On {n_labels:,} synthetic labels, two workers of one thread on the same two cores took "
        f"{seconds:,.0f} s. The command's own process used {share:.0%} of the CPU time.\n"
    )


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--labels", type=int, default=1_000_000, help="of the synthetic data")
    arguments = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    pair, *_ = chosen_pairs(arguments, ["wordnet"])
    with tempfile.TemporaryDirectory(prefix="parabel-bench-") as name:
        folder, n_labels = Path(name), arguments.labels
        finish(pair.test, folder / "model")  # so that no compile is timed
        publish({"kills": measure_kills(pair.name, pair.train, folder)}, arguments.docs, PAGE)
        write_rows(data := folder / "synthetic.jsonl", n_labels, 2 * n_labels)
        publish({"interrupts": measure_interrupts(data, n_labels)}, arguments.docs, PAGE)
        publish({"cluster": measure_cluster(data, n_labels)}, arguments.docs, PAGE)


if __name__ == "__main__":
    main()
