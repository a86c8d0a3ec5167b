"""Parabel beside omikuji, PECOS and napkinXC, on the same matrices, in one run."""

import itertools
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import Pair, chosen_pairs, data_parser
from benchmarks.environments import ROOT, python_for
from benchmarks.matrices import Truth, write_matrices
from benchmarks.report import Results, write_report
from benchmarks.systems import K
from trainer.metrics import score_rankings

# The ways to load each system. Every figure is that of the way that is best for it, but the load
# time of PECOS's mapped copy, which reads nothing until it is searched, is given on its own.
MODES = {
    "parabel": ["default"],
    "omikuji": ["densified", "as saved"],
    "pecos": ["binary_search_chunked", "hash_chunked", "mapped"],
    "napkinxc": ["default"],
}


def run_step(system: str, step: str, mode: str, folder: Path) -> dict[str, Any]:
    result = folder / "result.json"
    command = [python_for(system), "-m", "benchmarks.measure", system, step, mode, folder, result]
    started = time.time()
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise SystemExit(f"{system} failed at {step}:\n{done.stderr[-3000:]}")
    figures: dict[str, Any] = json.loads(result.read_text())
    return {"cold_s": figures["answered_at"] - started} if step == "start" else figures


def precisions(rankings: list[list[int]], truth: Truth) -> dict[str, float]:
    ranked = np.array([ranking + [-1] * (K - len(ranking)) for ranking in rankings])
    metrics = score_rankings(ranked, *truth, np.ones(len(truth.labels)), [1, 3, 5])
    return {name: value for name, value in metrics.items() if name.startswith("P@")}


def measure_system(system: str, folder: Path, truth: Truth) -> dict[str, float]:
    figures = run_step(system, "train", "", folder)
    for mode in MODES[system]:
        found = run_step(system, "search", mode, folder)
        figures |= precisions(found.pop("rankings"), truth)
        if "load_s" in found:
            found |= run_step(system, "start", mode, folder)
        if mode == "mapped":
            found["mapped_load_s"] = found.pop("load_s")
        print(f"  {system}, {mode}: {found}", file=sys.stderr)
        figures |= {name: min(value, figures.get(name, value)) for name, value in found.items()}
    print(f"  {system}: {figures}", file=sys.stderr)
    return figures


def measure_all(pairs: list[Pair], systems: list[str], scratch: Path, results: Results) -> None:
    """napkinXC takes most of the time, so it comes last, and the rest stay close together."""
    truths = {}
    for i, pair in enumerate(pairs):
        (scratch / str(i)).mkdir()
        truths[i] = write_matrices(*pair.read(), scratch / str(i))
    for i, system in sorted(
        itertools.product(truths, systems), key=lambda job: job[1] == "napkinxc"
    ):
        print(pairs[i].name, system, file=sys.stderr)
        figures = measure_system(system, scratch / str(i), truths[i])
        results.setdefault(pairs[i].name, {})[system] = figures
        shutil.rmtree(scratch / str(i) / system)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--peers", nargs="*", choices=list(MODES)[1:], default=list(MODES)[1:])
    arguments = parser.parse_args()
    pairs = chosen_pairs(arguments, ["products", "wordnet", "library", "bibtex"])
    systems = ["parabel", *arguments.peers]
    for system in systems:
        python_for(system)
    results: Results = {}
    with tempfile.TemporaryDirectory(prefix="parabel-bench-") as scratch:
        try:
            measure_all(pairs, systems, Path(scratch), results)
        except KeyboardInterrupt:
            if not results:
                raise
            print("Stopped. The report has what was measured.", file=sys.stderr)
    (ROOT / ".bench").mkdir(exist_ok=True)
    (ROOT / ".bench" / "results.json").write_text(json.dumps(results, indent=1))
    write_report(results, arguments.docs)


if __name__ == "__main__":
    main()
