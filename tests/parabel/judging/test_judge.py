"""Metrics, thresholds and the causes of misses, against what single requests get."""

import math
from collections import Counter

import numpy as np
import pytest

import parabel
from loadtests.pages import make_pages
from parabel.judging import rankings
from parabel.judging.breakdown import calibration, calibration_error, frequency_bands
from parabel.judging.cases import find_cases
from parabel.judging.judge import Judge
from parabel.judging.misses import Fate, find_fates
from service.engine.options import SearchOptions
from tests.files import read_data_in_memory


@pytest.fixture(scope="module")
def rows():
    """New pages, and one whose words the model does not know."""
    return [*make_pages(150, seed=1), ("zzz", ["drill", "no such label"])]


@pytest.fixture(scope="module")
def judge(text_model, rows):
    data = read_data_in_memory(*map(list, zip(*rows, strict=True)))
    return Judge(text_model._file, find_cases(data), 1)


def evaluate(model, rows, **options):
    return parabel.evaluate(model, *map(list, zip(*rows, strict=True)), **options)


def graded(model, rows, **options):
    """For each row: the score of each label given, and whether it is true."""
    return [
        [(score, label in labels) for label, score in model.predict(text, **options)]
        for text, labels in rows
    ]


@pytest.mark.parametrize("tail", [0, 1])
def test_each_depth_is_what_a_request_for_that_many_gets(text_model, rows, tail):
    ks, search = [1000, 1, 5, 24, 30], {"beam": 1, "tail": tail}
    metrics = evaluate(text_model, rows, k=ks, **search)
    for k in ks:
        n_hits = sum(hit for row in graded(text_model, rows, k=k, **search) for _, hit in row)
        assert metrics[f"P@{k}"] == pytest.approx(100 * n_hits / (k * len(rows)))


def test_rows_ranked_a_few_at_a_time_give_the_same(text_model, rows, monkeypatch):
    whole = evaluate(text_model, rows, min_score=0.2)
    monkeypatch.setattr(rankings, "_MOST_CELLS", 35)
    assert evaluate(text_model, rows, min_score=0.2) == whole


@pytest.mark.parametrize("tail", [0, 1])
def test_a_threshold_keeps_what_requests_with_it_get(text_model, rows, tail):
    metrics = evaluate(text_model, rows, k=3, min_score=0.4, tail=tail)
    answers = graded(text_model, rows, k=3, min_score=0.4, tail=tail)
    hits = [hit for row in answers for _, hit in row]
    n_pairs = sum(len(labels) for _, labels in rows)
    assert 0 < sum(map(bool, answers)) < len(rows)
    assert [metrics[f"{name}@3"] for name in ("precision", "recall", "answered")] == pytest.approx(
        [100 * np.mean(hits), 100 * sum(hits) / n_pairs, 100 * np.mean(list(map(bool, answers)))]
    )


def test_the_precision_of_no_labels_is_not_a_number(text_model, rows):
    metrics = evaluate(text_model, rows, k=1, min_score=1)
    assert math.isnan(metrics["precision@1"])
    assert metrics["recall@1"] == metrics["answered@1"] == 0


def test_calibration_bins_hold_the_scores_that_requests_get(text_model, rows, judge):
    given = np.array([pair for row in graded(text_model, rows, k=5) for pair in row])
    groups = [given[(given[:, 0] * 10).astype(int) == i] for i in range(10)]
    expected = [(len(group), *group.mean(axis=0)) for group in groups if len(group)]
    bins = calibration(judge, SearchOptions(k=5))
    assert np.array(bins)[:, 2:] == pytest.approx(np.array(expected))
    gaps = sum(n * abs(score - share) for n, score, share in expected)
    assert calibration_error(bins) == pytest.approx(gaps / len(given))


def test_a_band_has_the_labels_with_that_many_training_rows(text_model, pages, rows, judge):
    counts = Counter(label for labels in pages[1] for label in labels)
    true, given = (
        {(i, label) for i, labels in enumerate(lists) for label in labels if 2 <= counts[label] < 5}
        for lists in ([ls for _, ls in rows], [dict(text_model.predict(t, k=5)) for t, _ in rows])
    )
    band = next(b for b in frequency_bands(judge, SearchOptions(k=5)) if b.name == "2–4")
    n_hits = len(true & given)
    assert band[1:] == pytest.approx(
        (len(true), 100 * n_hits / len(true), len(given), 100 * n_hits / len(given))
    )


def test_each_miss_has_its_cause(text_model, pages, rows, judge):
    seen = {label for labels in pages[1] for label in labels}
    fates = find_fates(judge, SearchOptions(k=2, beam=1))
    texts = np.repeat([text for text, _ in rows], np.diff(judge.offsets)).tolist()
    labels = judge.lists.labels.spell(judge.lists.numbers.tolist())
    for text, label, fate in zip(texts, labels, fates, strict=True):
        assert (fate == Fate.HIT) == (label in dict(text_model.predict(text, k=2, beam=1)))
        assert (fate == Fate.UNSEEN) == (label not in seen)
        assert (fate == Fate.NO_FEATURES) == ((text, label) == ("zzz", "drill"))
    assert set(fates) == set(Fate)


def test_a_beam_that_holds_every_leaf_loses_nothing(vector_model, matrices):
    judge = Judge(vector_model._file, find_cases(read_data_in_memory(*matrices)), 1)
    narrow, wide = (find_fates(judge, SearchOptions(k=1, beam=beam)) for beam in (1, 200))
    assert set(narrow) == {Fate.HIT, Fate.LOST_BY_BEAM, Fate.RANKED_LOW}
    assert set(wide) == {Fate.HIT, Fate.RANKED_LOW}
