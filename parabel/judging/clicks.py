"""Measuring a model on each click of a log: `--per-click`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import asdict, replace

from model_store.catalogue.live_model import catalogue_of
from model_store.errors import DataError, OptionError
from model_store.inputs.strings import take_strings
from model_store.kernels.arrays import Longs, Mask, Reals, offsets_of, rows_of, sum_by
from model_store.model.model_file import ModelFile
from parabel.judging.bootstrap import bootstrap
from parabel.judging.cases import numbers_for, pairs_in, spelt_for
from parabel.judging.rankings import split_rows
from parabel.pipeline.notes import note_left_out
from service.engine.options import SearchOptions
from service.engine.predictor import Predictor
from trainer.metrics import ABSENT, Ratio, find_ranks
from trainer.readers.click_lines import Log, read_log
from trainer.readers.data import Data, GivenData, paths_of, read_data
from trainer.readers.dataset import LabelLists

_HITS = {"hit@1": 1, "hit@3": 3, "hit@5": 5}
_DEPTH, _N_BINS = 10, 10


class Outcomes(NamedTuple):
    """How one model did on each text of a log."""

    clicks: Reals
    gains: dict[str, Reals]  # by metric: summed over the text's clicks
    scores: Reals  # of the first label, or 0
    trials: Reals | None  # what that score is a share of. None for a rate without impressions.
    is_rate: bool

    def ratios(self, which: Mask) -> dict[str, Ratio]:
        which = which & (self.clicks > 0)
        return {name: Ratio(gains[which], self.clicks[which]) for name, gains in self.gains.items()}

    def calibration_error(self, which: Mask) -> float | None:
        """The mean gap between the first label's score and its share of the clicks, by bin.

        Click-through rates are all small, so their bins have equal impressions, not equal widths.
        """
        if self.trials is None or not self.trials[which].any():
            return None
        scores, trials, hits = self.scores[which], self.trials[which], self.gains["hit@1"][which]
        places = scores
        if self.is_rate:
            order, places = np.argsort(scores, kind="stable"), np.empty(len(scores))
            places[order] = (np.cumsum(trials[order]) - trials[order] / 2) / trials.sum()
        bins = np.minimum(places * _N_BINS, _N_BINS - 1).astype(np.int64)
        return float(np.abs(np.bincount(bins, hits - scores * trials)).sum() / trials.sum())


def read_test(given_data: GivenData, threads: int, per_click: bool) -> tuple[Data, Log | None]:
    """The data as rows and, with `per_click`, once more as the lines of a log."""
    if not per_click:
        return read_data(given_data, threads), None
    paths = paths_of(given_data)
    for path in paths or []:
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise OptionError(f"{path}: --per-click reads it twice, so it cannot be a pipe")
    if paths is None:
        given_data = GivenData._make(
            list(one) if isinstance(one, Iterator) else one for one in given_data
        )
    log = read_log(given_data._replace(reading=given_data.reading | {"time_column": ""}), threads)
    test = read_data(given_data, threads)
    test.report.take_notes(log.origin.report)
    for note in note_left_out(log.origin.report):
        test.report.note(test.name or "the data", note)
    return test, log


def measure_clicks(
    model: ModelFile, log: Log, search: SearchOptions, threads: int
) -> dict[str, Any]:
    """The key `clicks` of `evaluate`."""
    log = servable_lines(log, model)
    outcomes = find_outcomes(model, log, search, threads)

    def measure(which: Mask) -> dict[str, Any]:
        figures: dict[str, Any] = {"n": _count(outcomes, which)}
        for name, ratio in outcomes.ratios(which).items():
            figures[name] = ratio.percent() / _scale(name) if figures["n"] else None
        return figures | {"calibration_error": outcomes.calibration_error(which)}

    every, parts = _parts(log, model)
    return measure(every) | {
        name: None if of is None else measure(of) for name, of in parts.items()
    }


def compare_clicks(
    old: ModelFile, new: ModelFile, log: Log, search: SearchOptions, threads: int
) -> dict[str, Any]:
    """The key `clicks` of `compare`. Texts are resampled whole, with all their clicks."""
    log = servable_lines(log, old, new)
    before, after = (find_outcomes(model, log, search, threads) for model in (old, new))

    def compare(which: Mask) -> dict[str, Any]:
        figures: dict[str, Any] = {"n": _count(before, which)} | dict.fromkeys(before.gains)
        if figures["n"]:
            sides = ([*outcomes.ratios(which).values()] for outcomes in (before, after))
            for name, found in zip(before.gains, bootstrap(*sides), strict=True):
                figures[name] = {key: value / _scale(name) for key, value in asdict(found).items()}
        a, b = before.calibration_error(which), after.calibration_error(which)
        change = None if a is None or b is None else b - a
        return figures | {"calibration_error": {"old": a, "new": b, "change": change}}

    every, parts = _parts(log, old, new)
    return compare(every) | {
        name: None if of is None else compare(of) for name, of in parts.items()
    }


def servable_lines(log: Log, *models: ModelFile) -> Log:
    """The log without its clicks on labels that a model's catalogue lacks."""
    lines = log.lines
    for model in filter(catalogue_of, models):
        lines = lines.take(model.labels.places(_number_labels(model, log))[lines.labels] >= 0)
    if not lines.clicks.any():
        raise DataError(
            "it has no click on a label that can be served, so there is nothing to measure"
        )
    return log._replace(lines=lines)


