import numpy as np
import pytest
import scipy.sparse

import parabel
from parabel.judging.holdout import split_data
from tests.files import as_lists, read_data_in_memory
from tests.samples import embeddings
from trainer.runtime.threads import thread_pool


def split(rows, labels, share, seed=0):
    with thread_pool(1) as executor:
        parts = split_data(read_data_in_memory(rows, labels).dataset, share, seed, executor)
    return [as_lists(part) for part in parts]


def test_texts_that_a_model_sees_alike_stay_on_one_side():
    spellings = "red drill {}", "RED  Drill {}!", "{}, drill red red"
    texts = [spelling.format(i) for spelling in spellings for i in range(200)]
    (_, rest), (_, held) = split(texts, [[str(i % 200)] for i in range(600)], 0.25)
    assert (len(rest), len(held)) == (450, 150)
    assert not set(map(tuple, rest)) & set(map(tuple, held))


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("share_zero", [0, 0.7])
def test_vectors_of_one_direction_stay_on_one_side(layout, share_zero):
    x, _ = embeddings(100, 40, 5)
    x *= np.random.default_rng(0).random(x.shape) >= share_zero
    rows, labels = layout(np.vstack([x, 0.3 * x])), [[str(i % 100)] for i in range(200)]
    (_, rest), (_, held) = split(rows, labels, 0.1)
    assert (len(rest), len(held)) == (180, 20)
    assert not set(map(tuple, rest)) & set(map(tuple, held))


def test_the_seed_and_not_the_order_chooses_the_rows(pages):
    def held(step, seed):
        return set(split(*(part[::step] for part in pages), 0.1, seed)[1][0])

    assert held(1, seed=0) == held(-1, seed=0) != held(1, seed=1)


def test_the_model_is_the_one_that_was_measured(pages):
    texts, labels = (part[:300] for part in pages)
    model, (rest, held) = parabel.train(texts, labels, holdout=0.2), split(texts, labels, 0.2)
    assert model.model_id == parabel.train(*rest).model_id
    assert model.holdout_metrics == parabel.evaluate(model, *held)
    assert model.holdout_metrics["n_rows"] == 60


@pytest.mark.parametrize(
    ("texts", "share", "words"),
    [
        (["a", "A!"], 0.5, "there is one"),
        (["a", "b"], 0.1, "none to measure on; raise it"),
        (["a", "b"], 0.9, "none to train on; lower it"),
        (["a", "b"], 20, "holdout"),
    ],
)
def test_a_share_that_leaves_one_side_empty_is_refused(texts, share, words):
    with pytest.raises(parabel.ParabelError, match=words):
        parabel.train(texts, ["x", "y"], holdout=share)
