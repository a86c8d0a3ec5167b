"""Two models on the same rows, with the same true labels and the same propensities."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from model_store.errors import DataError
from model_store.kernels.arrays import Longs, Reals
from model_store.model.label_table import inverse_propensities
from model_store.model.model_file import ModelFile
from parabel.judging.alarms import find_alarms
from parabel.judging.bootstrap import Difference, bootstrap
from parabel.judging.cases import Cases, pairs_in
from parabel.judging.common_labels import Side, number_together
from parabel.judging.label_changes import Changes, Listing, WordChange
from parabel.judging.rankings import plan_searches, split_rows
from parabel.options import MetricOptions
from service.engine.options import SearchOptions
from service.engine.predictor import Predictor
from trainer.metrics import ABSENT, FAMILIES, Ratio, Scorer, find_ranks
from trainer.readers.dataset import LabelLists


class Identity(Struct):
    model_id: str
    n_labels: int  # that it can give
    n_rows: int  # that it was trained on


class Comparison(Struct, kw_only=True, omit_defaults=True):
    old: Identity
    new: Identity
    n_rows: int
    n_rows_without_labels: int
    n_rows_without_ads: int | None = None  # if either model has a catalogue
    alarms: list[str]
    metrics: dict[str, Difference]
    overlap: dict[str, float]  # by k, in percent
    k: int  # the depth at which hits are counted
    collapsed_words: list[WordChange]
    vanished: Listing
    appeared: Listing
    lost: Listing
    gained: Listing


def compare_models(
    old: ModelFile,
    new: ModelFile,
    cases: Cases,
    options: MetricOptions,
    search: SearchOptions,
    threads: int,
) -> Comparison:
    """Both get the old model's propensities: its own would flatter a new one that lost rows."""
    common = number_together(old, new, cases.lists)
    truth, ks = common.truth, list(dict.fromkeys(options.k))
    rankers = _Ranker("old", old, common.old, cases), _Ranker("new", new, common.new, cases)
    counts = common.old.counts[truth.numbers]
    scorer = Scorer(
        truth.offsets, inverse_propensities(counts, old.info.n_rows, *options.propensity)
    )
    ratios: dict[int, list[dict[str, Ratio]]] = {}
    overlap: dict[int, float] = {}
    searchers = [ranker.predictor.searcher for ranker in rankers]
    for deepest, depths in plan_searches(searchers, search, ks):
        ranks, overlaps = _rank_both(rankers, truth, deepest, depths, threads)
        ratios |= {k: [scorer.ratios(side, k) for side in ranks] for k in depths}
        overlap |= zip(depths, overlaps.tolist(), strict=True)
    named = {f"{name}@{k}": [of[name] for of in ratios[k]] for name in FAMILIES for k in ks}
    metrics = dict(zip(named, bootstrap(*zip(*named.values(), strict=True)), strict=True))
    hits = (np.bincount(truth.numbers[r != ABSENT], minlength=len(truth.labels)) for r in ranks)
    changes = Changes(common, *hits)  # of the last search, which is the deepest
    words, listings = changes.collapsed_words(), changes.listings()
    alarms = find_alarms(metrics, words, listings["vanished"], int(changes.old_hits.sum()))
    return Comparison(
        old=_identify(old), new=_identify(new), n_rows=len(cases.places),
        n_rows_without_labels=cases.n_unlabelled, n_rows_without_ads=cases.n_unservable,
        alarms=alarms, metrics=metrics,
        overlap={str(k): overlap[k] for k in ks}, k=max(ks), collapsed_words=words,
        vanished=listings["vanished"], appeared=listings["appeared"], lost=listings["lost"],
        gained=listings["gained"],
    )  # fmt: skip


class _Ranker:
    def __init__(self, role: str, model: ModelFile, side: Side, cases: Cases) -> None:
        self.predictor = Predictor(model)
        try:
            self._side, self._rows = side, cases.rows_for(model)
            self.predictor.searcher.plan(self._rows, SearchOptions())
        except DataError as error:
            raise DataError(f"it does not suit the {role} model: {error}") from None

    def rank(self, search: SearchOptions, threads: int) -> Iterator[tuple[slice, Longs]]:
        for span, rows in split_rows(self._rows, search.k):
            ranking = self.predictor.predict_many(rows, search, threads)
            yield span, self._side.translate(ranking.indices)


def _rank_both(
    rankers: Sequence[_Ranker],
    truth: LabelLists,
    search: SearchOptions,
    ks: list[int],
    threads: int,
) -> tuple[Longs, Reals]:
    """Each model's ranks of the true labels, and the mean overlap at each k."""
    ranks, overlaps = np.empty((2, len(truth.numbers)), np.int64), np.zeros(len(ks))
    for (span, old), (_, new) in zip(*(r.rank(search, threads) for r in rankers), strict=True):
        pairs, offsets = pairs_in(truth.offsets, span)
        ranks[:, pairs] = [find_ranks(side, offsets, truth.numbers[pairs]) for side in (old, new)]
        overlaps += [_overlaps(old[:, :k], new[:, :k]).sum() for k in ks]
    return ranks, 100 * overlaps / (len(truth.offsets) - 1)


def _overlaps(old: Longs, new: Longs) -> Reals:
    """The share of the longer answer that both have; two empty answers agree."""
    n_old, n_new, n_either = map(_count_distinct, (old, new, np.hstack([old, new])))
    longer = np.maximum(n_old, n_new)
    return np.where(longer > 0, (n_old + n_new - n_either) / np.maximum(longer, 1), 1.0)


def _count_distinct(ranked: Longs) -> Longs:
    counts: Longs = (np.diff(np.sort(ranked), prepend=-1) > 0).sum(axis=1)
    return counts


def _identify(model: ModelFile) -> Identity:
    return Identity(model.info.model_id, len(model.labels.numbers), model.info.n_rows)
