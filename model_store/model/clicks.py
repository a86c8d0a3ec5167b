"""The click memory: decayed counts for each pair of a text and a label, and how they make a score.

A *text* here is only a fingerprint. `docs/format-2.md` has the formulas, which the trainer
fits and the engine compiles.
"""

import enum
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from model_store.kernels.arrays import Floats, Hashes, Indices, Longs, Reals
from model_store.kernels.hashing import bucket_of
from model_store.kernels.jit import helper

MOST_COUNT = 1e24  # that a pair keeps
LEAST_CHANCE, MOST_CHANCE = 1e-30, 0.999  # of the model's own score, so that its odds are finite
_MOST_WEIGHT = 1e6
# A floor on the log odds that an ad suits a text that it was shown for.
_LEAST_SHOWN_ODDS = -7.0
EARLIEST, LATEST = -62_135_596_800.0, 253_402_300_800.0  # Unix times of the years 1 and 10,000


class Knob(enum.IntEnum):
    """What training fits on the log's latest part."""

    PRIOR_COUNT = 0  # α: the clicks, or impressions, that the model's opinion is worth
    POWER = enum.auto()  # of the model's odds or, for rates, of its score
    LIFT = enum.auto()  # the weight of `Counts.lifts`
    REST = enum.auto()  # shares: the weight of all the labels that no source proposes
    CEILING = enum.auto()  # the score of a label that surely suits, before any click or impression
    SHOWN_BIAS = enum.auto()  # rates: these two give the log odds for an ad that is often shown
    SHOWN_SLOPE = enum.auto()
    SHOWN_VOLUME = enum.auto()  # the impressions at which an ad counts half as often shown


_PRIOR_COUNT, _POWER, _LIFT, _REST, _CEILING, _BIAS, _SLOPE, _VOLUME = map(int, Knob)


class Counts(NamedTuple):
    """What a search reads. The pairs of text `i` are at `offsets[i]:offsets[i + 1]`."""

    keys: Hashes  # of the texts, ascending
    buckets: Indices  # where the keys of each `bucket_of` start, and where all end
    offsets: Longs
    totals: Floats  # each text's impressions or, if scores are shares, its clicks
    labels: Indices  # ascending within a text
    clicks: Reals
    impressions: Reals  # empty if scores are shares
    best: Indices  # each text's pairs, best first, counted from its first pair
    lifts: Floats  # by label: the log of how much better it does, on all texts, than was learnt
    knobs: Reals  # by `Knob`


class History(NamedTuple):
    """What only `update` and `evaluate` read."""

    learnt_keys: Hashes  # of the texts of the training log, ascending
    learnt_clicks: Floats  # by trained label, in the training log, undecayed; empty for rates
    recent_clicks: Reals  # the same in all logs, with a fast decay
    digests: Hashes  # of the latest logs that had no times, oldest first


class ClickFacts(Struct, frozen=True, kw_only=True):
    half_life: Annotated[float, Meta(ge=1, le=1e12)] | None  # in seconds
    latest: Annotated[float, Meta(ge=EARLIEST, lt=LATEST)] | None  # the counts are as of this time
    max_pairs: Annotated[int, Meta(ge=1, lt=2**32)]
    has_impressions: bool
    has_counts: bool  # else each line of the log was one click
    has_zones: bool
    is_day_first: bool | None  # in dates such as 01/02/2026, if a log had those
    is_fitted: bool  # else the log was too small, and the knobs are the usual ones


class Clicks(NamedTuple):
    counts: Counts
    history: History
    facts: ClickFacts


Score = Literal["relevance", "clicks", "click_rate"]


def score_of(clicks: Clicks | None) -> Score:
    if clicks is None:
        return "relevance"
    return "click_rate" if clicks.facts.has_impressions else "clicks"


@helper
def find_text(counts: Counts, key: np.uint64) -> int:
    """-1 for a text that is not remembered."""
    bucket = bucket_of(key, len(counts.buckets) - 1)
    for text in range(counts.buckets[bucket] + 0, counts.buckets[bucket + 1] + 0):
        if counts.keys[text] == key:
            return text
    return -1


# These take numbers or arrays. A `chance` is the model's own score, clipped.


def share_weight(chance: Any, lift: Any, knobs: Reals) -> Any:
    """Before any click on this text, a label's share is in proportion to this."""
    odds = knobs[_POWER] * np.log(chance / (1 - chance)) + knobs[_LIFT] * lift
    return np.minimum(np.exp(odds), _MOST_WEIGHT)


def prior_share(weight: Any, rivals: Any, knobs: Reals) -> Any:
    """`rivals` is the weight of all the plain labels, of which this may be one."""
    return knobs[_CEILING] * weight / (np.maximum(rivals, weight) + knobs[_REST])


def prior_rate(chance: Any, lift: Any, impressions: Any, knobs: Reals) -> Any:
    """A pair's rate before its own clicks count. An ad that is often shown is likelier to suit."""
    odds = np.exp(knobs[_POWER] * np.log(chance) + knobs[_LIFT] * lift) * knobs[_CEILING]
    unshown = odds / (1 - knobs[_CEILING] + odds)
    model = knobs[_SLOPE] * np.maximum(np.log(chance / (1 - chance)), _LEAST_SHOWN_ODDS)
    shown = 1 / (1 + np.exp(-model - knobs[_BIAS] - knobs[_LIFT] * lift))
    return unshown + (shown - unshown) * impressions / (impressions + knobs[_VOLUME])


def smoothed(clicks: Any, trials: Any, prior: Any, knobs: Reals) -> Any:
    """The score after these counts. `trials` are a text's clicks, or a pair's impressions."""
    return (clicks + knobs[_PRIOR_COUNT] * prior) / (trials + knobs[_PRIOR_COUNT])
