"""`--per-click`, against figures worked by hand."""

import pytest

import parabel
from tests.catalogue.ads import write_ads
from tests.clicks.logs import DAY, START, columns, scores, train_small
from tests.files import write

TEST = "text,label,weight\nhat,a,6\nHat,b,3\nhat,z,1\nhat cap,a,2\nqqq,a,4\n"


@pytest.fixture(scope="module")
def model():
    return train_small(["hat", "hat", "cap"], ["a", "b", "a"], weights=[90, 10, 5])


def test_each_click_counts(model, tmp_path):
    path = write(tmp_path / "test.csv", TEST)
    measured = parabel.evaluate(model, path, per_click=True)
    clicks, hat, both = (
        measured.pop("clicks"),
        scores(model, "hat")["a"],
        scores(model, "hat cap")["a"],
    )
    assert measured == parabel.evaluate(model, path)
    assert clicks.pop("seen") == pytest.approx(
        {
            "n": 10,
            "hit@1": 60,
            "hit@3": 90,
            "hit@5": 90,
            "MRR": 0.75,
            "calibration_error": hat - 0.6,
        }
    )
    assert clicks.pop("unseen") == pytest.approx({
        "n": 6, "hit@1": 100 / 3, "hit@3": 100 / 3, "hit@5": 100 / 3, "MRR": 1 / 3,
        "calibration_error": (1 - both) / 3,
    })  # fmt: skip
    assert (clicks["n"], clicks["hit@1"], clicks["MRR"]) == (16, 50, 9.5 / 16)


def test_model_of_relevance_is_measured_too_and_borrows_what_was_seen(model, tmp_path):
    path, old = write(tmp_path / "test.csv", TEST), parabel.train(["hat", "cap"], ["b", "a"])
    clicks = parabel.evaluate(old, path, per_click=True)["clicks"]
    assert (clicks["n"], clicks["seen"], clicks["unseen"]) == (16, None, None)
    seen = parabel.compare(old, model, path, per_click=True)["clicks"]["seen"]
    assert seen["hit@1"] == {"old": 30, "new": 60, "change": 30, "low": 30, "high": 30}
    assert seen["MRR"]["change"] == pytest.approx(0.15)


def test_text_that_was_forgotten_was_still_seen_and_an_empty_part_has_no_figures():
    model = train_small(
        **columns([(START, "hat", "a"), (START + 20 * DAY, "cap", "a")]), half_life="1d"
    )
    clicks = parabel.evaluate(model, iter(["hat"]), iter(["a"]), per_click=True)["clicks"]
    assert (model.info["clicks"]["n_texts"], clicks["seen"]["n"]) == (1, 1)
    assert set(clicks["unseen"].values()) == {0, None}


def test_click_on_a_withdrawn_ad_is_no_miss(model, tmp_path):
    live = model.with_catalogue(write_ads(tmp_path / "ads.jsonl", [{"label": "b"}]))
    clicks = parabel.evaluate(live, write(tmp_path / "test.csv", TEST), per_click=True)["clicks"]
    assert (clicks["n"], clicks["hit@1"]) == (3, 100)


def test_rate_is_judged_against_impressions(tmp_path):
    model = train_small(["hat", "hat"], ["a", "b"], weights=[300, 10], impressions=[1000, 1000])
    path = write(tmp_path / "a.csv", "text,label,clicks,impressions\nhat,a,20,100\nhat,b,5,900\n")
    clicks = parabel.evaluate(model, path, per_click=True)["clicks"]
    assert (clicks["n"], clicks["hit@1"]) == (25, 80)
    counts = {"weights": [20, 5], "impressions": [100, 900], "per_click": True}
    assert parabel.evaluate(model, ["hat"] * 2, ["a", "b"], **counts)["clicks"] == clicks
    assert clicks["calibration_error"] == pytest.approx(scores(model, "hat")["a"] - 0.2)
    assert (
        parabel.evaluate(model, ["hat"], ["a"], per_click=True)["clicks"]["calibration_error"]
        is None
    )


def test_impressions_that_would_be_ignored_are_refused(model):
    with pytest.raises(parabel.OptionError, match="per_click"):
        parabel.evaluate(model, ["hat"], ["a"], impressions=[10])
    with pytest.raises(parabel.OptionError, match="per_click"):
        parabel.compare(model, model, ["hat"], ["a"], impressions=[10])


def test_holdout_takes_the_latest_lines_or_else_some_clicks():
    lines = [(START + i * 3600, "hat", "a" if i < 80 else "b") for i in range(100)]
    model = train_small(**columns(lines[::-1]), holdout=0.2)
    assert list(model.labels) == ["a"]
    assert (model.holdout_metrics["clicks"]["n"], model.holdout_metrics["clicks"]["hit@1"]) == (
        20,
        0,
    )
    held = train_small(["hat"], ["a"], weights=[1000], holdout=0.2).holdout_metrics["clicks"]
    assert 150 < held["seen"]["n"] < 250
