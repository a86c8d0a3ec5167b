import json
from collections import Counter

import pytest

import parabel
from benchmarks.synthetic import write_rows

pytestmark = pytest.mark.slow


def rows_of(path, *arguments, **options):
    write_rows(path, *arguments, **options)
    return list(map(json.loads, path.read_text().splitlines()))


@pytest.mark.parametrize(("n_labels", "n_rows"), [(1, 1), (57, 57), (1000, 1001), (20_000, 40_000)])
def test_every_label_has_a_text_of_its_own_and_a_row(tmp_path, n_labels, n_rows):
    rows = rows_of(tmp_path / "rows", n_labels, n_rows)
    assert len(rows) == n_rows
    assert len({label for row in rows for label in row["labels"]}) == n_labels


def test_rows_are_long_heavy_tailed_and_seeded(tmp_path):
    rows = rows_of(tmp_path / "rows", 10_000, 20_000)
    words = Counter(word for row in rows for word in row["text"].split())
    labels = Counter(label for row in rows for label in set(row["labels"]))
    assert words.total() >= 12 * len(rows)
    assert labels.total() >= 3 * len(rows)
    assert len(words) >= len(labels) / 2
    for counts in (words, labels):
        ordered = sorted(counts.values())
        assert ordered[-1] > 50 * ordered[len(ordered) // 2]
    assert rows == rows_of(tmp_path / "rows", 10_000, 20_000)
    assert rows != rows_of(tmp_path / "rows", 10_000, 20_000, seed=1)


def test_topics_can_be_learnt(tmp_path):
    write_rows(tmp_path / "train.jsonl", 3000, 6000)
    write_rows(tmp_path / "test.jsonl", 3000, 500, part="test")
    model = parabel.train(tmp_path / "train.jsonl", trees=1, rerank=False)
    assert 40 < parabel.evaluate(model, tmp_path / "test.jsonl")["P@1"] < 90
