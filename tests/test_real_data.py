"""The default settings on real data sets, which live outside the project."""

import pytest

import parabel


@pytest.mark.parametrize(
    ("name", "extension", "p1", "p5"),
    [
        ("bibtex", "txt", 62.5, 27.5),
        ("products", "jsonl.gz", 49.0, 17.2),
        ("wordnet", "jsonl.gz", 50.0, 29.5),
    ],
)
def test_defaults_keep_their_accuracy(real_data, name, extension, p1, p5):
    model = parabel.train(real_data / name / f"train.{extension}")
    metrics = parabel.evaluate(model, real_data / name / f"test.{extension}")
    assert metrics["P@1"] >= p1
    assert metrics["P@5"] >= p5
