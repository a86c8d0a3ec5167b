"""`boost_by` and `max_per`, beside an auction among every eligible ad."""

from collections import Counter

import pytest

from tests.catalogue.ads import auction, labels_of, make_ads, matches
from tests.shop import NAMES, queries

pytestmark = pytest.mark.slow

TEXTS = queries(20, seed=6)[0]
AUCTIONS = [
    {"boost_by": "bid"},
    {"max_per": {"advertiser": 1}},
    {"max_per": {"in_stock": 2}},
    {"max_per": {"advertiser": 2, "margin": 2}},
    {"boost_by": "bid", "max_per": {"advertiser": 2}},
]


def score_all(model, text, labels):
    """In parts that are small enough not to widen the beam."""
    parts = (labels[start : start + 250] for start in range(0, len(labels), 250))
    return dict(pair for part in parts for pair in model.predict(text, 250, candidates=part))


@pytest.fixture(scope="module")
def scores(changed):
    model, ads = changed
    return {text: score_all(model, text, list(ads)) for text in TEXTS}


@pytest.mark.parametrize("options", [*AUCTIONS, {"boost_by": "margin"}])
def test_auction_among_few_ads_is_exact(changed, scores, options):
    (model, ads), where = changed, {"markets": {"$in": ["z1", "z2"]}}
    for text in TEXTS:
        scored = {label: s for label, s in scores[text].items() if matches(ads[label], where)}
        for k in (3, 200):
            found = model.predict(text, k, where=where, **options)
            assert found == [(label, scored[label]) for label in auction(scored, ads, k, **options)]


@pytest.mark.parametrize("options", AUCTIONS)
def test_auction_among_many_is_full_in_order_and_worth_as_much(changed, scores, options):
    (model, ads), best, found = changed, 0, 0

    def worth(labels, scored):
        return [scored[x] * (ads[x]["bid"] or 0 if "boost_by" in options else 1) for x in labels]

    for text, scored in scores.items():
        predictions, exact = model.predict(text, **options), auction(scored, ads, 10, **options)
        assert predictions == [(label, scored[label]) for label in labels_of(predictions)]
        assert len(predictions) == len(exact)
        assert auction(dict(predictions), ads, 10, **options) == labels_of(predictions)
        best, found = (
            best + sum(worth(exact, scored)),
            found + sum(worth(dict(predictions), scored)),
        )
    assert found > 0.98 * best


@pytest.mark.parametrize("name", ["shop", "trees_shop"])
def test_huge_bid_wins_from_far_down(request, name):
    ads = [{"label": label, "bid": 1e30 if label == "russian" else 1} for label in NAMES]
    model = request.getfixturevalue(name).with_catalogue(ads)
    for text in TEXTS:
        assert "russian" not in labels_of(model.predict(text, 50))
        assert model.predict(text, boost_by="bid")[0].label == "russian"


@pytest.mark.parametrize("name", ["shop", "trees_shop"])
def test_advertiser_with_nearly_every_ad_does_not_leave_the_list_short(request, name):
    others = [*NAMES][::5][:300]
    ads = [
        {"label": x, "owner": f"o{others.index(x) % 9}" if x in others else "big"} for x in NAMES
    ]
    model = request.getfixturevalue(name).with_catalogue(ads)
    for text in TEXTS:
        found = model.predict(text, 20, max_per={"owner": 1}, fields=["owner"])
        assert list(Counter(p.fields["owner"] for p in found).values()) == [1] * 10


def test_min_score_is_of_the_score_and_comes_before_the_cut(changed, scores):
    model, ads = changed
    for text, scored in scores.items():
        least = sorted(scored.values())[-6]
        kept = {label: score for label, score in scored.items() if score >= least}
        found = model.predict(text, 3, boost_by="bid", min_score=least)
        assert labels_of(found) == auction(kept, ads, 3, "bid")


@pytest.mark.parametrize("name", ["shop", "trees_shop"])
@pytest.mark.parametrize("k", [1, 1000])
def test_every_control_at_once_keeps_its_promise(request, name, k):
    ads = {ad["label"]: ad for ad in make_ads()}
    model = request.getfixturevalue(name).with_catalogue(list(ads.values()))
    options = {"boost_by": "bid", "max_per": {"advertiser": 3, "bid": 1}, "tail": 1, "beam": 200}
    for text in TEXTS[:5]:
        word = text.split()[0]
        found = model.predict(
            text, k, where={"in_stock": True}, negative_keywords=[word], **options
        )
        assert len(found) >= min(k, 100)
        assert all(ads[p.label]["in_stock"] and word not in p.name.lower().split() for p in found)
        owners = Counter(filter(None, (ads[label]["advertiser"] for label, _ in found)))
        assert max(owners.values(), default=0) <= 3


def test_cap_does_not_depend_on_an_earlier_requests_k(changed):
    model, options = changed[0], {"max_per": {"in_stock": 3}, "where": {"in_stock": False}}
    assert [len(model.predict(TEXTS[0], k, **options)) for k in (1, 10)] == [1, 3]
