"""Filters and auctions, beside scoring every eligible ad and beside tantivy."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import parabel
from benchmarks.catalogue.ads import SHARES, Ads, K, best_first, score_every_label
from benchmarks.measure import median_times
from benchmarks.pages import table
from benchmarks.queries import Test
from benchmarks.search_engines import tantivy_filtered

_AUCTIONS: dict[str, dict[str, Any]] = {
    "`boost_by` the bid": {"boost_by": "bid"},
    "two ads for each advertiser": {"max_per": {"advertiser": 2}},
    "both": {"boost_by": "bid", "max_per": {"advertiser": 2}},
}
_N_TIMED = 500


def search_tables(model: parabel.Model, live: parabel.Model, ads: Ads, test: Test) -> list[str]:
    filters = {"none": ({}, np.ones(len(ads.bids), bool))}
    filters |= {f"{share:.1%}".replace(".0", ""): ads.filter(share) for share in SHARES}
    peers = tantivy_filtered([row["name"] for row in ads.rows], ads.rows, K)
    figures: dict[tuple[str, str], list[float]] = defaultdict(list)
    numbers = {label: number for number, label in enumerate(model.labels)}

    def found_by(text: str, **options: Any) -> list[int]:
        return [numbers[label] for label, _ in live.predict(text, **options)]

    for text, truth, scores in zip(*test, score_every_label(model, test.texts), strict=True):
        if not scores.any():  # the model knows none of its words
            continue
        true = {numbers[label] for label in truth if label in numbers}
        for name, (where, is_eligible) in filters.items():
            eligible = np.flatnonzero(is_eligible)
            best = eligible[best_first(scores[eligible], K)].tolist()
            found = found_by(text, where=where)
            assert is_eligible[found].all()
            figures[name, "found"].append(scores[found].sum())
            figures[name, "best"].append(scores[best].sum())
            if wanted := {number for number in true if is_eligible[number]}:
                lists = found, best, *(peer(text, where) for peer in peers)
                figures[name, "recall"].append([len(wanted & set(x)) / len(wanted) for x in lists])
        for name, options in _AUCTIONS.items():
            (best, worth), found = ads.auction(scores, options), found_by(text, **options)
            figures[name, "found"].append(worth[found].sum())
            figures[name, "best"].append(worth[best].sum())
            figures[name, "same"].append([found[0] == best[0], len({*found} & {*best}) / len(best)])

    def share_found(name: str) -> str:
        return f"{sum(figures[name, 'found']) / sum(figures[name, 'best']):.1%}"

    def time_beside_plain(*searches: Callable[[str], Any]) -> tuple[list[str], str]:
        rounds = median_times([model.predict, *searches], test.texts[:_N_TIMED])
        micros = [f"{time:,.0f}" for time in np.median(rounds, axis=0)[1:]]
        return micros, f"{np.median(rounds[:, 1] / rounds[:, 0]):.2f}×"

    recalls = [["ads left", "queries", "R@10", "scoring every ad", "share of its scores"]]
    recalls[0] += ["tantivy", "tantivy, fuzzy"]
    times = [
        ["ads left", "one query, µs", "beside a plain one", "tantivy, µs", "tantivy, fuzzy, µs"]
    ]
    for name, (where, _) in filters.items():
        own, exact, *theirs = (
            f"{100 * r:.1f}" for r in np.mean(figures[name, "recall"] or [[np.nan] * 4], axis=0)
        )
        title = "all" if name == "none" else name
        recalls.append(
            [title, f"{len(figures[name, 'recall']):,}", own, exact, share_found(name), *theirs]
        )
        (own, *theirs), ratio = time_beside_plain(
            _never_the_same(live, where), *(partial(peer, where=where) for peer in peers)
        )
        times.append([title, own, ratio, *theirs])
    auctions = [
        [
            "",
            "same first ad",
            "of the ten",
            "share of their worth",
            "one query, µs",
            "beside a plain one",
        ]
    ]
    for name, options in _AUCTIONS.items():
        same = (f"{share:.1%}" for share in np.mean(figures[name, "same"], axis=0))
        (own,), ratio = time_beside_plain(partial(live.predict, **options))
        auctions.append([name, *same, share_found(name), own, ratio])
    return [table(recalls), table(times), table(auctions)]


def _never_the_same(live: parabel.Model, where: dict[str, Any]) -> Callable[[str], Any]:
    """Each filter is written a little differently, so that none is remembered."""
    if not where:
        return live.predict
    turns, least = itertools.count(), where["bid"]["$gte"]
    return lambda text: live.predict(
        text, where=where | {"bid": {"$gte": least - 1e-9 * next(turns)}}
    )
