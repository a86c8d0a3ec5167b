"""Rerun the experiments of the paper's supplement, and print them beside its figures.

A --pair that is named as one of the paper's sets gets that set's published rows and propensities.
"""

import argparse
import sys

from benchmarks.data import Pair, chosen_pairs, data_parser
from benchmarks.embeddings import embedded
from benchmarks.environments import ROOT
from benchmarks.pages import publish
from benchmarks.supplement import published
from benchmarks.supplement.experiments import BASE, Experiments
from benchmarks.supplement.tables import ByMethod, methods_table, trends_table, varied_table
from model_store.errors import ParabelError
from parabel.options import count_threads
from parabel.pipeline.run import read_training
from trainer.readers.data import GivenData, read_data

_VARIED = {4: "trees", 5: "max_leaf", 6: "beam"}


def parse_arguments() -> argparse.Namespace:
    names = ", ".join([*published.SPARSE, *published.DENSE])
    parser = data_parser(f"{__doc__} They are {names}.")
    parser.add_argument(
        "--tables", nargs="+", type=int, choices=range(1, 7), default=range(1, 7),
        help="1 and 3 are one table here",
    )  # fmt: skip
    parser.add_argument(
        "--embed", nargs="*", default=["products"], metavar="NAME",
        help="the sets of texts that Table 2 embeds; `products` by default",
    )  # fmt: skip
    parser.add_argument("--most-trees", type=int, default=20, help="the paper goes on to 40")
    parser.add_argument(
        "--most-pairs", type=float, default=1e9, help="of rows times labels, for one leaf"
    )
    return parser.parse_args()


class Run:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments, self._tables = arguments, set(arguments.tables)
        self._sparse: ByMethod = {}
        self._dense: ByMethod = {}
        self._varied: dict[str, dict[str, dict[int, published.Figures]]] = {}

    def add(self, pair: Pair) -> None:
        name = published.published_name(pair.name) or pair.name
        threads, most_pairs = count_threads(None), self._arguments.most_pairs
        train, listed = read_training(
            GivenData(pair.train, None, None, {}), pair.label_file, threads
        )
        test = read_data(GivenData(pair.test, None, None, {}), threads)
        experiments = Experiments(name, train, test, listed)
        if name in published.DENSE:
            if 2 in self._tables:
                self._dense[name] = experiments.methods(most_pairs)
        elif self._tables & {1, 3}:
            self._sparse[name] = experiments.methods(most_pairs)
        if 2 in self._tables and pair.name in self._arguments.embed:
            parts = (part._replace(dataset=embedded(part.dataset)) for part in (train, test))
            self._dense[name] = Experiments(name, *parts, None).methods(most_pairs)
        for setting in (setting for table, setting in _VARIED.items() if table in self._tables):
            most = self._arguments.most_trees if setting == "trees" else sys.maxsize
            values = [value for value in published.VARIED[setting] if value <= most]
            self._varied.setdefault(setting, {})[name] = experiments.vary(setting, values)

    def sections(self) -> dict[str, str]:
        sections = {}
        if sparse := self._sparse:
            sections["methods"] = methods_table(sparse, published.SPARSE, published.FAMILIES)
            sections["trends"] = trends_table(
                sparse, published.SPARSE, BASE, ["P@1", "P@5", "PSP@1"]
            )
        if dense := self._dense:
            sections["dense"] = methods_table(dense, published.DENSE, ["P"])
            sections["dense trends"] = trends_table(
                dense, published.DENSE, "Parabel-l-T=3", ["P@1", "P@5"]
            )
        return sections | {name: varied_table(name, ours) for name, ours in self._varied.items()}


def main() -> None:
    arguments = parse_arguments()
    run = Run(arguments)
    try:
        for pair in chosen_pairs(arguments, ["products", "wordnet", "library", "bibtex"]):
            run.add(pair)
    except ParabelError as error:
        raise SystemExit(f"error: {error}") from None
    except KeyboardInterrupt:
        print("Stopped. The tables have what was measured.", file=sys.stderr)
        arguments.docs = False
    publish(run.sections(), arguments.docs, ROOT / "docs" / "supplement.md")


if __name__ == "__main__":
    main()
