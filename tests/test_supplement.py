import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.datasets import dump_svmlight_file

import parabel
from benchmarks.supplement.published import propensity_for, published_name
from tests.samples import topic_matrices

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "expected", "propensity"),
    [
        ("eurlex", "EURLex-4K", (0.55, 1.5)),
        ("Amazon_670k", "Amazon-670K", (0.6, 2.6)),
        ("wikilshtc", "WikiLSHTC-325K", (0.5, 0.4)),
        ("Amazon", None, (0.55, 1.5)),  # which could be either of two
    ],
)
def test_a_set_is_known_by_its_name(name, expected, propensity):
    assert published_name(name) == expected
    assert propensity_for(expected or name) == propensity


def test_one_of_the_papers_sets_gets_its_published_rows(tmp_path):
    x, y = topic_matrices(500, 150, 130)
    train, test = tmp_path / "train.svm", tmp_path / "test.svm"
    for path, rows in ((train, slice(400)), (test, slice(400, None))):
        dump_svmlight_file(x[rows].toarray(), y[rows].toarray(), str(path), multilabel=True)
    command = [sys.executable, "-m", "benchmarks.supplement", "--most-trees", "3"]
    command += ["--pair", "amazon-670k", train, test]
    printed = subprocess.check_output(command, cwd=Path(__file__).parent.parent, text=True)
    rows = [line.strip("| ").split(" | ") for line in printed.splitlines()]
    at = next(i for i, row in enumerate(rows) if row[0] == "Parabel-s-T=3")
    metrics = parabel.evaluate(parabel.train(train, preset="paper"), test, propensity=(0.6, 2.6))
    assert rows[at][1:5] == [
        " / ".join(f"{metrics[f'{family}@{k}']:.2f}" for k in (1, 3, 5))
        for family in ("P", "nDCG", "PSP", "PSnDCG")
    ]
    assert rows[at + 1][:2] == ["*published Parabel-s-T=3*", "44.90 / 39.81 / 35.99"]
    assert [
        "*WikiLSHTC-325K*",
        "P@1 / 3 / 5",
        "62.68 / 41.25 / 30.40",
        "64.57 / 43.00 / 31.95",
    ] in rows
