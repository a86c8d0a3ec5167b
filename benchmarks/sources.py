"""What each source adds in accuracy, and what it costs in time and size."""

import numpy as np

import parabel
from benchmarks.accuracy import judge_of
from benchmarks.data import Pair, chosen_pairs, data_parser
from benchmarks.measure import median_times, timed
from benchmarks.pages import publish, table
from benchmarks.queries import SOURCES_PAGE, K, read_test
from parabel.judging.breakdown import calibration, calibration_error
from service.engine.options import SearchOptions

_CHOICES = "trees", "trees,words", "trees,words,embeddings"
_HEADER = [
    "set", "sources", "P@1", "P@5", "R@10", "calibration error", "of labels without rows",
    "one query, µs", "training, s", "model, MB",
]  # fmt: skip


def source_rows(pair: Pair) -> list[list[str]]:
    def train(sources: str) -> parabel.Model:
        return parabel.train(pair.train, label_file=pair.label_file, sources=sources)

    # On the test file, so that no compile is timed.
    if parabel.train(pair.test, label_file=pair.label_file).info["input"] != "text":
        return []
    trained, rows = [timed(train, sources) for sources in _CHOICES], []
    rounds = median_times((model.predict for _, model in trained), read_test(pair).texts)
    for (seconds, model), micros in zip(trained, np.median(rounds, axis=0), strict=True):
        metrics = parabel.evaluate(model, pair.test, k=[1, 5, K])
        error = calibration_error(calibration(judge_of(pair, model), SearchOptions(k=K)))
        new_error = metrics.get("no_rows_calibration_error")
        rows.append([
            f"`{pair.name}`" * (not rows), ", ".join(model.info["sources"]),
            *(f"{metrics[name]:.2f}" for name in ("P@1", "P@5", "R@10")), f"{error:.3f}",
            "" if new_error is None else f"{new_error:.3f}", f"{micros:.0f}", f"{seconds:.1f}",
            f"{model.info['n_bytes'] / 1e6:.0f}",
        ])  # fmt: skip
    return rows


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    pairs = chosen_pairs(arguments, ["queries", "products", "wordnet", "library"])
    rows = [row for pair in pairs for row in source_rows(pair)]
    publish({"sources": table([_HEADER, *rows])}, arguments.docs, SOURCES_PAGE)


if __name__ == "__main__":
    main()
