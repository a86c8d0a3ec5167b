import math

import numpy as np
import pytest

import parabel


@pytest.fixture(scope="module")
def model():
    return parabel.train(["red shoes"] * 6 + ["blue hat"] * 2, ["shoes"] * 6 + ["hat"] * 2)


def test_unseen_labels_and_unknown_words_miss_and_unlabelled_rows_are_left_out(model):
    texts, labels = ["shoes", "hat", "hat", "zzz"], [["shoes"], [], ["hat", "cap"], ["shoes"]]
    metrics = parabel.evaluate(model, texts, labels, k=[1, 5], propensity=np.array([0.5, 0.4]))
    shoes, hat, cap = (1 + (math.log(8) - 1) * (1.4 / (n + 0.4)) ** 0.5 for n in (6, 2, 0))
    assert metrics["P@1"] == pytest.approx(100 * 2 / 3)
    assert metrics["P@5"] == pytest.approx(100 * 2 / 15)
    assert metrics["R@5"] == pytest.approx(100 * 1.5 / 3)
    assert metrics["PSP@1"] == pytest.approx(100 * (shoes + hat) / (shoes + cap + shoes))
    assert (metrics["n_rows"], metrics["n_rows_without_labels"]) == (3, 1)


def test_file_and_rows_in_memory_agree(text_model, pages, pages_file):
    metrics = parabel.evaluate(text_model, pages_file)
    assert metrics == parabel.evaluate(text_model, *pages)
    names = [f"{name}@{k}" for name in ("P", "nDCG", "PSP", "PSnDCG", "R") for k in (1, 3, 5)]
    assert list(metrics) == [*names, "n_rows", "n_rows_without_labels"]


def test_label_numbers_match_labels_that_are_those_numbers_written_out(vector_model, matrices):
    x, y = matrices
    lists = [np.flatnonzero(row).tolist() for row in y.toarray()]
    assert parabel.evaluate(vector_model, x, lists) == parabel.evaluate(vector_model, x, y)
    named = parabel.train(x, lists)
    assert parabel.evaluate(named, x, lists) == pytest.approx(parabel.evaluate(named, x, y))


def test_only_a_file_without_a_header_may_be_narrower_than_the_model(vector_model, tmp_path):
    (tmp_path / "a.txt").write_text("0 3:1\n")
    assert parabel.evaluate(vector_model, tmp_path / "a.txt")["n_rows"] == 1
    (tmp_path / "a.txt").write_text("1 4 90\n0 3:1\n")
    with pytest.raises(parabel.DataError, match=r"a\.txt: the rows have 4 features"):
        parabel.evaluate(vector_model, tmp_path / "a.txt")


def test_data_with_no_labels_is_refused(model):
    with pytest.raises(parabel.DataError, match="no row has a label"):
        parabel.evaluate(model, ["shoes"], [[]])


def test_labels_of_which_none_is_known_are_warned_of(model):
    with pytest.warns(parabel.DataWarning, match="knows none of these labels"):
        assert parabel.evaluate(model, ["red shoes"], ["SHOES"])["P@1"] == 0


def test_no_accepted_propensity_overflows(model):
    rows = ["red shoes"], [["shoes", "cap"]]
    assert 0 < parabel.evaluate(model, *rows, propensity=(100, 0.01))["PSP@5"] < 100
    with pytest.raises(parabel.OptionError, match="propensity"):
        parabel.evaluate(model, *rows, propensity=(100, 0.0001))
