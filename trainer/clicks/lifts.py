"""A label's *lift*: the log of how much better it does, over all texts, than was expected.

Lifts improve the scores even for a text that has no clicks of its own.
"""

import numpy as np

from model_store.kernels.arrays import Floats, Longs, Reals, sum_by
from trainer.readers.click_lines import Lines

_FASTER = 4  # a label's clicks decay this much faster than a pair's, since it has more of them
_RATE_CLICKS = 2  # that a label is taken to have at the mean rate, before its own
_LARGEST_LIFT = 5


def decays(times: Reals | None, latest: float | None, half_life: float | None) -> Reals | float:
    """What is left at the `latest` time of a click at each of the `times`."""
    if times is None or latest is None or half_life is None:
        return 1.0
    return np.exp2((times - latest) / half_life)


def count_recent(
    recent: Reals, since: float | None, lines: Lines, half_life: float | None
) -> Reals:
    """Add the lines to some labels' counts, which are as of `since`. Others are passed over."""
    latest = lines.latest
    half_life = half_life and half_life / _FASTER
    more = sum_by(lines.labels, lines.clicks * decays(lines.times, latest, half_life), len(recent))
    left = decays(None if since is None else np.array([since]), latest, half_life)
    counts: Reals = recent * left + more
    return counts


def trend_lifts(learnt: Floats, recent: Reals) -> Floats:
    """Each label's recent clicks, against what its share of the training log would give it."""
    expected = learnt * (recent.sum() / max(float(learnt.sum(dtype=np.float64)), 1e-30))
    return _log_ratio(recent + 1, expected + 1)


def rate_lifts(labels: Longs, clicks: Reals, impressions: Reals, n_labels: int) -> Floats:
    """Each label's clicks, against what its impressions would get at the mean rate."""
    rate = clicks.sum() / max(impressions.sum(), 1e-30)
    got, shown = (sum_by(labels, counts, n_labels) for counts in (clicks, impressions))
    return _log_ratio(got + _RATE_CLICKS, rate * shown + _RATE_CLICKS)


def _log_ratio(got: Reals, expected: Reals) -> Floats:
    return np.asarray(np.log(got / expected).clip(-_LARGEST_LIFT, _LARGEST_LIFT), np.float32)
