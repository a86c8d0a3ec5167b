"""Ads that the model never saw, ads with another name, and ads' own negative keywords."""

import pickle

import numpy as np
import pytest

import parabel
from tests.catalogue.ads import labels_of
from tests.shop import N_ADS, NAMES, queries, train_shop

pytestmark = pytest.mark.slow

TEXTS = queries(20, seed=7)[0]
KNOWN = [{"label": label} for label in NAMES]
NEW = [
    {"label": "new1", "name": "Zorblat cordless drill"},
    {"label": "new2", "name": "Quuxinator garden hose 50ft"},
    {"label": "new3", "name": "Zorblatt Ünïcode 电钻"},
    {"label": "new4", "name": "!!"},
]


@pytest.fixture(scope="module")
def reranked_trees(tmp_path_factory):
    return train_shop(tmp_path_factory.mktemp("reranked"), sources="trees")


@pytest.fixture(params=["shop", "trees_shop", "reranked_trees"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("zorblat", "new1"),
        ("ZORBLAT drill", "new1"),
        ("quuxinator", "new2"),
        ("quuxintaor", "new2"),
        ("quuxinators 50 ft", "new2"),
        ("unicode", "new3"),
    ],
)
def test_new_ad_is_found_by_a_word_that_the_model_never_saw(model, text, label):
    live = model.with_catalogue(KNOWN + NEW)
    found = live.predict(text, explain=True)
    assert label in labels_of(found)[: 1 if len(text.split()) == 1 else 10]
    assert "words" in found[labels_of(found).index(label)].found_by
    assert live.labels[live.predict_many([text]).indices[0, 0]] == found[0].label
    assert (live.info["catalogue"]["n_new"], model.catalogue_id) == (4, None)


def test_explain_gives_the_novel_word_and_does_not_call_it_unknown(model):
    for word in ("quuxinator", "quuxintaor"):
        found = model.with_catalogue(KNOWN + NEW).predict(f"{word} qqqq", 1, explain=True)
        assert (found[0].because, found.unknown_words) == ([word], ["qqqq"])


