"""Fitting the knobs and the half-life, so that a log's earlier lines best predict its latest.

Shares are fitted by squared error, which gives most weight to the top labels. Log loss makes them
too sure for new texts. Rates are fitted by log loss. Each knob is drawn towards its usual value,
which a small log keeps.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Floats, Longs, Reals, sum_by
from model_store.model.click_settings import DAY, HOUR
from model_store.model.clicks import (
    LEAST_CHANCE,
    MOST_CHANCE,
    Knob,
    prior_rate,
    prior_share,
    share_weight,
    smoothed,
)
from trainer.clicks.lifts import count_recent, decays, rate_lifts, trend_lifts
from trainer.readers.click_lines import Lines

FEWEST_CLICKS = 50  # in the latest part
USUAL_HALF_LIFE = 7.0 * DAY
_HALF_LIVES = [6.0 * HOUR, 12.0 * HOUR, *(float(n * DAY) for n in (1, 2, 4, 7, 14, 30, 60, 120))]
_MOST_TEXTS, _MOST_SHOWN_TEXTS = 5000, 30_000  # rates rest on rare clicks, so they need more
# These are fitted as their logarithms.
_LOGGED = [Knob.PRIOR_COUNT, Knob.REST, Knob.CEILING, Knob.SHOWN_VOLUME]


class Sample(NamedTuple):
    """Some of the latest part's texts."""

    texts: Longs  # ascending
    weights: Reals  # how many texts each stands for


class Fit(NamedTuple):
    knobs: Reals
    half_life: float | None


class _Prior(NamedTuple):
    usual: float
    least: float
    most: float
    spread: float  # its standard deviation, or that of its logarithm if it is in `_LOGGED`


def sample_texts(late: Lines, seed: int) -> Sample:
    """Priority sampling, in step with the root of a text's trials. The busiest are always in."""
    sizes = np.sqrt(np.bincount(late.texts, late.trials))
    texts = np.flatnonzero(sizes)
    most = _MOST_TEXTS if late.impressions is None else _MOST_SHOWN_TEXTS
    if len(texts) <= most:
        return Sample(texts, np.ones(len(texts)))
    priorities = sizes[texts] / (1 - np.random.default_rng(seed).random(len(texts)))
    edge = np.sort(priorities)[-most - 1]
    texts = texts[priorities > edge]
    return Sample(texts, np.maximum(edge / sizes[texts], 1))


def usual_knobs(lines: Lines) -> Reals:
    knobs = np.zeros(len(Knob))
    knobs[[Knob.REST, Knob.SHOWN_VOLUME]] = 1  # each is of use to only one kind of score
    for knob, prior in _priors(lines).items():
        knobs[knob] = prior.usual
    return _rounded(knobs)


def fit_knobs(rehearsal: "Rehearsal", half_life: float | None, may_choose: bool) -> Fit:
    """If it `may_choose`, it goes from this half-life to longer or shorter ones while they gain."""
    knobs, best = _minimise(rehearsal, half_life, usual_knobs(rehearsal.early))
    start = _HALF_LIVES.index(USUAL_HALF_LIFE)
    for others in (_HALF_LIVES[start + 1 :], _HALF_LIVES[start - 1 :: -1]):
        for other in others if may_choose and half_life == USUAL_HALF_LIFE else []:
            its, loss = _minimise(rehearsal, other, knobs)
            loss += 0.5 * math.log(other / USUAL_HALF_LIFE) ** 2
            if loss >= best:
                break
            knobs, best, half_life = its, loss, other
    return Fit(_rounded(knobs), half_life)


