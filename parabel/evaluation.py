"""`parabel.evaluate` and `parabel.compare`."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from model_store.errors import OptionError
from model_store.model.model_file import ModelFile
from model_store.options import parse_options
from parabel.judging.cases import find_cases
from parabel.judging.clicks import compare_clicks, measure_clicks, read_test
from parabel.judging.comparison import compare_models
from parabel.judging.judge import Judge
from parabel.judging.measuring import measure
from parabel.model import Model
from parabel.options import MetricOptions, PerClickOptions, ThresholdOptions, count_threads
from service.engine.options import SearchOptions
from trainer.readers.data import GivenData


def evaluate(
    model: Model,
    data: Any,
    labels: Any = None,
    *,
    weights: Any = None,
    impressions: Any = None,
    k: int | Sequence[int] | None = None,
    beam: int | None = None,
    tail: float | None = None,
    min_score: float | None = None,
    propensity: tuple[float, float] | None = None,
    per_click: bool | None = None,
    threads: int | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """P, nDCG, PSP, PSnDCG and R at each k (1, 3 and 5 by default), in percent.

    The data and its reading options are as for `train`. A label that training never saw is a miss.
    Rows with no label are left out of `n_rows`, and counted in `n_rows_without_labels`.
    With a catalogue, only its ads count, and `n_rows_without_ads` counts the rows that have none.
    `min_score` adds the `precision`, `recall` and share of rows `answered` at that threshold.
    If some true labels are known to the model only by their text, four keys that start with
    `no_rows_` are about those. `per_click` adds `clicks`, the figures for each click of a log.
    """
    if not isinstance(model, Model):
        raise OptionError("evaluate takes a model first, as `train` and `load` give")
    metrics, search = parse_measuring(k, propensity, beam, tail)
    threshold = parse_options({"min_score": min_score}, ThresholdOptions)
    given_data = GivenData(data, labels, weights, reading, impressions=impressions)
    threads, per_click = count_threads(threads), _parse_per_click(per_click, given_data)
    _, measured = evaluate_file(
        model._file, given_data, metrics, search, threshold.min_score, threads, per_click
    )
    return measured


def compare(
    old: Model,
    new: Model,
    data: Any,
    labels: Any = None,
    *,
    weights: Any = None,
    impressions: Any = None,
    k: int | Sequence[int] | None = None,
    beam: int | None = None,
    tail: float | None = None,
    propensity: tuple[float, float] | None = None,
    per_click: bool | None = None,
    threads: int | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """What changed from one model to another: the object that `parabel compare --json` prints.

    The data and the options are as for `evaluate`. `alarms` is empty unless something looks broken.
    """
    if not isinstance(old, Model) or not isinstance(new, Model):
        raise OptionError("compare takes two models first, as `train` and `load` give")
    metrics, search = parse_measuring(k, propensity, beam, tail)
    threads = count_threads(threads)
    given_data = GivenData(data, labels, weights, reading, impressions=impressions)
    test, log = read_test(given_data, threads, _parse_per_click(per_click, given_data))
    with test.naming():
        cases = find_cases(test, old._file, new._file)
        found = compare_models(old._file, new._file, cases, metrics, search, threads)
        comparison: dict[str, Any] = msgspec.to_builtins(found)
        if log is not None:
            comparison["clicks"] = compare_clicks(old._file, new._file, log, search, threads)
    test.warn()
    return comparison


def parse_measuring(
    k: Any, propensity: Any, beam: Any, tail: Any
) -> tuple[MetricOptions, SearchOptions]:
    ks = [int(k)] if isinstance(k, int | np.integer) else k
    metrics = parse_options({"k": ks, "propensity": propensity}, MetricOptions)
    return metrics, parse_options({"beam": beam, "tail": tail}, SearchOptions)


def evaluate_file(
    file: ModelFile,
    given_data: GivenData,
    metrics: MetricOptions,
    search: SearchOptions,
    min_score: float | None,
    threads: int,
    per_click: bool,
) -> tuple[Judge, dict[str, Any]]:
    """The judge, which a report needs too, and the result of `evaluate`."""
    test, log = read_test(given_data, threads, per_click)
    with test.naming():
        judge = Judge(file, find_cases(test, file), threads)
        measured: dict[str, Any] = measure(judge, metrics, search, min_score)
        if log is not None:
            measured["clicks"] = measure_clicks(file, log, search, threads)
    test.warn()
    return judge, measured


def _parse_per_click(given: object, given_data: GivenData) -> bool:
    per_click = parse_options({"per_click": given}, PerClickOptions).per_click
    if given_data.impressions is not None and not per_click:
        raise OptionError("`impressions` does nothing without per_click=True")
    return per_click
