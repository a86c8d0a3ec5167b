import pickle
import random

import numpy as np
import pytest

import parabel
from tests.catalogue.ads import make_ads, write_ads
from tests.clicks.logs import (
    DAY,
    FICKLE,
    N_DAYS,
    START,
    columns,
    scores,
    shop_lines,
    train_small,
    write_log,
)
from tests.shop import TRAINING, queries

NOW = START + N_DAYS * DAY
TEXTS = [FICKLE, "brand new thing", *TRAINING[0][::5], *queries(50, 9)[0]]


def assert_same_answers(one, other, texts=TEXTS):
    (labels, found), (their_labels, theirs) = (model.predict_many(texts) for model in (one, other))
    assert list(one.labels) == list(other.labels)
    assert np.array_equal(labels, their_labels)
    np.testing.assert_allclose(found, theirs, rtol=1e-6)


def test_log_in_parts_gives_the_answers_of_the_whole(clicked):
    """Long enough for pairs to be forgotten and clicked again, and new labels to come and go."""
    lines = shop_lines(range(N_DAYS, N_DAYS + 40), n_a_day=60)
    lines += [(NOW + day * DAY, "brand new thing", f"new{9 - day // 4}") for day in range(1, 40, 3)]
    whole, parts = parabel.update(clicked, **columns(lines)), clicked
    edges = [0, *sorted(random.Random(0).sample(range(40 * DAY), 5)), 40 * DAY]
    for start, stop in zip(edges, edges[1:], strict=False):  # noqa: RUF007
        parts = parabel.update(
            parts, **columns([one for one in lines if start <= one[0] - NOW < stop])
        )
    assert_same_answers(whole, parts)
    assert whole.info["clicks"] == parts.info["clicks"]
    assert ("new9" in whole.labels, "new0" in whole.labels) == (False, True)


