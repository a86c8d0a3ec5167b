"""What a score means under `score="clicks"`, and that the controls leave it alone."""

import random

import numpy as np
import pytest

import parabel
from benchmarks import synthetic_clicks as synthetic
from tests.catalogue.ads import auction, make_ads, matches, write_ads
from tests.clicks.logs import (
    DAY,
    FICKLE,
    N_DAYS,
    START,
    columns,
    decayed_counts,
    fingerprint,
    scores,
    shop_lines,
    train_small,
)
from tests.released.reader import read_file
from tests.shop import NAMES, TRAINING, queries

TEXTS = [FICKLE, *TRAINING[0][:15], *TRAINING[0][-10:], *queries(15, 9)[0]]


@pytest.fixture(params=["clicked", "clicked_trees"])
def model(request):
    """With labels that only the clicks know."""
    lines = [(START + N_DAYS * DAY, text, f"added{i % 3}") for i, text in enumerate(TEXTS[:9])]
    return parabel.update(request.getfixturevalue(request.param), **columns(lines))


def test_file_has_the_decayed_counts_under_fingerprints(clicked_file):
    arrays, expected = (
        read_file(clicked_file)[1],
        decayed_counts(shop_lines(range(N_DAYS)), 4 * DAY),
    )
    keys, offsets = arrays["click_texts.keys"].tolist(), arrays["click_texts.offsets"]
    labels = parabel.load(clicked_file).labels
    plain = [text for text in expected if text.replace(" ", "").isalnum()]
    assert len(plain) > 1000
    for text in plain:
        pairs = slice(*offsets[keys.index(fingerprint(text.split())) :][:2])
        found = arrays["click_pairs.labels"][pairs].tolist(), arrays["click_pairs.clicks"][pairs]
        assert dict(zip(labels.spell(found[0]), found[1], strict=True)) == pytest.approx(
            expected[text]
        )


def test_score_is_the_counts_smoothed_by_the_score_without_them():
    texts, labels = ["red shoe", "blue shoe", "red hat"], ["a", "b", "c"]
    before = train_small(texts, labels)
    after = parabel.update(before, ["red boot"] * 2, ["a", "b"], weights=[1, 1])
    more = parabel.update(after, ["red boot"] * 2, ["a", "b"], weights=[7, 0.5])
    for model, counts in ((after, {"a": 1, "b": 1}), (more, {"a": 8, "b": 1.5})):
        priors, alpha = scores(model, "red zzz"), model.info["clicks"]["prior_count"]
        total = sum(counts.values()) + alpha
        expected = {
            label: (counts.get(label, 0) + alpha * p) / total for label, p in priors.items()
        }
        assert scores(model, "Red  BOOT!") == pytest.approx(expected, rel=1e-5)


def test_order_of_the_words_makes_another_text():
    texts, labels = ["milk chocolate", "chocolate milk"], ["bar", "drink"]
    model = train_small(texts, labels, weights=[20, 20], prune=0)
    assert scores(model, "milk chocolate")["bar"] > 0.9 < scores(model, "chocolate milk")["drink"]


def test_recent_clicks_outweigh_more_old_ones(clicked, log_file):
    assert clicked.predict(FICKLE)[0].label == "ad2"
    timeless = parabel.train(log_file, score="clicks", half_life="None", rerank=False, trees=1)
    assert scores(timeless, FICKLE, 2) == pytest.approx({"ad1": 0.75, "ad2": 0.25}, abs=0.1)


@pytest.mark.parametrize(("period", "least", "most"), [(2, 0, 2), (1000, 7, 120)])
def test_half_life_follows_how_fast_clicks_move(period, least, most):
    rng, lines = random.Random(0), []
    for _ in range(20_000):
        day, text = rng.uniform(0, 16), rng.randrange(300)
        favourite = int(day / period + text / 37) + (rng.random() < 0.3) * rng.randrange(8)
        lines.append((START + day * DAY, f"query {text}", f"ad{(text + favourite % 8) % 50}"))
    chosen = parabel.train(**columns(lines), score="clicks", trees=1).info["clicks"]["half_life"]
    assert least <= int(chosen[:-1]) / (24 if chosen.endswith("h") else 1) <= most


def test_shares_add_up_to_no_more_than_one_and_junk_gets_none(model):
    sums = model.predict_many(TEXTS, 24).scores.sum(axis=1)
    assert 0.85 < sums.max() <= 1
    assert model.predict("qqqq zxzx").reason == "no_known_features"


