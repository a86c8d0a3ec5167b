"""The default settings on real data sets, which live outside the project."""

import pytest

import parabel

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "extension", "p1", "p5"),
    [
        ("bibtex", "txt", 63.0, 27.6),
        ("products", "jsonl.gz", 50.6, 17.8),
        ("wordnet", "jsonl.gz", 52.9, 30.2),
        ("library", "jsonl.gz", 56.3, 25.3),
    ],
)
def test_defaults_keep_their_accuracy(real_data, name, extension, p1, p5):
    """Each floor is within half a point of the figure in `docs/benchmarks.md`."""
    label_file = next((real_data / name).glob("labels.tsv"), None)
    model = parabel.train(real_data / name / f"train.{extension}", label_file=label_file)
    metrics = parabel.evaluate(model, real_data / name / f"test.{extension}")
    assert metrics["P@1"] >= p1
    assert metrics["P@5"] >= p5