def test_new_ads_are_found_about_as_often_as_listed_ones(model):
    texts, truths = queries(300, seed=8, ads=range(N_ADS // 2, N_ADS))
    rowless = {f"ad{i}" for i in range(N_ADS // 2, N_ADS)}
    renumbered = [{"label": f"x{x}" if x in rowless else x, "name": NAMES[x]} for x in NAMES]
    live = model.with_catalogue(renumbered)
    pairs = list(zip(texts, truths, strict=True))
    n_listed = sum(label in labels_of(model.predict(text)) for text, (label,) in pairs)
    n_new = sum(f"x{label}" in labels_of(live.predict(text)) for text, (label,) in pairs)
    assert n_new > 0.95 * n_listed > 150


def test_new_ad_comes_first_for_its_own_words_in_a_tiny_model():
    things = ["drill", "sofa", "shoes", "kettle", "lamp"]
    texts = [f"{word} {thing}" for thing in things for word in ("buy", "best", "red", "online")]
    tiny = parabel.train(texts, [[text.split()[1]] for text in texts], rerank=False)
    ads = [{"label": x} for x in things] + [{"label": "new", "name": "Zorblax Espresso Grinder"}]
    live = tiny.with_catalogue(ads)
    for text in ("zorblax", "buy zorblax", "buy espresso grinder online"):
        assert live.predict(text)[0].label == "new"
    assert labels_of(live.predict("buy drill"))[::5] == ["drill", "new"]


def test_no_score_changes_when_other_ads_come_change_and_go(model):
    before = model.with_catalogue([*KNOWN, NEW[0]])
    others = [
        {"label": f"more{i}", "name": f"Zorblat {text} zorbit"} for i, text in enumerate(TEXTS)
    ]
    renamed = [{"label": "ad0", "name": "Zorblats"}]
    after = model.with_catalogue(renamed + KNOWN[1::2] + NEW + others)
    for text in [*TEXTS, "zorblat drill", "zorbit cordless drill", "zorblatt drill", "zorblats"]:
        old, new = (dict(live.predict(text, 24)) for live in (before, after))
        both = old.keys() & new.keys() - {"ad0"}
        assert both
        assert {label: new[label] for label in both} == {label: old[label] for label in both}


def test_renamed_ad_is_found_by_its_new_name_and_not_by_its_old(model):
    live = model.with_catalogue([*KNOWN[:-15], {"label": "german", "name": "Zorblat fridge"}])
    (found,) = live.predict("zorblat", 1)
    assert (found.label, found.name, live.name_of("ad1")) == (
        "german",
        "Zorblat fridge",
        NAMES["ad1"],
    )
    old_score = model.predict(NAMES["german"])[0].score
    assert dict(live.predict(NAMES["german"])).get("german", 0) < old_score / 100
    assert live.info["catalogue"]["n_new"] == 0


def test_same_name_in_another_case_changes_nothing(shop):
    live = shop.with_catalogue([{"label": x, "name": f" {x and NAMES[x].lower()}"} for x in NAMES])
    assert all(live.predict(text) == shop.predict(text) for text in TEXTS)


def test_filters_and_candidates_see_the_catalogues_labels_and_names(model):
    live = model.with_catalogue(
        [*NEW, {"label": "ad1", "name": "Zorblat replica"}, {"label": "ad2"}]
    )

    def served(**options):
        return set(labels_of(live.predict("zorblat drill", **options)))

    assert served() >= {"new1", "ad1"}
    assert served(negative_keywords=["replica"]) == served() - {"ad1"}
    assert served(negative_keywords=[NAMES["ad1"]]) == served()
    assert served(exclude_labels=["NEW1"]) == served() - {"new1"}
    assert served(candidates=["new1", "ad2", "ad3", "nothing"]) == {"new1", "ad2"}
    with pytest.raises(parabel.LabelError, match="the catalogue has no label 'ad3'"):
        live.name_of("ad3")


@pytest.mark.parametrize(
    ("cell", "blocked", "served"),
    [
        ("cheap", ["cheap drill", "Drill, CHEAP!"], ["drill", "cheapest drill"]),
        ("free drill", ["drill for free", "free drill"], ["drill", "free saw"]),
        ('"drill set"', ["big drill set", "drill-set"], ["set drill", "drill bit set"]),
        ("[cordless drill]", ["Cordless  drill", "cordles drill"], ["cordless drill set", "drill"]),
        ('-used | [drill]; "for hire", 1,000', ["used drill", "drill", "drill 1,000"], ["drill 1"]),
        (["[drill]", "“for hire”", "+"], ["drill", "drill for hire"], ["hire for drill"]),
    ],
)
def test_ad_is_not_served_for_its_negative_keywords(shop, cell, blocked, served):
    live = shop.with_catalogue([NEW[0] | {"negative_keywords": cell}, NEW[1]])
    for text in blocked + served:
        assert ("new1" in labels_of(live.predict(text))) == (text in served), text
        assert "new2" in labels_of(live.predict(text))


def test_list_is_filled_when_the_best_ads_have_the_negative_keyword(shop):
    text = TEXTS[0]
    best = set(labels_of(shop.predict(text, 300)))
    ads = [{"label": x, "negative_keywords": text.split()[0] * (x in best)} for x in NAMES]
    found = labels_of(shop.with_catalogue(ads).predict(text))
    assert (len(found), best.intersection(found)) == (10, set())


def test_model_of_vectors_is_targeted_and_says_that_it_cannot_find_new_ads(vector_model, matrices):
    ads = [{"label": i, "odd": i % 2 == 1, "name": f"ad{i}x"} for i in range(0, 90, 3)]
    with pytest.warns(
        parabel.DataWarning, match="can never serve the ads that it does not know: 1"
    ):
        live = vector_model.with_catalogue([*ads, {"label": "new", "odd": True}])
    found = live.predict(matrices[0][[0]], 30, where={"odd": True}, negative_keywords=["ad3x"])
    assert sorted(map(int, labels_of(found))) == list(range(9, 90, 6))
    assert all(score > 0 for _, score in found)


def test_word_of_an_ad_that_cannot_be_served_is_still_unknown(model):
    live = model.with_catalogue([ad | {"bid": 1} for ad in KNOWN] + [NEW[1] | {"bid": 2}])
    assert live.predict("quuxinator", where={"bid": 1}).reason == "no_known_features"
    assert live.predict("quuxinator", boost_by="bid", max_per={"bid": 1})[0].label == "new2"


def test_empty_catalogue_serves_nothing(model):
    with pytest.warns(parabel.DataWarning, match="no ads"):
        assert model.with_catalogue([]).predict(TEXTS[0], explain=True).reason == "filtered"


def test_pickle_keeps_the_catalogue(changed):
    model, copy = changed[0], pickle.loads(pickle.dumps(changed[0]))
    assert copy.catalogue_id == model.catalogue_id
    assert copy.predict(TEXTS[0], boost_by="bid") == model.predict(TEXTS[0], boost_by="bid")


@pytest.mark.parametrize("label_text", [True, False])
def test_a_words_count_is_recovered_from_its_idf(label_text):
    """A new ad's words are weighed by it."""
    texts, labels = ["red hat", "red cap", "red scarf", "blue hat"], [["x"], ["y"], ["z"], ["x"]]
    model = parabel.train(texts, labels, label_text=label_text, ngrams=1)._file.contents
    counts = (1 + model.n_texts) * np.exp(1 - model.space.idf) - 1
    assert {2, 3} <= set(counts.round(3))  # of `hat` and `red`
