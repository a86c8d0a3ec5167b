"""Parabel beside omikuji and PECOS on the same embeddings, in one run."""

import tempfile
from pathlib import Path

from benchmarks.data import chosen_pairs, data_parser
from benchmarks.embeddings import embedded
from benchmarks.environments import python_for
from benchmarks.matrices import write_matrices
from benchmarks.pages import hardware, publish
from benchmarks.peers import measure_system
from benchmarks.report import Results, figures_table, ratios_table
from model_store.inputs.strings import Strings

_SYSTEMS = ("parabel", "omikuji", "pecos")


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    for system in _SYSTEMS:
        python_for(system)
    results: Results = {}
    for pair in chosen_pairs(arguments, ["products"]):
        parts = [embedded(part) if isinstance(part.rows, Strings) else part for part in pair.read()]
        with tempfile.TemporaryDirectory(prefix="parabel-bench-") as scratch:
            truth = write_matrices(*parts, Path(scratch))
            results[pair.name] = {s: measure_system(s, Path(scratch), truth) for s in _SYSTEMS}
    publish(
        {"dense": f"{ratios_table(results)}\n{figures_table(results)}\n{hardware()}"},
        arguments.docs,
    )


if __name__ == "__main__":
    main()
