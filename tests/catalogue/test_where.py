"""`where`, beside a plain Python twin."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import parabel
from service.engine.conditions import MOST_DEPTH, MOST_TESTS, MOST_VALUES
from service.engine.eligibility import targeting
from service.engine.options import SearchOptions
from tests.catalogue.ads import MARKETS, labels_of, make_ads, matches
from tests.shop import queries

pytestmark = pytest.mark.slow

TEXTS = queries(30, seed=5)[0]
VALUES = {
    "advertiser": st.sampled_from(["big", "a1", "a2", "a20", "a39", "b", "", "zzz", "Big"]),
    "markets": st.sampled_from([*MARKETS, "z1", "z2", "z3", "z4", "nowhere"]),
    "bid": st.sampled_from([-1, 0, 0.1, 0.31, 1, 1.0, 2.5, 30, 1e9]),
    "margin": st.integers(-4, 4),
    "in_stock": st.booleans(),
    "tier": st.sampled_from(["gold", "silver", "tin"]),
}


def conditions_on(column):
    value = VALUES[column]
    or_empty = st.one_of(value, value, value, st.none())
    operators = {"$eq": or_empty, "$ne": or_empty, "$exists": st.booleans()}
    operators |= dict.fromkeys(["$in", "$nin"], st.lists(or_empty, max_size=7))
    if column not in ("markets", "in_stock"):
        operators |= dict.fromkeys(["$gt", "$gte", "$lt", "$lte"], value)
    one = st.one_of([st.tuples(st.just(name), given) for name, given in operators.items()])
    return st.tuples(st.just(column), or_empty | st.lists(one, min_size=1, max_size=2).map(dict))


WHERES = st.recursive(
    st.lists(st.one_of(list(map(conditions_on, VALUES))), max_size=2).map(dict),
    lambda inner: st.dictionaries(
        st.sampled_from(["$and", "$or"]), st.lists(inner, min_size=1, max_size=3), min_size=1
    ),
    max_leaves=5,
)


@settings(max_examples=200)
@given(WHERES, st.sampled_from(TEXTS), st.integers(0, 2))
def test_exactly_the_matching_ads_can_be_served(changed, where, text, third):
    model, ads = changed
    wanted = {label for label, ad in ads.items() if matches(ad, where)}
    some = sorted(ads)[third::3]
    assert {*labels_of(model.predict(text, 1000, where=where, candidates=some))} == wanted & {*some}
    found = labels_of(model.predict(text, where=where))
    assert set(found) <= wanted
    assert len(set(found)) == min(10, len(wanted))


@pytest.fixture(scope="module")
def remembering(changed):
    """The same model, which takes its catalogue for a large one that has room for three filters."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(targeting, "MANY_ADS", 0)
        patch.setattr(targeting, "_MOST_SOLVED_BYTES", 2 * changed[0]._file.servable.nbytes)
        return parabel.Model(changed[0]._file)


@settings(max_examples=100)
@given(
    WHERES.filter(bool),
    st.sampled_from([{}, {"boost_by": "bid"}, {"max_per": {"advertiser": 1, "tier": 4}}]),
)
def test_a_remembered_filter_gives_the_same_answers(changed, remembering, where, auction):
    for text in TEXTS[:4]:
        expected = changed[0].predict(text, where=where, **auction)
        assert remembering.predict(text, where=where, **auction) == expected
    assert len(remembering._predictor._targeter._solved) <= 3


def test_a_filter_that_comes_again_is_cheap_enough_for_the_event_loop(remembering):
    options = SearchOptions(where={"bid": {"$gte": 0.123}, "markets": "us"})
    costs = []
    for _ in range(3):
        costs.append(remembering._predictor.estimate_cost(options))
        remembering.predict(TEXTS[0], where=options.where)
    assert costs[0] == costs[1] > costs[2] == remembering._predictor.estimate_cost(SearchOptions())


@pytest.mark.parametrize("name", ["shop", "trees_shop"])
@pytest.mark.parametrize("most", [1, 0.2, 0.03])
def test_filter_keeps_scores_and_finds_what_scoring_every_ad_would(request, name, most):
    plain, ads = request.getfixturevalue(name), make_ads()
    model, where = plain.with_catalogue(ads), {"bid": {"$lte": most}}
    eligible, best, found = [ad["label"] for ad in ads if matches(ad, where)], 0, 0
    for text in TEXTS:
        filtered, unfiltered = model.predict(text, where=where), dict(plain.predict(text, 24))
        assert len(filtered) == min(10, len(eligible)) > 0
        assert all(score == unfiltered.get(label, score) for label, score in filtered)
        best += sum(score for _, score in plain.predict(text, candidates=eligible))
        found += sum(score for _, score in filtered)
    assert found > 0.93 * best


def test_whole_catalogue_gives_the_models_own_answers(shop):
    listed, plain = shop.with_catalogue(make_ads()).predict_many(TEXTS), shop.predict_many(TEXTS)
    assert np.array_equal(listed.indices, plain.indices)
    assert np.array_equal(listed.scores, plain.scores)