class Rehearsal:
    """The candidates of the sampled texts, as a model of the earlier lines scores them."""

    def __init__(
        self,
        early: Lines,
        late: Lines,
        sample: Sample,
        labels: NDArray[np.int32],
        chances: Floats,
        learnt_clicks: Floats,
    ) -> None:
        """The lines' labels are numbered as in that model. `labels` are padded with -1."""
        rows, columns = np.nonzero(labels >= 0)
        codes = rows << 32 | labels[rows, columns]
        order = np.argsort(codes)
        self._codes, self._sample, self._learnt = codes[order], sample, learnt_clicks
        self._rows, self._labels = self._codes >> 32, self._codes & 0xFFFFFFFF
        self._chances = (
            chances[rows, columns][order].astype(np.float64).clip(LEAST_CHANCE, MOST_CHANCE)
        )
        self.early, self._earlier = early, self._locate(early)
        self._clicks, self._trials = self._count(*self._locate(late), 1.0)
        self.n_clicks = float((self._clicks * sample.weights[self._rows]).sum())

    def loss_at(self, half_life: float | None) -> Callable[[Reals], float]:
        """A function of the knobs."""
        early, (lines, rows, places) = self.early, self._earlier
        latest = early.latest
        clicks, trials = self._count(lines, rows, places, decays(lines.times, latest, half_life))
        n_labels = int(max(early.labels.max(), self._labels.max(initial=0))) + 1
        if early.impressions is None:
            recent = count_recent(np.zeros(len(self._learnt)), None, early, half_life)
            lifts = np.pad(trend_lifts(self._learnt, recent), (0, n_labels))[self._labels]
            return lambda knobs: self._share_loss(clicks, trials, lifts, knobs)
        left = decays(early.times, latest, half_life)
        lifts = rate_lifts(early.labels, early.clicks * left, early.impressions * left, n_labels)
        shown = np.flatnonzero(self._trials)
        columns = clicks[shown], trials[shown], lifts[self._labels[shown]]
        return lambda knobs: self._rate_loss(shown, *columns, knobs)

    def _share_loss(self, clicks: Reals, trials: Reals, lifts: Floats, knobs: Reals) -> float:
        weights = share_weight(self._chances, lifts, knobs)
        priors = prior_share(weights, np.bincount(self._rows, weights)[self._rows], knobs)
        scores = smoothed(clicks, trials, priors, knobs)
        errors = scores * (scores * self._trials - 2 * self._clicks)
        return float((errors * self._sample.weights[self._rows]).sum())

    def _rate_loss(
        self, shown: Longs, clicks: Reals, trials: Reals, lifts: Floats, knobs: Reals
    ) -> float:
        chances, got, had = self._chances[shown], self._clicks[shown], self._trials[shown]
        priors = prior_rate(chances, lifts, trials, knobs)
        rates = smoothed(clicks, trials, priors, knobs).clip(1e-6, 1 - 1e-6)
        logs = got * np.log(rates) + (had - got) * np.log1p(-rates)
        return -float((logs * self._sample.weights[self._rows[shown]]).sum())

    def _locate(self, lines: Lines) -> tuple[Lines, Longs, Longs]:
        """The lines of the sampled texts, and each one's place among the texts and the candidates.

        A line whose label is no candidate gets the place after the last.
        """
        texts = self._sample.texts
        lines = lines.take(np.isin(lines.texts, texts))
        rows = np.searchsorted(texts, lines.texts)
        codes = rows << 32 | lines.labels
        places = np.searchsorted(self._codes, codes)
        is_candidate = np.append(self._codes, -1)[places] == codes
        return lines, rows, np.where(is_candidate, places, len(self._codes))

    def _count(
        self, lines: Lines, rows: Longs, places: Longs, left: Reals | float
    ) -> tuple[Reals, Reals]:
        """For each candidate: its clicks, and its impressions or else its text's clicks."""
        size = len(self._codes)
        clicks = sum_by(places, lines.clicks * left, size)
        if lines.impressions is None:
            return clicks, sum_by(rows, lines.clicks * left, len(self._sample.texts))[self._rows]
        return clicks, sum_by(places, lines.impressions * left, size)


def _priors(lines: Lines) -> dict[Knob, _Prior]:
    if lines.impressions is None:
        return {
            Knob.PRIOR_COUNT: _Prior(2, 0.05, 1000, 1.5),
            Knob.POWER: _Prior(0.85, 0.2, 3, 0.5),
            Knob.LIFT: _Prior(0.5, 0, 2, 0.5),
            Knob.REST: _Prior(0.1, 0.01, 100, 1.5),
            Knob.CEILING: _Prior(0.95, 0.1, 0.999, 0.2),
        }
    rate = float(np.clip((lines.clicks.sum() + 0.5) / (lines.impressions.sum() + 1), 1e-6, 0.9))
    # A log has no rates for the ads that were never shown. So these bounds see to it that one that
    # does not suit the text gets a rate near 0, and one that does gets no more than a good ad's.
    # Until the log shows otherwise, an ad with no record is taken to be a poor one.
    return {
        Knob.PRIOR_COUNT: _Prior(3 / rate, 1, 1000 / rate, 1.5),
        Knob.POWER: _Prior(1, 0.5, 2, 0.5),
        Knob.LIFT: _Prior(0, 0, 2, 0.5),
        Knob.CEILING: _Prior(rate / 4, rate / 100, min(3 * rate, 0.95), 1.5),
        Knob.SHOWN_BIAS: _Prior(math.log(rate / (1 - rate)), -20, 10, 2),
        Knob.SHOWN_SLOPE: _Prior(0, 0, 2, 0.5),
        Knob.SHOWN_VOLUME: _Prior(4, 0.5, 1000, 1.5),
    }


def _minimise(rehearsal: Rehearsal, half_life: float | None, start: Reals) -> tuple[Reals, float]:
    priors, loss, scale = (
        _priors(rehearsal.early),
        rehearsal.loss_at(half_life),
        max(rehearsal.n_clicks, 1),
    )
    free, is_logged = list(priors), np.isin(list(priors), _LOGGED)
    usual, least, most, spreads = np.array(list(priors.values())).T

    def fitted_form(values: Reals) -> Reals:
        return np.asarray(np.log(values, where=is_logged, out=values.copy()) / spreads)

    def knobs_at(point: Reals) -> Reals:
        knobs = start.copy()
        knobs[free] = np.exp(point * spreads, where=is_logged, out=point * spreads)
        return knobs

    def total(point: Reals) -> float:
        return (loss(knobs_at(point)) + 0.5 * float(np.sum((point - centre) ** 2))) / scale

    centre, bounds = fitted_form(usual), np.column_stack([fitted_form(least), fitted_form(most)])
    options = {"maxiter": 30, "ftol": min(0.02 / scale, 1e-6), "gtol": 0, "eps": 1e-6}
    from scipy.optimize import minimize  # here, since importing it takes a third of a second

    found = minimize(
        total, fitted_form(start[free]), method="L-BFGS-B", bounds=bounds, options=options
    )
    return knobs_at(found.x), found.fun * scale


def _rounded(knobs: Reals) -> Reals:
    return np.array([float(f"{knob:.3g}") for knob in knobs])
