"""A log as the rows that the other sources learn from, and its latest part to try them on."""

import numpy as np

from model_store.inputs.strings import take_strings
from model_store.kernels.arrays import Reals, offsets_of
from model_store.model.click_settings import DAY
from trainer.readers.click_lines import Lines, Log
from trainer.readers.data import Data
from trainer.readers.dataset import Dataset, LabelLists

_FIT_SHARE = 0.15  # of the lines
_FIT_SPAN, _ENOUGH_LINES = 14 * DAY, 5000  # a model is seldom served for longer than that


def group_lines(log: Log) -> Data:
    """A row for each text that has a click, with each label's clicks as its weight."""
    lines = log.lines.take(log.lines.clicks > 0)
    pairs, places = np.unique(lines.texts << 32 | lines.labels, return_inverse=True)
    texts, sizes = np.unique(pairs >> 32, return_counts=True)
    weights = np.bincount(places, lines.clicks).astype(np.float64)
    lists = LabelLists(offsets_of(sizes), pairs & 0xFFFFFFFF, log.labels, weights)
    return log.origin._replace(dataset=Dataset(take_strings(log.texts, texts), lists))


def split_for_fit(log: Log, seed: int) -> tuple[Log, Log]:
    share, times = _FIT_SHARE, log.lines.times
    if times is not None:
        n_recent = int(np.count_nonzero(times > times.max() - _FIT_SPAN))
        share = min(share, max(n_recent, _ENOUGH_LINES) / len(times))
    return split_log(log, share, seed)


def split_log(log: Log, share: float, seed: int) -> tuple[Log, Log]:
    """The earlier lines and the latest, which are about `share` of all. Either may be empty.

    Where times do not tell the lines apart, each click or impression is drawn by chance.
    """
    lines, times = log.lines, log.lines.times
    if times is None or times.min() == times.max():
        early, late = _thin(lines, share, np.random.default_rng(seed))
    else:
        cut = np.quantile(times, 1 - share, method="lower")
        is_late = times > cut if cut < times.max() else times == cut
        early, late = lines.take(~is_late), lines.take(is_late)
    return log._replace(lines=early), log._replace(lines=late)


def _thin(lines: Lines, share: float, random: np.random.Generator) -> tuple[Lines, Lines]:
    def draw(counts: Reals) -> Reals:
        whole = np.floor(counts)
        parts = (counts - whole) * (random.random(len(counts)) < share)
        drawn: Reals = random.binomial(whole.astype(np.int64), share) + parts
        return drawn

    clicks = draw(lines.clicks)
    early, late = lines._replace(clicks=lines.clicks - clicks), lines._replace(clicks=clicks)
    if lines.impressions is not None:
        misses = lines.impressions - lines.clicks
        drawn = draw(misses)
        early = early._replace(impressions=early.clicks + (misses - drawn))
        late = late._replace(impressions=clicks + drawn)
    return early.take(early.trials > 0), late.take(late.trials > 0)
