"""The metrics agree with an outside implementation, on the same rankings."""

import gzip
import json

import numpy as np
import pytest
import scipy.sparse

import parabel
from loadtests.pages import make_pages

pytestmark = pytest.mark.slow

metrics = pytest.importorskip("napkinxc.metrics")


def assert_agree(model, train_lists, texts, true_lists):
    numbers = {}

    def as_numbers(lists):
        return [[numbers.setdefault(label, len(numbers)) for label in row] for row in lists]

    ranked = as_numbers(dict(model.predict(text, k=5)) for text in texts)
    truth, train = as_numbers(true_lists), as_numbers(train_lists)
    offsets, shape = np.cumsum([0, *map(len, train)]), (len(train), len(numbers))
    y = scipy.sparse.csr_matrix((np.ones(offsets[-1]), np.concatenate(train), offsets), shape)
    weights = metrics.Jain_et_al_inverse_propensity(y, A=0.55, B=1.5)
    theirs = {
        "P": metrics.precision_at_k(truth, ranked, k=5),
        "nDCG": metrics.ndcg_at_k(truth, ranked, k=5),
        "PSP": metrics.psprecision_at_k(truth, ranked, weights, k=5),
        "PSnDCG": metrics.psndcg_at_k(truth, ranked, weights, k=5),
        "R": metrics.recall_at_k(truth, ranked, k=5),
    }
    ours = parabel.evaluate(model, texts, true_lists, k=range(1, 6))
    for family, values in theirs.items():
        assert [ours[f"{family}@{k}"] for k in range(1, 6)] == pytest.approx(100 * values, abs=1e-4)


def test_on_the_synthetic_catalogue(text_model, pages):
    rows = [*make_pages(300, seed=1), ("zzz", ["drill"])]
    assert_agree(text_model, pages[1], *map(list, zip(*rows, strict=True)))


def test_on_products(real_data):
    train, test = (
        list(map(json.loads, gzip.decompress((real_data / name).read_bytes()).splitlines()))
        for name in ("products/train.jsonl.gz", "products/test.jsonl.gz")
    )
    lists = [row["labels"] for row in train]
    model = parabel.train([row["text"] for row in train], lists, trees=1, rerank=False)
    assert_agree(model, lists, [row["text"] for row in test], [row["labels"] for row in test])
