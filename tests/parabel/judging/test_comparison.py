from collections import Counter

import numpy as np
import pytest
import scipy.stats

import parabel
from loadtests.pages import make_pages, write_pages
from parabel.judging.bootstrap import bootstrap
from tests.servers import run_parabel
from trainer.metrics import Ratio

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def rows():
    return tuple(map(list, zip(*make_pages(600, seed=1), strict=True)))


@pytest.fixture(scope="module")
def broken_model(pages):
    """Its export dropped every page of a toaster."""
    kept = [row for row in zip(*pages, strict=True) if "Toaster" not in row[0]]
    return parabel.train(*map(list, zip(*kept, strict=True)), max_leaf=20)


def test_intervals_are_scipys_paired_bootstrap():
    rng = np.random.default_rng(0)
    possible = rng.uniform(1, 3, 400)
    old = possible * (rng.random(400) < 0.5)
    new = np.where(rng.random(400) < 0.1, possible, old)
    (found,) = bootstrap([Ratio(old, possible)], [Ratio(new, possible)])
    expected = scipy.stats.bootstrap(
        (old, new, possible), lambda a, b, c: 100 * (b.sum() - a.sum()) / c.sum(),
        paired=True, method="percentile", random_state=rng,
    )  # fmt: skip
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.25)


def test_a_model_does_not_differ_from_itself(text_model, rows):
    found = parabel.compare(text_model, text_model, *rows)
    assert {(m["change"], m["low"], m["high"]) for m in found["metrics"].values()} == {(0, 0, 0)}
    assert found["overlap"] == {"1": 100, "3": 100, "5": 100}
    assert [found[key]["n_labels"] for key in ("vanished", "appeared", "lost", "gained")] == [0] * 4


def test_another_seed_has_its_own_figures_and_no_alarm(text_model, other_model, rows):
    models = text_model, other_model
    found = parabel.compare(*models, *rows)
    for role, model in zip(("old", "new"), models, strict=True):
        expected = {name: v for name, v in parabel.evaluate(model, *rows).items() if "@" in name}
        assert {name: m[role] for name, m in found["metrics"].items()} == pytest.approx(expected)
    old, new = ([set(dict(model.predict(text, k=5))) for text in rows[0]] for model in models)
    overlap = np.mean([len(a & b) / 5 for a, b in zip(old, new, strict=True)])
    assert found["overlap"]["5"] == pytest.approx(100 * overlap)
    gains = Counter()
    for before, after, true in zip(old, new, rows[1], strict=True):
        gains.update(after.intersection(true))
        gains.subtract(before.intersection(true))
    for key, sign in (("gained", 1), ("lost", -1)):
        sizes = sorted((sign * n for n in gains.values() if sign * n > 0), reverse=True)
        assert found[key]["n_labels"] == len(sizes)
        assert [sign * gains[change["label"]] for change in found[key]["labels"]] == sizes[:20]
    assert found["alarms"] == []


def test_labels_that_vanish_one_way_appear_the_other(text_model, broken_model, rows):
    there = parabel.compare(text_model, broken_model, *rows)
    back = parabel.compare(broken_model, text_model, *rows)
    n_gone = len(set(text_model.labels) - set(broken_model.labels))
    assert there["vanished"]["n_labels"] == back["appeared"]["n_labels"] == n_gone
    assert there["vanished"]["labels"][0]["label"] == "toaster"
    assert back["appeared"]["labels"][0]["label"] == "toaster"
    assert back["alarms"] == []


def test_a_dropped_category_is_on_the_first_lines(text_file, broken_model, tmp_path):
    broken_model.save(tmp_path / "new")
    write_pages(tmp_path / "test.jsonl", 600, seed=1)
    result = run_parabel("compare", text_file, tmp_path / "new", tmp_path / "test.jsonl")
    assert result.returncode == 0
    lines = result.stdout.splitlines()
    assert lines[3].startswith('ALARM: labels with the word "toaster"')
    assert any(line.startswith("Vanished") and "toaster" in line for line in lines[:10])


def test_a_category_too_small_to_move_the_metrics_raises_an_alarm():
    """Some of its labels' rows are of another category, and survive."""
    rest = [(f"item {i}", f"thing {i}") for i in range(200)] + [("steps", "step ladder")] * 12
    dropped = [(f"ladder {i}", f"ladder {i}") for i in range(10)] * 4
    old, new = (parabel.train(*map(list, zip(*r, strict=True))) for r in (rest + dropped, rest))
    (alarm,) = parabel.compare(old, new, ["item 1"], ["thing 1"])["alarms"]
    assert '"ladder"' in alarm
    assert "from 52 training pairs to 12" in alarm


def test_vanished_labels_that_share_no_word_raise_an_alarm():
    texts, ids = [f"item{i}" for i in range(60)], [str(1000 + i) for i in range(60)]
    old, new = parabel.train(texts, ids), parabel.train(texts[:40], ids[:40])
    alarms = parabel.compare(old, new, texts, ids, k=1)["alarms"]
    assert alarms[0] == "labels that vanished had 20 of the old model's 60 hits"


def test_data_that_checks_nothing_raises_an_alarm(text_model):
    (alarm,) = parabel.compare(text_model, text_model, ["drill"], ["DRILL"])["alarms"]
    assert "can check nothing" in alarm


def test_a_model_that_folds_its_labels_loses_none_by_their_spelling():
    texts = ["red shoes", "blue hat"]
    old = parabel.train(texts, ["Shoes", "hat"])
    new = parabel.train(texts, ["shoes", "hat"], fold_labels=True)
    found = parabel.compare(old, new, texts, ["SHOES", "hat"], k=1)
    assert (found["vanished"]["n_labels"], found["overlap"]) == (0, {"1": 100})
    assert found["metrics"]["P@1"]["old"] == found["metrics"]["P@1"]["new"] == 100


def test_catalogue_of_only_new_ads_can_be_compared(shop_file):
    live = parabel.load(shop_file).with_catalogue([{"label": "new", "name": "cordless drill"}])
    found = parabel.compare(live, live, ["cordless drill"], ["new"], k=1)
    assert (found["alarms"], found["metrics"]["P@1"]["new"]) == ([], 100)


def test_the_model_that_the_data_does_not_suit_is_named(text_model, vector_model, rows):
    with pytest.raises(parabel.DataError, match="does not suit the new model"):
        parabel.compare(text_model, vector_model, *rows)
