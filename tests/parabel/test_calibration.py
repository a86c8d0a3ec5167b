"""The re-ranker, from the rows that are held out to the scores that are served."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import parabel
from loadtests.pages import make_pages, write_pages
from model_store.inputs.strings import string_at
from model_store.model.settings import Settings
from tests.samples import topic_matrices
from tests.servers import run_parabel
from trainer.prepare.matrices import make_matrices
from trainer.prepare.selection import select_examples
from trainer.readers.memory import read_memory
from trainer.reranker.trial import plan_trial, trial_examples

pytestmark = pytest.mark.slow


def calibration_error(model, rows, truths):
    indices, scores = model.predict_many(rows)
    hits = [
        [model.labels[i] in truth for i in row] for row, truth in zip(indices, truths, strict=True)
    ]
    bins = np.minimum(scores * 10, 9).astype(int).ravel()
    return np.abs(np.bincount(bins, (scores - hits).ravel())).sum() / scores.size


def test_scores_are_probabilities_on_new_rows(text_model, pages):
    new = list(zip(*make_pages(2000, seed=5), strict=True))
    plain = parabel.train(*pages, max_leaf=20, rerank=False)
    assert (text_model.info["calibrated"], plain.info["calibrated"]) == (True, False)
    assert calibration_error(text_model, *new) < 0.03 < calibration_error(plain, *new)
    assert parabel.evaluate(text_model, *new)["P@5"] > parabel.evaluate(plain, *new)["P@5"]


def test_click_weights_do_not_bend_the_probabilities(pages):
    weights = [[10 ** (len(label) % 5) for label in labels] for labels in pages[1]]
    model = parabel.train(*pages, weights=weights)
    assert calibration_error(model, *zip(*make_pages(2000, seed=5), strict=True)) < 0.03


def test_vectors_are_calibrated_only_if_asked():
    x, y = topic_matrices(4000, 60, 50)
    truths = [set(map(str, np.flatnonzero(row))) for row in y[2000:].toarray()]
    assert not parabel.train(x[:2000], y[:2000]).info["calibrated"]
    model = parabel.train(x[:2000], y[:2000], rerank=True)
    assert model.info["calibrated"]
    assert calibration_error(model, x[2000:], truths) < 0.03


def test_too_little_data_says_so(pages, tmp_path):
    with pytest.warns(parabel.TrainingWarning, match="1,500 distinct rows"):
        model = parabel.train(pages[0][:200] * 10, pages[1][:200] * 10)
    assert not model.info["calibrated"]
    with pytest.warns(parabel.TrainingWarning, match="too few hits, or too few misses"):
        model = parabel.train(pages[0], ["one"] * 2000, sources="trees")
    assert model.model_id == parabel.train(pages[0], ["one"] * 2000, rerank=False).model_id
    with pytest.warns(parabel.TrainingWarning, match="too few hits"):
        parabel.train(pages[0], list(range(2000)), sources="trees")
    write_pages(tmp_path / "few.jsonl", 50, seed=0)
    result = run_parabel("train", tmp_path / "few.jsonl", "--out", tmp_path / "m")
    assert "scores are not calibrated" in result.stderr


def test_trial_knows_nothing_of_the_held_out_rows(pages):
    texts, labels = pages[0] * 2, pages[1] * 2
    with ThreadPoolExecutor(1) as executor:
        examples, *_ = select_examples(read_memory(texts, labels), None, Settings(), executor)
        trial = plan_trial(examples, make_matrices(examples, 0, executor), 0)
    rest = trial_examples(examples, trial)
    kept = [string_at(rest.rows, i).decode() for i in range(len(rest.rows.offsets) - 1)]
    assert len(trial.sample) == 400
    assert {texts[i].lower() for i in trial.sample} == set(map(str.lower, texts)) - set(kept)
    labels_of = dict(zip(map(str.lower, texts), labels, strict=True))
    for place, label in enumerate(rest.labels):
        rows = rest.label_rows.indices[slice(*rest.label_rows.offsets[place : place + 2])]
        assert rows.tolist() == [i for i, text in enumerate(kept) if label in labels_of[text]]
        assert string_at(rest.texts, place).decode() == (label if len(rows) else "")
    assert trial.is_hidden.any()


@pytest.mark.slow
@pytest.mark.parametrize("sources", ["trees", "trees,words"])
def test_label_that_had_nearly_all_of_a_texts_weight_comes_first(real_data, sources):
    """These queries are so unlike each other that a new one never gets a high score from trees."""
    with gzip.open(real_data / "queries" / "train.jsonl.gz") as file:
        rows = [row for row in map(json.loads, file) if len(row["labels"]) > 1][:3000]
    texts, labels = [row["text"] for row in rows], [row["labels"] for row in rows]
    weights = [[200] + [1] * (len(own) - 1) for own in labels]
    names = real_data / "queries" / "labels.tsv"
    model = parabel.train(
        texts, labels, weights=weights, label_file=names, sources=sources, trees=1
    )
    assert parabel.evaluate(model, texts, [own[:1] for own in labels], k=1)["P@1"] > 80
