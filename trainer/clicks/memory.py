"""Counting a log's lines into a model's click memory. Training starts from an empty one.

A pair is forgotten once its count has decayed under `LEAST_COUNT`, even between two lines of one
log. So the counts do not depend on where a log is cut into updates.
"""

import math
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from model_store.inputs.features import bucket_starts
from model_store.inputs.strings import take_strings
from model_store.kernels.arrays import (
    Floats,
    Hashes,
    Longs,
    Mask,
    Reals,
    offsets_of,
    rows_of,
    sum_by,
)
from model_store.kernels.jit import kernel
from model_store.model.clicks import MOST_COUNT, ClickFacts, Clicks, Counts, History, smoothed
from model_store.model.contents import Contents
from model_store.model.sources import absent
from trainer.clicks.labels import number_labels, with_added
from trainer.clicks.lifts import count_recent, rate_lifts, trend_lifts
from trainer.readers.click_lines import Lines, Log

LEAST_COUNT = 0.01  # which one click reaches after 6.6 half-lives


class _Pairs(NamedTuple):
    """In the order of their texts, and then of their labels."""

    texts: Longs
    labels: Longs
    clicks: Reals
    trials: Reals  # their impressions, or else their clicks again

    def only(self, is_kept: Mask) -> "_Pairs":
        return _Pairs._make(column[is_kept] for column in self)


class Remembered(NamedTuple):
    model: Contents
    n_faded: int  # pairs that were forgotten by decay
    n_crowded_out: int  # and for lack of room


def start_memory(model: Contents, log: Log, facts: ClickFacts, knobs: Reals) -> Remembered:
    """For a model that has just learnt from this log."""
    numbers, n_trained = number_labels(model, log.labels).of_log, model.labels.n_trained
    labels = numbers[log.lines.labels]
    learnt = sum_by(labels, log.lines.clicks, n_trained).astype(np.float32)
    learnt = learnt[: 0 if facts.has_impressions else None]
    keys = log.keys[np.bincount(log.lines.texts, minlength=len(log.keys)) > 0]
    history = History(keys, learnt, np.zeros(len(learnt)), keys[:0])
    counts = absent(Counts)._replace(offsets=np.zeros(1, np.int64), knobs=knobs)
    if (least := model.settings.min_label_count) > 1:  # a label with few rows may have many clicks
        is_common = np.bincount(labels, log.lines.clicks)[labels] >= least
        log = log._replace(lines=log.lines.take(is_common | (labels < n_trained)))
    return take_in(model._replace(clicks=Clicks(counts, history, facts)), log)


def take_in(model: Contents, log: Log) -> Remembered:
    """The log has a line or more. If the memory has times so do they, and all are later."""
    assert model.clicks is not None
    (old, history, facts), first = model.clicks, model.labels.n_trained
    numbering = number_labels(model, log.labels)
    lines = log.lines._replace(labels=numbering.of_log[log.lines.labels])
    keys, places = np.unique(np.append(old.keys, log.keys), return_inverse=True)
    texts, labels = places[rows_of(old.offsets)], old.labels.astype(np.int64)
    labels[labels >= first] = numbering.of_model[labels[labels >= first] - first]
    before = _Pairs(
        texts, labels, old.clicks, old.impressions if facts.has_impressions else old.clicks
    )
    pairs = _add_lines(before, lines._replace(texts=places[len(old.keys) + lines.texts]), facts)

    pairs, n_faded, n_crowded_out = _forget(pairs, facts)

    is_added = pairs.labels >= first
    used, pairs.labels[is_added] = np.unique(pairs.labels[is_added] - first, return_inverse=True)
    pairs.labels[is_added] += first
    table = with_added(model.labels, take_strings(numbering.added, used))
    if facts.has_impressions:
        lifts = rate_lifts(pairs.labels, pairs.clicks, pairs.trials, len(table))
    else:
        recent = count_recent(history.recent_clicks, facts.latest, lines, facts.half_life)
        history = history._replace(recent_clicks=recent)
        lifts = np.pad(trend_lifts(history.learnt_clicks, recent), (0, len(used)))
    counts = _pack(keys, pairs, lifts, old.knobs, facts.has_impressions)
    is_day_first = facts.is_day_first if log.is_day_first is None else log.is_day_first
    clicks = Clicks(counts, history, replace(facts, latest=lines.latest, is_day_first=is_day_first))
    return Remembered(model._replace(labels=table, clicks=clicks), n_faded, n_crowded_out)


