"""From the lists of a request and of the blocklist to one model's `Controls`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Longs
from model_store.model.label_table import LabelTable
from service.engine.eligibility.controls import NO_CONTROLS, Controls
from service.engine.eligibility.ids import Ids
from service.engine.eligibility.phrases import NO_PHRASES, Phrases, make_phrases
from service.engine.eligibility.selection import NO_TARGETING
from service.engine.keywords import part_exact
from service.engine.options import SearchOptions


class Resolved(NamedTuple):
    """A filter, for one model."""

    phrases: Phrases
    ids: Longs  # the numbers of the labels that it names by id, ascending


_NOTHING = Resolved(NO_PHRASES, NO_CONTROLS.candidates)


class Filter:
    """Whole labels, and words and phrases. Which of the labels are ids depends on the model."""

    def __init__(self, labels: Sequence[str], keywords: Sequence[str]) -> None:
        self._labels, self._keywords = labels, keywords
        self._last: tuple[Sequence[str] | None, Phrases] = None, NO_PHRASES

    def resolve(self, ids: Ids) -> Resolved:
        numbers, others = ids.part(self._labels)
        last = self._last
        if last[0] != others:  # a new catalogue seldom changes them, and a long list is slow
            last = self._last = others, make_phrases(others, self._keywords)
        return Resolved(last[1], numbers)


NO_FILTER = Filter((), ())


def make_filter(labels: Sequence[str], keywords: Sequence[str]) -> Filter:
    return Filter(labels, keywords) if labels or keywords else NO_FILTER


class Resolver:
    """For one model's `trained` labels, and the `labels` that its catalogue makes of them."""

    def __init__(self, labels: LabelTable, trained: LabelTable) -> None:
        self._labels, self._ids = labels, Ids(labels, trained)
        self._blocklists: tuple[tuple[Filter, Resolved], ...] = ()

    def controls(
        self, options: SearchOptions, blocklist: Filter, targeting: Longs = NO_TARGETING
    ) -> Controls:
        has_own = options.exclude_labels or options.negative_keywords
        has_filters = bool(has_own) or blocklist is not NO_FILTER
        if not has_filters and options.candidates is None and targeting is NO_TARGETING:
            return NO_CONTROLS
        blocked, own = self._resolve_blocklist(blocklist), _NOTHING
        if has_own:
            exact, keywords = part_exact(options.negative_keywords or ())
            own = Filter([*(options.exclude_labels or ()), *exact], keywords).resolve(self._ids)
        numbers, has_candidates = _merge(blocked.ids, own.ids), options.candidates is not None
        if options.candidates is not None:
            found = self._labels.look_up([*{*map(str.strip, options.candidates)}])
            numbers = _without(np.sort(self._labels.only_trained(found)), numbers)
        phrases = blocked.phrases, own.phrases
        return Controls(*phrases, numbers, targeting, has_filters, has_candidates)

    def _resolve_blocklist(self, blocklist: Filter) -> Resolved:
        """Two are remembered, since a new blocklist is prepared while the old one is in force."""
        if blocklist is NO_FILTER:
            return _NOTHING
        for known, resolved in self._blocklists:
            if known is blocklist:
                return resolved
        resolved = blocklist.resolve(self._ids)
        self._blocklists = (blocklist, resolved), *self._blocklists[:1]
        return resolved


def _merge(many: Longs, few: Longs) -> Longs:
    if len(many) and len(few):
        return np.insert(many, np.searchsorted(many, few), few)
    return many if len(many) else few


def _without(numbers: Longs, ascending: Longs) -> Longs:
    if not len(ascending):
        return numbers
    kept: Longs = numbers[ascending.take(ascending.searchsorted(numbers), mode="clip") != numbers]
    return kept
