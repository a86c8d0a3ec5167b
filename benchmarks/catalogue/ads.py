"""The ads of a benchmark, and what scoring every one of them gives."""

import csv
import gzip
import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np

import parabel
from model_store.inputs.rows import as_rows
from service.engine.eligibility.controls import NO_CONTROLS
from service.engine.options import SearchOptions

K = 10
SHARES = 0.5, 0.1, 0.01, 0.001
_ROWS_AT_ONCE, _DEEPEST_AUCTION = 32, 20_000
# Of synthetic ads: the chance of each market and of being in stock, and the log of a bid.
_MARKETS, _IN_STOCK, _LOG_BID = {"us": 0.8, "ca": 0.3, "mx": 0.1}, 0.9, NormalDist(-0.5, 0.8)


class Ads:
    """One for each of a model's labels, by number. It takes the columns of the `queries` set."""

    def __init__(self, model: parabel.Model, path: Path) -> None:
        with gzip.open(path, "rt", newline="") as file:
            by_label = {row["label"]: row for row in csv.DictReader(file)}
        self.rows: list[dict[str, Any]] = [by_label[label] for label in model.labels]
        for row in self.rows:
            row |= {"markets": row["markets"].split("|"), "bid": float(row["bid"])}
            row["in_stock"] = row["in_stock"] == "true"
        self.bids = np.array([row["bid"] for row in self.rows])
        self._is_offered = np.array([r["in_stock"] and "us" in r["markets"] for r in self.rows])

    def filter(self, share: float) -> tuple[dict[str, Any], np.ndarray]:
        """Three conditions that leave about this share of the ads, and which ads those are."""
        least = float(np.sort(self.bids[self._is_offered])[-round(share * len(self.bids))])
        return _offered_from(least), self._is_offered & (self.bids >= least)

    def auction(self, scores: np.ndarray, options: dict[str, Any]) -> tuple[list[int], np.ndarray]:
        """The winners among every ad, and what each ad is worth."""
        worth = scores * self.bids if "boost_by" in options else scores
        most, counts, winners = options.get("max_per", {}).get("advertiser", K), Counter[str](), []
        for number in best_first(worth, _DEEPEST_AUCTION):
            counts[owner := self.rows[number]["advertiser"]] += 1
            winners += [int(number)] * (counts[owner] <= most)
            if len(winners) == K:
                break
        return winners, worth


def best_first(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest, without sorting the others."""
    best = (
        np.argpartition(-values, count)[:count] if count < len(values) else np.arange(len(values))
    )
    return best[np.lexsort((best, -values[best]))]


def write_synthetic_ads(path: Path, labels: Sequence[str], seed: int = 0) -> None:
    """Each ad is named by its label, and belongs to the advertiser of its last word but one."""
    rng = random.Random(seed)
    with gzip.open(path, "wt", 1, newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["label", "name", "advertiser", "markets", "bid", "in_stock"])
        for label in labels:
            markets = "|".join(m for m, share in _MARKETS.items() if rng.random() < share) or "us"
            bid = round(rng.lognormvariate(_LOG_BID.mean, _LOG_BID.stdev), 2)
            in_stock = str(rng.random() < _IN_STOCK).lower()
            writer.writerow([label, label, label.split()[-2:][0], markets, bid, in_stock])


def synthetic_filter(share: float) -> dict[str, Any]:
    """As `Ads.filter`, from the chances alone, for more ads than should be Python objects."""
    in_us = _MARKETS["us"] + math.prod(1 - chance for chance in _MARKETS.values())
    return _offered_from(math.exp(_LOG_BID.inv_cdf(1 - share / (in_us * _IN_STOCK))))


def _offered_from(least_bid: float) -> dict[str, Any]:
    return {"markets": "us", "in_stock": True, "bid": {"$gte": least_bid}}


def score_every_label(model: parabel.Model, texts: list[str]) -> Iterator[np.ndarray]:
    """For each text, by number. A request's `k` could not be so large, and would widen the beam."""
    searcher, n_labels = model._predictor.searcher, len(model.labels)
    controls = NO_CONTROLS._replace(candidates=np.arange(n_labels), has_candidates=True)
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        rows = as_rows(texts[start : start + _ROWS_AT_ONCE])
        plan = searcher.plan(rows, SearchOptions(), controls)._replace(k=n_labels)
        results = searcher.search_many(rows, plan, controls, threads=2)
        for labels, scores in zip(results.labels, results.scores, strict=True):
            yield np.bincount(labels[labels >= 0], scores[labels >= 0], n_labels)