def test_many_rows_get_what_each_gets_alone(changed):
    model, ads = changed
    options = {"where": {"markets": "mx"}, "boost_by": "bid", "max_per": {"advertiser": 1}}
    ranking = model.predict_many(["", *TEXTS], fields=["bid"], **options)
    for text, numbers, bids in zip(
        ["", *TEXTS], ranking.indices, ranking.fields["bid"], strict=True
    ):
        alone = labels_of(model.predict(text, **options))
        assert [model.labels[number] for number in numbers[numbers >= 0]] == alone
        assert list(bids) == [ads[label]["bid"] for label in alone] + [None] * (10 - len(alone))


def test_fields_are_the_ads_own_cells(changed):
    model, ads = changed
    columns = ["bid", "markets", "in_stock", "tier", "advertiser", "label"]
    for prediction in model.predict(TEXTS[0], 1000, fields=columns):
        assert prediction.fields == {name: ads[prediction.label].get(name) for name in columns}
    label, ad = next(iter(ads.items()))
    assert model.fields_of(label, ["BID"]) == {"BID": ad["bid"]}


def test_no_matching_ad_gives_the_reason(changed):
    assert changed[0].predict(TEXTS[0], where={"markets": "nowhere"}).reason == "filtered"
    assert changed[0].predict("qqqq", where={"margin": 1}).reason == "no_known_features"


def nested(depth):
    return {"$or": [nested(depth - 1)]} if depth > 1 else {"margin": 1}


def test_where_at_every_limit_is_answered(changed):
    for where in (
        nested(MOST_DEPTH),
        {"$or": [{"margin": 1}] * MOST_TESTS},
        {"margin": {"$in": np.arange(1, 4 * MOST_VALUES, 4)}},
    ):
        assert changed[0].predict(TEXTS[0], where=where) == changed[0].predict(
            TEXTS[0], where=nested(1)
        )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"where": {"colour": "red"}}, "`where`: the catalogue has no column 'colour'"),
        ({"where": {"label": "ad1"}}, "use `candidates`"),
        ({"where": {"bid": "0.2"}}, "'bid' holds numbers, so it cannot match '0.2'"),
        ({"where": {"bid": True}}, "'bid' holds numbers, so it cannot match true"),
        ({"where": {"in_stock": 1}}, "'in_stock' holds true or false"),
        ({"where": {"markets": {"$in": ["us", 3]}}}, "cannot match the number 3"),
        ({"where": {"markets": ["us"]}}, 'use {"$in"'),
        ({"where": {"markets": {"$gt": "a"}}}, "cannot take `$gt`"),
        ({"where": {"bid": {"$in": 3}}}, "takes a list"),
        ({"where": {"bid": {"gte": 3}}}, "unknown operator 'gte'"),
        ({"where": {"bid": {"$gt": None}}}, "not null"),
        ({"where": {"bid": {"$exists": 1}}}, "takes true or false"),
        ({"where": {"bid": float("nan")}}, "finite"),
        ({"where": {"bid": 10**400}}, "finite"),
        ({"where": {"bid": {}}}, "has no operator"),
        ({"where": {"$not": {}}}, "'$not' is neither"),
        ({"where": {"$or": []}}, "one condition or more"),
        ({"where": {"$or": [3]}}, "a condition is an object"),
        ({"where": nested(MOST_DEPTH + 1)}, "7 deep at most"),
        ({"where": {"$or": [{"bid": 1}] * (MOST_TESTS + 1)}}, "100 conditions"),
        ({"where": {"$or": [{}] * (MOST_TESTS + 1)}}, "100 conditions"),
        ({"where": {"bid": {"$in": [1] * (MOST_VALUES + 1)}}}, "10,000 values"),
        ({"where": "bid > 1"}, "`where`"),
        ({"boost_by": "advertiser"}, "`boost_by`: the column 'advertiser' holds strings"),
        ({"boost_by": "cpc"}, "`boost_by`: the catalogue has no column 'cpc'"),
        ({"max_per": {"markets": 1}}, "`max_per`: the column 'markets' holds lists"),
        ({"max_per": {"advertiser": 0}}, "`max_per"),
        ({"fields": ["bid", "cpc"]}, "`fields`: the catalogue has no column 'cpc'"),
    ],
)
def test_wrong_option_is_named_even_after_a_right_one_like_it(changed, options, words):
    changed[0].predict("qqqq", where={"bid": 1})
    changed[0].predict("qqqq", where={"in_stock": True})
    with pytest.raises(parabel.OptionError) as error:
        changed[0].predict("qqqq", **options)
    assert words in str(error.value)


@pytest.mark.parametrize(
    "option", [{"where": {}}, {"boost_by": "bid"}, {"max_per": {"a": 1}}, {"fields": ["bid"]}]
)
def test_option_without_a_catalogue_is_refused(shop, option):
    with pytest.raises(parabel.OptionError, match=f"`{next(iter(option))}` needs a catalogue"):
        shop.predict("drill", **option)
