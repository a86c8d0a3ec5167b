"""Checking the click memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.features import bucket_starts
from model_store.model.checks.arrays import ascends_below, need
from model_store.model.clicks import MOST_COUNT, Clicks, Counts, Knob
from model_store.model.label_table import LabelTable

_LARGEST_LIFT = 10
_TEXTS_AT_ONCE = 2**16
_RANGES = {
    Knob.PRIOR_COUNT: (1e-3, 1e9), Knob.POWER: (0.1, 4), Knob.LIFT: (0, 4), Knob.REST: (1e-4, 1e4),
    Knob.CEILING: (0, 0.999), Knob.SHOWN_BIAS: (-30, 30), Knob.SHOWN_SLOPE: (0, 4),
    Knob.SHOWN_VOLUME: (0.1, 1e6),
}  # fmt: skip


def check_clicks(clicks: Clicks, labels: LabelTable) -> None:
    counts, history, facts = clicks
    n_texts, n_pairs, offsets = len(counts.keys), len(counts.labels), counts.offsets
    need(ascends_below(counts.keys, 2**64), "click texts")
    need(np.array_equal(counts.buckets, bucket_starts(counts.keys)), "click texts")
    need(len(offsets) == n_texts + 1 and offsets[0] == 0, "click offsets")
    need(offsets[-1] == n_pairs and (offsets[1:] > offsets[:-1]).all(), "click offsets")
    need(len(counts.best) == n_pairs and len(counts.totals) == n_texts, "click pairs")
    need(counts.labels.max(initial=0) < len(labels), "click labels")
    _need_counts(counts.clicks, n_pairs)
    _need_counts(counts.impressions, n_pairs * facts.has_impressions)
    need(not facts.has_impressions or (counts.clicks <= counts.impressions).all(), "click counts")
    for start in range(0, n_texts, _TEXTS_AT_ONCE):
        _check_pairs(counts, slice(start, start + _TEXTS_AT_ONCE))
    lifts, knobs = counts.lifts, counts.knobs
    need(len(lifts) == len(labels) and (np.abs(lifts) <= _LARGEST_LIFT).all(), "click lifts")
    need(len(knobs) == len(Knob), "click knobs")
    need(all(low <= knobs[knob] <= high for knob, (low, high) in _RANGES.items()), "click knobs")
    need(ascends_below(history.learnt_keys, 2**64), "click texts")
    for array in (history.learnt_clicks, history.recent_clicks):
        _need_counts(array, labels.n_trained * (not facts.has_impressions))
    need(facts.half_life is None or facts.latest is not None, "click times")


def _need_counts(counts: NDArray[Any], size: int) -> None:
    is_sound = counts.min(initial=0) >= 0 and float(counts.max(initial=0)) <= 2 * MOST_COUNT
    need(len(counts) == size and is_sound, "click counts")


def _check_pairs(counts: Counts, texts: slice) -> None:
    """Of some of the texts, so that checking takes little memory."""
    offsets = counts.offsets[texts.start : texts.stop + 1]
    pairs = slice(offsets[0], offsets[-1])
    starts, sizes = offsets[:-1] - offsets[0], np.diff(offsets)
    labels = counts.labels[pairs]
    rises = labels[1:] > labels[:-1]
    rises[starts[1:] - 1] = True
    need(rises.all(), "click labels")
    need((counts.best[pairs] < np.repeat(sizes, sizes)).all(), "click order")
    trials = counts.impressions if len(counts.impressions) else counts.clicks
    need(np.allclose(counts.totals[texts], np.add.reduceat(trials[pairs], starts)), "click totals")
