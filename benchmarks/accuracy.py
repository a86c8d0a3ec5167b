"""What label text, the re-ranker, the sources and `tail` add, and how scores are calibrated."""

import parabel
from benchmarks.data import Pair, chosen_pairs, data_parser
from benchmarks.pages import publish, table
from parabel.judging.breakdown import calibration, calibration_error
from parabel.judging.cases import find_cases
from parabel.judging.judge import Judge
from parabel.judging.thresholds import try_thresholds
from parabel.options import MetricOptions, count_threads
from service.engine.options import SearchOptions
from trainer.readers.data import GivenData, read_data

DEPTH = 10
THRESHOLDS = (0.1, 0.3, 0.5, 0.7)
_STEPS = {
    "with label text": {"rerank": False},
    "and the re-ranker": {"sources": "trees"},
    "and the other sources: the defaults": {},
}


def judge_of(pair: Pair, model: parabel.Model) -> Judge:
    threads = count_threads(None)
    test = read_data(GivenData(pair.test, None, None, {}), threads)
    return Judge(model._file, find_cases(test), threads)


def step_row(pair: Pair, step: str, model: parabel.Model, tail: float = 0) -> list[str]:
    judge = judge_of(pair, model)
    metrics = judge.metrics(MetricOptions(), SearchOptions(tail=float(tail)))
    error = "" if tail else f"{calibration_error(calibration(judge, SearchOptions(k=DEPTH))):.3f}"
    figures = (f"{metrics[name]:.2f}" for name in ("P@1", "P@5", "PSP@1", "PSP@5"))
    return [f"`{pair.name}`" * (step == "the trees alone"), step, *figures, error]


def threshold_row(pair: Pair, model: parabel.Model) -> list[str]:
    kept = try_thresholds(judge_of(pair, model), SearchOptions(k=DEPTH), THRESHOLDS)
    return [f"`{pair.name}`", *(f"{one.precision:.0f}% / {one.answered:.0f}%" for one in kept)]


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    steps = [["set", "step", "P@1", "P@5", "PSP@1", "PSP@5", "calibration error"]]
    thresholds = [["set", *map(str, THRESHOLDS)]]
    for pair in chosen_pairs(arguments, ["products", "wordnet", "library"]):
        model = parabel.train(pair.train, label_text=False, rerank=False)
        if model.info["input"] != "text":
            continue
        steps.append(step_row(pair, "the trees alone", model))
        for step, settings in _STEPS.items():
            model = parabel.train(pair.train, label_file=pair.label_file, **settings)
            steps.append(step_row(pair, step, model))
        steps += [step_row(pair, f"and `tail` {tail}", model, tail) for tail in (0.5, 1)]
        thresholds.append(threshold_row(pair, model))
    if len(thresholds) > 1:
        sections = {"steps": steps, "thresholds": thresholds}
        publish({name: table(rows) for name, rows in sections.items()}, arguments.docs)


if __name__ == "__main__":
    main()
