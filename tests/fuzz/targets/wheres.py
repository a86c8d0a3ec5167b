"""Any JSON as `where` is refused, or else leaves the ads that a plain Python twin leaves."""

import json

import parabel
from tests.catalogue.ads import matches
from tests.fuzz.models import STORE, stored_model

_ADS = json.loads(STORE.with_name("catalogues.jsonl").read_bytes().splitlines()[-1])
_SOME = [*sorted(_ADS)[::5], "ad3", "early", "late"]


def seeds():
    wheres = [
        {"markets": "mx", "in_stock": True, "margin": {"$nin": [-1, 2, None]}},
        {"bid": {"$gte": 0.25, "$lt": 5e1}, "advertiser": {"$gt": "a2", "$ne": "big"}},
        {"$or": [{"tier": {"$exists": True}}, {"$and": [{"bid": None}, {"margin": {"$lte": 0}}]}]},
        {"markets": {"$in": ["us", "z1"], "$ne": "ca"}, "tier": {"$eq": "gold"}},
    ]
    return [json.dumps(where, separators=(",", ":")).encode() for where in wheres]


def check(data):
    try:
        where = json.loads(data)
    except (ValueError, RecursionError):
        return
    try:
        served = stored_model().predict("torvex", 1000, where=where, candidates=_SOME)
    except parabel.OptionError as error:
        assert len(str(error).encode().splitlines()) == 1  # noqa: PT017
        return
    if _is_spelt_as_the_ads(where or {}):
        expected = {label for label in _SOME if matches(_ADS[label], where or {})}
        assert {label for label, _ in served} == expected
        assert all(
            matches(_ADS[p.label], where or {}) for p in stored_model().predict("saw", where=where)
        )


def _is_spelt_as_the_ads(where):
    """The twin does not fold the columns' names."""
    return all(
        all(map(_is_spelt_as_the_ads, inner)) if key in ("$and", "$or") else key in _ADS["late"]
        for key, inner in where.items()
    )