def find_outcomes(model: ModelFile, log: Log, search: SearchOptions, threads: int) -> Outcomes:
    lines, n_texts = log.lines, len(log.keys)
    numbers = _number_labels(model, log)[lines.labels]
    # One code for each distinct pair of a text and a label. The label may be -1, hence the + 1.
    codes, places = np.unique(lines.texts << 32 | numbers + 1, return_inverse=True)
    asked, sizes = np.unique(codes >> 32, return_counts=True)
    offsets, truth = offsets_of(sizes), (codes & 0xFFFFFFFF) - 1
    ranks, scores = np.empty(len(codes), np.int64), np.zeros(n_texts)
    predictor, search = Predictor(model), replace(search, k=_DEPTH)
    for span, rows in split_rows(take_strings(log.texts, asked), _DEPTH):
        ranking = predictor.predict_many(rows, search, threads)
        pairs, own = pairs_in(offsets, span)
        ranks[pairs] = find_ranks(ranking.indices, own, truth[pairs])
        scores[asked[span]] = ranking.scores[:, 0]
    texts, clicks = asked[rows_of(offsets)], sum_by(places, lines.clicks, len(codes))

    def by_text(values: Reals) -> Reals:
        return sum_by(texts, values, n_texts)

    gains = {name: by_text(clicks * (ranks < k)) for name, k in _HITS.items()}
    gains["MRR"] = by_text(clicks * (ranks != ABSENT) / (ranks + 1))
    is_rate, totals = model.info.score == "click_rate", by_text(clicks)
    trials = None if is_rate else totals
    if is_rate and lines.impressions is not None:
        trials = by_text(sum_by(places, lines.impressions, len(codes)) * (ranks == 0))
    return Outcomes(totals, gains, scores, trials, is_rate)


def _number_labels(model: ModelFile, log: Log) -> Longs:
    every = np.arange(len(log.labels) + 1)
    return numbers_for(model, spelt_for(model, LabelLists(every, every[:-1], log.labels)))


def _parts(log: Log, *models: ModelFile) -> tuple[Mask, dict[str, Mask | None]]:
    """All texts, and those that the first model with a click memory has seen and has not."""
    every = np.ones(len(log.keys), bool)
    memory = next(filter(None, (model.contents.clicks for model in models)), None)
    if memory is None:
        return every, {"seen": None, "unseen": None}
    is_seen = np.isin(log.keys, memory.counts.keys) | np.isin(log.keys, memory.history.learnt_keys)
    return every, {"seen": is_seen, "unseen": ~is_seen}


def _count(outcomes: Outcomes, which: Mask) -> float:
    total = float(outcomes.clicks[which].sum())
    return int(total) if total.is_integer() else total


def _scale(name: str) -> int:
    """Hits are in percent, and the mean reciprocal rank is not."""
    return 1 if name in _HITS else 100
