"""A row's labels under filters, `candidates` and `tail`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Floats, Longs, Mask
from model_store.model.label_counts import inverse_propensities
from service.engine.answers import Reason
from service.engine.eligibility.filters import Filter, find_matches, make_filter
from service.engine.options import MAX_BEAM, PROPENSITY, SearchOptions
from service.engine.plan import Plan
from service.engine.searcher import POOL, Numbers, Query, Searcher, WordCounts
from service.engine.sources.trees.paths import score_paths

_TAIL_DEPTH = 100  # labels that `tail` orders; or four times k, if that is more
_QUICK_DEPTH = 256
_WIDENING = 5


class NotQuickError(Exception):
    """The filters need a wider search than the caller has time for."""


class Selection(NamedTuple):
    labels: Numbers
    scores: Floats
    reason: Reason | None
    top_score: float
    words: WordCounts


class Selector:
    """For one set of options, and any number of rows and threads."""

    def __init__(
        self, searcher: Searcher, options: SearchOptions, blocklist: Filter | None, is_quick: bool
    ) -> None:
        self._searcher, self._contents = searcher, searcher.contents
        self._options, self._is_quick = options, is_quick
        self._n_ordered = max(_TAIL_DEPTH, 4 * options.k) if options.tail else options.k
        self._filters = [blocklist] if blocklist else []
        if options.exclude_labels or options.negative_keywords:
            lists = options.exclude_labels or (), options.negative_keywords or ()
            self._filters.append(make_filter(*lists))
        self._candidates = None
        if options.candidates is not None:
            spelt = [candidate.strip() for candidate in options.candidates]
            numbers = np.unique(self._contents.labels.look_up(spelt))
            known = numbers[self._contents.label_counts.places(numbers) >= 0].astype(np.int32)
            self._candidates = known[self._allows(known)]

    def select(self, query: Query) -> Selection:
        options = self._options
        plan = query.plan._replace(k=max(POOL, self._n_ordered))
        if self._candidates is not None:  # the beam gives only the best score, for the re-ranker
            plan = plan._replace(k=1, pool=0)
        labels, scores, words = self._searcher.rank_one(query._replace(plan=plan))
        if len(labels) == 0:
            return Selection(labels, scores, "no_known_features", 0.0, words)
        if self._candidates is not None:
            labels, scores = self._score(query, self._candidates, scores[0])
        elif self._filters:
            labels, scores = self._filter(query._replace(plan=plan), labels, scores)
        if len(labels) == 0:
            return Selection(labels, scores, "filtered", 0.0, words)
        order = np.lexsort((labels, -self._priorities(labels, scores)))
        order = order[scores[order] >= np.float64(options.min_score)][: options.k]
        reason: Reason | None = None if len(order) else "below_min_score"
        return Selection(labels[order], scores[order], reason, float(scores.max()), words)

    def _score(self, query: Query, labels: Numbers, best: float) -> tuple[Numbers, Floats]:
        if len(labels) == 0:
            return labels, np.empty(0, np.float32)
        row = self._searcher.row(query)
        scores = score_paths(self._contents, row, labels)
        return labels, self._searcher.rescore(query, row, labels, scores, best)

    def _filter(self, query: Query, labels: Numbers, scores: Floats) -> tuple[Numbers, Floats]:
        """A wider search only adds labels, so one that a narrower search found keeps its score."""
        k, n_trained = self._options.k, len(self._contents.label_counts.labels)
        seen, kept = labels, self._first_allowed(labels)
        labels, scores = labels[kept], scores[kept]
        for plan in self._wider_plans(query.plan):
            if len(labels) >= k or len(seen) == n_trained:
                break
            if self._is_quick and (plan.k > _QUICK_DEPTH or plan.beam > query.plan.beam):
                raise NotQuickError
            more, their_scores, _ = self._searcher.rank_one(query._replace(plan=plan))
            new = np.flatnonzero(~np.isin(more, seen))
            added = new[self._first_allowed(more[new])]
            seen = np.append(seen, more[new])
            labels, scores = np.append(labels, more[added]), np.append(scores, their_scores[added])
        return labels, scores

    def _wider_plans(self, plan: Plan) -> Iterator[Plan]:
        """More of what the same beam reaches, all of that, and then all that wider beams reach."""
        if plan.k < _QUICK_DEPTH:
            yield plan._replace(k=_QUICK_DEPTH)
        while True:
            yield plan._replace(k=len(self._contents.forest.roots) * plan.most_columns)
            beam = min(_WIDENING * plan.beam, MAX_BEAM)
            wider = self._searcher.sizes(1, beam, plan.most_features)
            if wider.beam <= plan.beam:
                return
            plan = wider

    def _first_allowed(self, labels: Numbers) -> Longs:
        """The places of the first that the filters allow: as many as are to be put in order."""
        wanted = self._n_ordered
        allowed = self._allows(labels[: wanted + 2])
        while np.count_nonzero(allowed) < wanted and len(allowed) < len(labels):
            allowed = np.append(allowed, self._allows(labels[len(allowed) : 4 * len(allowed)]))
        return np.flatnonzero(allowed)[:wanted]

    def _allows(self, labels: Numbers) -> Mask:
        """A filter may match a label or its name."""
        if not self._filters:
            return np.ones(len(labels), bool)
        numbers = labels.tolist()
        is_matched = find_matches(self._filters, self._contents.labels.spell(numbers))
        if self._contents.names is not None:
            names = self._contents.spell_names(numbers)
            is_matched |= find_matches(self._filters, [name or "" for name in names])
        return ~is_matched

    def _priorities(self, labels: Numbers, scores: Floats) -> Floats:
        """PfastreXML ranks by score × 1/p, which is what PSP@k rewards."""
        if not self._options.tail:
            return scores
        counts = self._contents.label_counts.of(labels)
        boosts = inverse_propensities(counts, self._contents.n_rows, *PROPENSITY)
        return (scores * boosts**self._options.tail).astype(np.float32)