def test_impressions_in_parts_give_the_answers_of_the_whole():
    rng, texts = random.Random(0), [f"query {i}" for i in range(30)]

    def day(number):
        shown = [rng.randrange(1, 50) for _ in range(40)]
        return [
            (START + number * DAY, rng.choice(texts), f"ad{rng.randrange(5 + number)}", n // 9, n)
            for n in shown
        ]

    def given(lines):
        _, _, _, clicks, shown = zip(*lines, strict=True)
        return columns([line[:3] for line in lines]) | {"weights": clicks, "impressions": shown}

    model, one, two = train_small(**given(day(0)), half_life="12h"), day(5), day(7)
    in_turn = parabel.update(parabel.update(model, **given(one)), **given(two))
    assert_same_answers(parabel.update(model, **given(one + two)), in_turn, texts)


def test_new_label_is_served_for_its_texts_and_by_every_way_in(clicked, tmp_path):
    before = clicked.model_id, scores(clicked, FICKLE)
    lines = [(NOW + i, text, "Ünknown") for i in range(99) for text in (FICKLE, "zzzq qqqz")]
    model = parabel.update(clicked, write_log(tmp_path / "day.csv", lines))
    assert (clicked.model_id, scores(clicked, FICKLE)) == before
    assert [model.predict(text)[0].label for text in (FICKLE, "zzzq qqqz")] == ["Ünknown"] * 2
    assert "Ünknown" not in scores(model, TRAINING[0][0], 1000)
    assert model.labels[model.predict_many([FICKLE]).indices[0, 0]] == "Ünknown"
    assert model.name_of("Ünknown") is None
    assert list(scores(model, FICKLE, candidates=["Ünknown"])) == ["Ünknown"]
    assert "Ünknown" not in scores(model, FICKLE, exclude_labels=["ünknown"])
    last_name = model.name_of(clicked.labels[len(clicked.labels) - 1 :][0]) or "zzz"
    assert "Ünknown" in scores(model, FICKLE, exclude_labels=[last_name])
    assert scores(pickle.loads(pickle.dumps(model)), FICKLE) == scores(model, FICKLE)
    compared = parabel.compare(clicked, model, [FICKLE], ["Ünknown"])
    assert [one["label"] for one in compared["appeared"]["labels"]] == ["Ünknown"]
    assert compared["metrics"]["P@1"]["change"] == 100


def test_catalogue_goes_with_the_model(clicked, tmp_path):
    ads = [*make_ads(), {"label": "fresh", "name": "garden gnome", "bid": 2}]
    live = clicked.with_catalogue(write_ads(tmp_path / "ads.jsonl", ads))
    lines = [(NOW + i, FICKLE, label) for i in range(99) for label in ("fresh", "withdrawn")]
    model = parabel.update(live, **columns(lines))
    assert model.catalogue_id == live.catalogue_id
    (first, *rest) = model.predict(FICKLE, fields=["bid"])
    assert (first.label, first.name, first.fields) == ("fresh", "garden gnome", {"bid": 2})
    assert "withdrawn" not in [p.label for p in rest]
    assert model.predict("garden gnome")[0].label == "fresh"


def test_log_given_twice_counts_once(clicked, log_file):
    with pytest.warns(parabel.DataWarning, match="left out 8,180 of its 8,180 lines, as no"):
        assert parabel.update(clicked, log_file).model_id == clicked.model_id
    old, new = shop_lines(range(N_DAYS))[-5:], shop_lines(range(N_DAYS, N_DAYS + 1))
    with pytest.warns(parabel.DataWarning, match="left out 5 of its 414 lines"):
        overlapping = parabel.update(clicked, **columns(old + new))
    assert overlapping.model_id == parabel.update(clicked, **columns(new)).model_id


def test_log_without_times_given_twice_counts_once():
    first, second = (["hat", "cap"], ["a", "b"]), (["hat"] * 4, ["b"] * 4)
    model = parabel.update(train_small(*first), *second)
    assert model.predict("hat")[0].label == "b"
    for log in (first, second):
        with pytest.warns(parabel.DataWarning, match="a log that the model has had"):
            assert parabel.update(model, *log).model_id == model.model_id


def test_memory_stops_growing_once_clicks_fade():
    model, sizes = train_small(**columns([(START, "hat", "a")]), half_life="1d"), []
    for day in range(1, 13):
        lines = [(START + day * DAY, f"text {day} {i}", f"ad{day}") for i in range(200)]
        model = parabel.update(model, **columns(lines))
        sizes.append((model.info["clicks"]["n_pairs"], len(model.labels), model.info["n_bytes"]))
    assert sizes[-1][:2] == sizes[6][:2] == (7 * 200, 8)
    assert sizes[-1][2] < 1.01 * sizes[6][2]


def test_memory_that_never_fades_keeps_its_busiest_pairs():
    model = train_small(["hat"], ["a"], weights=[5], max_pairs=3)
    with pytest.warns(parabel.DataWarning, match="--max-pairs bounds: 2"):
        model = parabel.update(model, ["w", "x", "y", "z"], list("bcde"), weights=[1, 9, 2, 8])
    assert list(model.labels) == ["a", "c", "e"]


def test_folded_labels_and_rare_ones_are_as_in_training():
    model = train_small(
        ["hat", "cap", "cap"], ["Hat", "Hat", "rare"], fold_labels=True, min_label_count=2
    )
    assert list(parabel.update(model, ["fez"], ["HAT"]).labels) == ["Hat"]
    with pytest.warns(parabel.TrainingWarning, match="under --min-label-count"):
        busy = train_small(["hat", "cap", "fez", "fez"], ["a", "a", "b", "b"], min_label_count=2)
    assert busy.predict("fez")[0].label == "b"


@pytest.mark.parametrize(
    ("times", "row"),
    [
        (["2026-01-02", "2062-01-02", "2062-01-03"], 1),
        (["2026-01-02"] * 50 + ["2030-01-02"] * 5, 50),
        (["2026-01-02"] * 50 + ["2026-01-31"], 50),
    ],
)
def test_lines_that_would_age_the_memory_and_block_the_next_updates_are_refused(times, row):
    model = train_small(["hat"], ["a"], times=["2026-01-01"])
    with pytest.raises(parabel.DataError, match=f"row {row}: its time"):
        parabel.update(model, ["hat"] * len(times), ["a"] * len(times), times=times)


def test_day_that_reads_both_ways_is_read_as_the_models_log_was():
    model = train_small(["hat"], ["a"], times=["3/20/2026"])
    model = parabel.update(model, ["hat"], ["a"], times=["2026-03-21"])
    latest = parabel.update(model, ["hat"], ["a"], times=["4/2/2026"]).info["clicks"]["latest"]
    assert latest == "2026-04-02T00:00:00"


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        ({"times": [START]}, {}, "had times, and this has none"),
        ({"impressions": [3], "weights": [1]}, {}, "has no impressions"),
        (
            {"times": ["2026-01-01"]},
            {"times": ["2062-01-02"]},
            "row 0: its time, 2062-01-02, is 36 years",
        ),
    ],
)
def test_log_of_another_kind_is_refused(trained, given, message):
    with pytest.raises(parabel.DataError, match=message):
        parabel.update(train_small(["hat"], ["a"], **trained), ["hat"], ["b"], **given)


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        ({}, {"impressions": [3], "weights": [1]}, "impressions are not used"),
        ({"weights": [3]}, {}, "each line counts as one click"),
        ({"times": ["2026-01-01T00:00Z"]}, {"times": ["2026-01-02"]}, "zones are mixed"),
        ({"times": ["2026-01-01"]}, {"times": ["2026-11-02"]}, "305 days after all that the model"),
    ],
)
def test_log_that_may_be_of_another_kind_gets_a_warning(trained, given, message):
    with pytest.warns(parabel.DataWarning, match=message):
        parabel.update(train_small(["hat"], ["a"], **trained), ["hat"], ["b"], **given)


def test_model_of_relevance_cannot_be_updated(text_model):
    with pytest.raises(parabel.OptionError, match="--score clicks"):
        parabel.update(text_model, ["hat"], ["a"])


def test_skipped_day_gets_a_warning(clicked):
    with pytest.warns(parabel.DataWarning, match="there are no clicks between .* a log is missing"):
        parabel.update(clicked, **columns(shop_lines(range(N_DAYS + 1, N_DAYS + 2))))


@pytest.mark.parametrize("heading", ["Click time", "click_date", "Date/Time", "Timestamp (UTC)"])
def test_column_that_looks_like_times_is_pointed_out(tmp_path, heading):
    (tmp_path / "log.csv").write_text(f"{heading},text,label\n2026-03-01,cap,a\n")
    with pytest.warns(parabel.DataWarning, match="is not used; to use it, give --time-column"):
        parabel.update(train_small(["hat"], ["a"]), tmp_path / "log.csv")
