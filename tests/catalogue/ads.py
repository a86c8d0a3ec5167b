"""A synthetic catalogue for the shop, and plain Python twins of what a catalogue does."""

import json
import operator
import random
from collections import Counter

from parabel.catalogues import StoreEditor, catalogue_options
from tests.shop import NAMES

MARKETS = "us", "ca", "mx", "de", "é"
_RANGES = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def make_ad(label, rng):
    """Any of its cells may be empty. One advertiser has half of the ads."""
    ad = {
        "advertiser": "big" if rng.random() < 0.5 else f"a{rng.randrange(40)}",
        "markets": [*rng.sample(MARKETS, rng.randint(1, 3)), f"z{rng.randrange(50)}"],
        "bid": round(rng.lognormvariate(0, 1.2), 2),
        "margin": rng.randint(-3, 3),
        "in_stock": rng.random() < 0.8,
    }
    return {"label": label} | {name: v if rng.random() < 0.93 else None for name, v in ad.items()}


def make_ads(labels=NAMES, seed=0):
    rng = random.Random(seed)
    return [make_ad(label, rng) for label in labels]


def write_ads(path, ads):
    path.write_text("".join(json.dumps(ad) + "\n" for ad in ads))
    return path


def editor(store, force=False, **options):
    return StoreEditor(store, catalogue_options(options), 1, force, lambda: None)


def labels_of(predictions):
    return [prediction.label for prediction in predictions]


def matches(ad, where):
    def holds(key, wanted):
        if key in ("$and", "$or"):
            return (all if key == "$and" else any)(matches(ad, part) for part in wanted)
        tests = wanted if isinstance(wanted, dict) else {"$eq": wanted}
        return all(_passes(ad.get(key), *test) for test in tests.items())

    return all(holds(*item) for item in where.items())


def _passes(cell, name, wanted):
    if name == "$exists":
        return (cell is not None) == wanted
    if name in _RANGES:
        return cell is not None and _RANGES[name](cell, wanted)
    held, any_of = cell if isinstance(cell, list) else [cell], name in ("$in", "$nin")
    return any(one in held for one in (wanted if any_of else [wanted])) == (name in ("$eq", "$in"))


def auction(scored, ads, k, boost_by=None, max_per=None):
    """The labels that win, given every eligible one's score."""

    def priority(label):
        return scored[label] * ((ads[label].get(boost_by) or 0) if boost_by else 1)

    chosen, counts = [], Counter()
    for label in sorted(scored, key=lambda label: (-priority(label), -scored[label], label)):
        groups = [(c, ads[label][c]) for c in max_per or () if ads[label].get(c) is not None]
        if len(chosen) < k and all(counts[group] < max_per[group[0]] for group in groups):
            chosen.append(label)
            counts.update(groups)
    return chosen
