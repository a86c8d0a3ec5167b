"""Short queries beside search engines on the labels' names: accuracy, speed, typos and junk."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import parabel
from benchmarks.data import Pair, chosen_pairs, data_parser, texts_of
from benchmarks.measure import median_times
from benchmarks.pages import PAGE, publish, table
from benchmarks.search_engines import Search, bm25, tantivy_searches
from benchmarks.typos import TYPOS, junk
from trainer.readers.files import read_file
from trainer.readers.options import ReadOptions

SOURCES_PAGE = PAGE.with_name("sources.md")
K = 10
_N_JUNK = 10_000


class Test(NamedTuple):
    texts: list[str]
    truths: list[set[str]]


class System(NamedTuple):
    search: Callable[[str], Any]  # what is timed
    labels: Callable[[Any], list[str]]  # of its result

    def grade(self, test: Test) -> tuple[float, float]:
        """P@1 and R@10."""
        pairs = zip(map(self.labels, map(self.search, test.texts)), test.truths, strict=True)
        rows = [
            (len(truth.intersection(found[:1])), len(truth.intersection(found)) / len(truth))
            for found, truth in pairs
        ]
        precision, recall = 100 * np.mean(rows, axis=0)
        return precision, recall


def read_test(pair: Pair) -> Test:
    data = read_file(pair.test, ReadOptions())
    lists = data.label_lists
    numbers = np.split(lists.numbers, lists.offsets[1:-1])
    truths = [set(lists.labels.spell(own.tolist())) for own in numbers]
    texts = [text for text, truth in zip(texts_of(data.rows), truths, strict=True) if truth]
    return Test(texts, list(filter(None, truths)))


def of_model(model: parabel.Model) -> System:
    return System(model.predict, lambda found: [prediction.label for prediction in found])


def open_systems(pair: Pair, model: parabel.Model) -> dict[str, System]:
    labels = model.labels[:]
    names = [model.name_of(label) or label for label in labels]
    trees = parabel.train(pair.train, label_file=pair.label_file, sources="trees")

    def of_engine(search: Search) -> System:
        return System(search, lambda numbers: [labels[number] for number in numbers])

    plain, fuzzy = map(of_engine, tantivy_searches(names, K))
    return {
        "Parabel": of_model(model),
        "Parabel, trees alone": of_model(trees),
        "tantivy, fuzzy": fuzzy,
        "tantivy": plain,
        "BM25": of_engine(bm25(names, K)),
    }


def engines_table(systems: dict[str, System], test: Test, name: str) -> str:
    rounds = median_times((system.search for system in systems.values()), test.texts)
    times, ratios = np.median(rounds, axis=0), np.median(rounds / rounds[:, :1], axis=0)
    rows = [[f"on `{name}`", "P@1", "R@10", "one query, µs", "as a multiple of Parabel's"]]
    for (title, system), micros, ratio in zip(systems.items(), times, ratios, strict=True):
        figures = (f"{figure:.1f}" for figure in system.grade(test))
        rows.append([title, *figures, f"{micros:,.0f}", f"{ratio:.1f}×"])
    return table(rows)


def typos_table(systems: dict[str, System], test: Test, name: str) -> str:
    clean = {title: system.grade(test)[1] for title, system in systems.items()}
    rows = [[f"share of R@10 kept on `{name}`", *systems]]
    for kind, typo in TYPOS.items():
        rng = random.Random(0)
        typed = test._replace(texts=[typo(text, rng) for text in test.texts])
        kept = (system.grade(typed)[1] / clean[title] for title, system in systems.items())
        rows.append([kind, *(f"{share:.2f}" for share in kept)])
    return table(rows)


def junk_line(model: parabel.Model, name: str) -> str:
    rng = random.Random(0)
    indices, _ = model.predict_many([junk(rng) for _ in range(_N_JUNK)], min_score=0.1)
    return (
        f"On `{name}`, {(indices[:, 0] >= 0).mean():.1%} of {_N_JUNK:,} random texts get a label "
        "at a `min_score` of 0.1.\n"
    )


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    parts: dict[str, list[str]] = {"engines": [], "typos": [], "junk": []}
    for pair in chosen_pairs(arguments, ["queries"]):
        model = parabel.train(pair.train, label_file=pair.label_file)
        if model.info["input"] == "text":
            systems, test = open_systems(pair, model), read_test(pair)
            parts["engines"].append(engines_table(systems, test, pair.name))
            parts["typos"].append(typos_table(systems, test, pair.name))
            parts["junk"].append(junk_line(model, pair.name))
    sections = {name: "\n".join(texts) for name, texts in parts.items() if texts}
    publish(sections, arguments.docs, SOURCES_PAGE)


if __name__ == "__main__":
    main()