def _forget(pairs: _Pairs, facts: ClickFacts) -> tuple[_Pairs, int, int]:
    """The pairs that stay, how many have faded, and how many more there is no room for."""
    n_counted = len(pairs.texts)
    if facts.half_life is not None:
        pairs = pairs.only(pairs.trials >= LEAST_COUNT)
    n_left = len(pairs.texts)
    if n_left > facts.max_pairs:
        busiest_first = np.argsort(-pairs.trials.astype(np.float32), kind="stable")
        is_kept = np.zeros(n_left, bool)
        is_kept[busiest_first[: facts.max_pairs]] = True
        pairs = pairs.only(is_kept)
    return pairs, n_counted - n_left, n_left - len(pairs.texts)


def _add_lines(before: _Pairs, lines: Lines, facts: ClickFacts) -> _Pairs:
    """The counts are then as of the latest line."""
    codes = np.append(before.texts << 32 | before.labels, lines.texts << 32 | lines.labels)
    codes, places = np.unique(codes, return_inverse=True)
    old, new = np.split(places, [len(before.texts)])
    clicks, trials, ages = np.zeros((3, len(codes)))
    clicks[old], trials[old] = before.clicks, before.trials
    line_ages = np.zeros(len(new))  # in half-lives, as are the pairs'
    if lines.times is not None and facts.half_life is not None:
        latest = lines.times.max()
        line_ages = (latest - lines.times) / facts.half_life
        ages[:] = math.inf if facts.latest is None else (latest - facts.latest) / facts.half_life
    order = np.argsort(-line_ages, kind="stable")
    _count(
        new[order], lines.clicks[order], lines.trials[order], line_ages[order], clicks, trials, ages
    )
    clicks, trials = (
        np.minimum(counts * np.exp2(-ages), MOST_COUNT) for counts in (clicks, trials)
    )
    return _Pairs(codes >> 32, codes & 0xFFFFFFFF, clicks, trials)


@kernel
def _count(
    pairs: Longs,
    more_clicks: Reals,
    more_trials: Reals,
    line_ages: Reals,
    clicks: Reals,
    trials: Reals,
    ages: Reals,
) -> None:
    """Add each line to its pair, whose counts are as of its own age. The oldest line is first."""
    for line in range(len(pairs)):
        pair = pairs[line]
        left = 2.0 ** (line_ages[line] - ages[pair])
        if left < 1 and left * trials[pair] < LEAST_COUNT:
            left = 0.0
        clicks[pair] = left * clicks[pair] + more_clicks[line]
        trials[pair] = left * trials[pair] + more_trials[line]
        ages[pair] = line_ages[line]


def _pack(keys: Hashes, pairs: _Pairs, lifts: Floats, knobs: Reals, is_rate: bool) -> Counts:
    sizes = np.bincount(pairs.texts, minlength=len(keys))
    totals = np.bincount(pairs.texts, pairs.trials, len(keys))[sizes > 0].astype(np.float32)
    keys, sizes = keys[sizes > 0], sizes[sizes > 0]
    offsets, strengths = offsets_of(sizes), pairs.clicks
    if is_rate and len(keys):
        strengths = smoothed(
            pairs.clicks, pairs.trials, pairs.clicks.sum() / pairs.trials.sum(), knobs
        )
    bits = strengths.astype(np.float32).view(np.int32)  # which sort as positive floats do
    order = np.argsort((pairs.texts << 32) - bits, kind="stable")
    best = (order - np.repeat(offsets[:-1], sizes)).astype(np.uint32)
    impressions = pairs.trials[: None if is_rate else 0]
    return Counts(
        keys, bucket_starts(keys), offsets, totals, pairs.labels.astype(np.uint32), pairs.clicks,
        impressions, best, lifts, knobs,
    )  # fmt: skip