def test_first_label_is_as_likely_as_its_score_says(clicked):
    later = columns(shop_lines(range(N_DAYS, N_DAYS + 5)))
    measured = parabel.evaluate(clicked, later["data"], later["labels"], per_click=True)["clicks"]
    assert measured["hit@1"] > 55
    assert measured["calibration_error"] < 0.1


def test_label_keeps_its_score_under_any_control(model):
    for text in TEXTS:
        plain = scores(model, text, 20)
        best = list(plain)
        for options in (
            {"exclude_labels": best[:2]},
            {"negative_keywords": text.split()[:1]},
            {"candidates": [*best[1::2], "ad1999", "added0"]},
            {"tail": 1},
            {"min_score": 0.01},
        ):
            found = scores(model, text, 20, **options)
            kept = found.keys() & plain.keys()
            assert kept or "negative_keywords" in options
            assert {label: found[label] for label in kept} == {
                label: plain[label] for label in kept
            }
        assert not set(best[:2]) & set(scores(model, text, exclude_labels=best[:2]))


@pytest.mark.filterwarnings("ignore::parabel.DataWarning")
def test_label_keeps_its_score_as_ads_come_and_go_and_are_renamed(model, tmp_path):
    rng, firsts = random.Random(0), {model.predict(text)[0].label for text in TEXTS[1::4]}
    labels = {*rng.sample(sorted(model.labels), len(model.labels) // 2), *firsts, "added1"}
    ads = {ad["label"]: ad for ad in make_ads(sorted(labels))}
    changed = {*firsts, "added1", *(f"new{i}" for i in range(len(TEXTS)))}
    for label, text in zip(sorted(changed), TEXTS * 2, strict=False):
        ads[label] = make_ads([label])[0] | {"name": text}
    live, n_kept = model.with_catalogue(write_ads(tmp_path / "ads.jsonl", ads.values())), 0
    for text in TEXTS:
        plain = scores(model, text, 20)
        for where in (None, {"markets": "mx"}, {"markets": "z7"}):
            found = scores(live, text, where=where)
            assert all(matches(ads[label], where or {}) for label in found)
            kept = (found.keys() & plain.keys()) - changed - {"added0", "added2"}
            assert {label: found[label] for label in kept} == {
                label: plain[label] for label in kept
            }
            n_kept += len(kept)
    assert n_kept > 100
    assert "added1" in scores(live, TEXTS[1])


def test_auction_orders_by_share_times_bid(clicked, tmp_path):
    ads = {ad["label"]: ad for ad in make_ads()}
    live = clicked.with_catalogue(write_ads(tmp_path / "ads.jsonl", ads.values()))
    for text in TEXTS[:16]:
        every = scores(live, text, 1000, candidates=list(clicked.labels))
        assert list(scores(live, text, 2, boost_by="bid")) == auction(every, ads, 2, "bid")


def test_filter_finds_a_label_far_down_a_texts_list(tmp_path):
    labels, weights = [f"ad{i}" for i in range(900)], range(1000, 100, -1)
    model = train_small(["kettle", "hat"], ["ad0", "ad1"])
    model = parabel.update(model, ["gift"] * 900, labels, weights=list(weights))
    ads = [{"label": label, "name": "thing", "far": i >= 500} for i, label in enumerate(labels)]
    live = model.with_catalogue(write_ads(tmp_path / "ads.jsonl", ads))
    expected = {f"ad{i}": weights[i] / sum(weights) for i in range(500, 503)}
    assert scores(live, "gift", 3, where={"far": True}) == pytest.approx(expected, rel=1e-3)
    assert list(scores(model, "gift", 1, candidates=["ad899"])) == ["ad899"]


@pytest.fixture(scope="module")
def spelling():
    """Only the memory knows its texts."""
    texts = [
        "wireless kettle",
        "xbox 360",
        "чайник большой",
        "card reader",
        "fifa 12",
        "model ab12c",
    ]
    model = train_small(["cart", "hat"], ["cart", "hat"])
    return parabel.update(model, texts, texts, weights=[50] * len(texts))


@pytest.mark.parametrize(
    ("typed", "label", "read_as"),
    [
        ("wireless ketle", "wireless kettle", {"ketle": "kettle"}),
        ("wirelses kettle", "wireless kettle", {"wirelses": "wireless"}),
        ("qwireless kettle", "wireless kettle", {"qwireless": "wireless"}),
        ("wireless kettl", "wireless kettle", {"kettl": "kettle"}),
        ("wireless cettle", "wireless kettle", {"cettle": "kettle"}),
        ("wirelesskettle", "wireless kettle", {"wirelesskettle": "wireless kettle"}),
        ("wire less kettle", "wireless kettle", {"wire": "wireless", "less": "wireless"}),
        ("xbox360", "xbox 360", {"xbox360": "xbox 360"}),
        ("чайник балшой", None, {}),
        ("чайник бальшой", "чайник большой", {"бальшой": "большой"}),
        ("cart reader", None, {}),
        ("fifa 13", None, {}),
        ("fifa 1 2", None, {}),
        ("model ab12d", None, {}),
    ],
)
def test_one_typo_gains_from_the_texts_clicks_but_another_word_does_not(
    spelling, typed, label, read_as
):
    found = spelling.predict(typed, explain=True)
    by_clicks = {p.label: p.score for p in found if "clicks" in p.found_by}
    assert by_clicks == pytest.approx({label: 0.8 * 50 / 52} if label else {}, abs=0.01)
    assert found.read_as == read_as


def test_text_that_the_words_mend_gains_from_its_clicks(clicked):
    text = " ".join(sorted(NAMES["ad5"].lower().replace(",", "").split(), key=len)[-3:])
    model = parabel.update(clicked, [text], ["added"], weights=[99], times=[START + 30 * DAY])
    typed = " ".join(word[:2] + word[3:] for word in text.split())
    assert model.predict(typed)[0].label == "added"


def test_explain_names_the_clicks_and_knows_their_words(spelling):
    found = spelling.predict("Wireless Kettle", explain=True)
    assert (found[0].found_by, found[0].because) == (["clicks"], ["wireless", "kettle"])
    assert found.unknown_words == []


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """A model of impressions, its world and the true rates."""
    folder, world = tmp_path_factory.mktemp("shown"), synthetic.make_world(1200, 200)
    lines = synthetic.draw_impressions(world, 400_000, range(7))
    log = synthetic.write_log(world, lines, folder / "log.csv")
    with log.open("a") as file:
        for label, clicks, impressions in (("ad0", 30, 100), ("ad1", 100, 10_000), ("ad2", 1, 1)):
            file.write(f"2026-01-07,lucky dip,{label},{clicks},{impressions}\n")
    model = parabel.train(
        log, label_file=world.write_names(folder / "names"), score="clicks", trees=1
    )
    return model, world, synthetic.true_rates(world)


def test_rate_counts_impressions_and_one_lucky_click_does_not_win(shown):
    found = scores(shown[0], "lucky dip")
    assert shown[0].info["score"] == "click_rate"
    assert next(iter(found)) == "ad0"
    assert 0.15 < found["ad0"] < 0.3
    assert found["ad1"] == pytest.approx(0.01, abs=0.001)
    assert found["ad2"] < 0.1


def test_log_that_shows_nothing_else_does_not_trust_a_lucky_click():
    model = train_small(
        ["hat"] * 3, list("abc"), weights=[30, 100, 1], impressions=[100, 10_000, 1]
    )
    assert list(scores(model, "hat")) == ["a", "b", "c"]


def test_one_miss_does_not_lift_an_ad_that_does_not_suit_above_those_that_do(shown):
    model, world, _ = shown
    texts = world.queries[-50:]
    strays = [f"ad{(ads[0] + 100) % 200}" for ads in world.choices[-50:]]
    more = {"weights": [0] * 50, "impressions": [1] * 50, "times": ["2026-01-08"] * 50}
    model = parabel.update(model, texts, strays, **more)
    assert not any(
        stray in scores(model, text, 1) for text, stray in zip(texts, strays, strict=True)
    )


def test_rates_are_calibrated_and_ads_never_shown_come_after(shown):
    model, world, truth = shown
    labels = [[f"ad{ad}" for ad in ads] for ads in world.choices]
    found = [scores(model, text, 200) for text in world.queries]
    rates = np.array(
        [[own[label] for label in its] for own, its in zip(found, labels, strict=True)]
    )
    fifths = np.array_split(np.argsort(rates.ravel()), 5)
    means = [[side.ravel()[fifth].mean() for fifth in fifths] for side in (rates, truth)]
    assert means[0] == pytest.approx(means[1], rel=0.15)
    assert np.mean([next(iter(own)) in its for own, its in zip(found, labels, strict=True)]) > 0.95
