import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import parabel
from model_store.model.model_file import open_model
from service.engine.options import SearchOptions
from service.engine.predictor import Predictor
from tests.samples import embeddings, topic_matrices
from tests.twins import NaiveForest


def assert_best_of(expected, predictions, k):
    """Each score is the twin's, and so are the k best, whatever rounding does to near ties."""
    scores = [prediction.score for prediction in predictions]
    assert scores == pytest.approx(sorted(expected.values(), reverse=True)[:k], rel=1e-3)
    assert scores == pytest.approx([expected[int(p.label)] for p in predictions], rel=1e-3)
    assert predictions == sorted(predictions, key=lambda p: (-p.score, int(p.label)))
    assert len({prediction.label for prediction in predictions}) == len(predictions)


@pytest.mark.parametrize(
    "given_settings",
    [
        {},
        {"preset": "paper", "max_leaf": 37},  # leaves at two depths
        {"loss": "log", "max_leaf": 20},
        {"trees": 1, "max_leaf": 600},  # one leaf of three blocks
        {"trees": 2, "max_leaf": 2, "arity": 3},  # many groups
        {"trees": 1, "max_leaf": 1, "arity": 1024},  # an inner node of three blocks
        {"trees": 5, "max_leaf": 5, "prune": 0},  # long runs
    ],
    ids=str,
)
def test_kernel_matches_the_naive_twin(given_settings, tmp_path):
    x, y = topic_matrices(1200, 200, 600)
    model = parabel.train(x, y, **given_settings)
    model.save(tmp_path / "m")
    twin = NaiveForest(tmp_path / "m")
    assert twin.met["long run" if given_settings.get("prune") == 0 else "sparse segment"]
    smallest_leaf = np.diff(twin.starts)[twin.is_leaf == 1].min()
    for row in [*x[:10].toarray(), *np.random.default_rng(0).normal(size=(3, 200))]:
        for k, beam in [(1, 1), (10, 3), (10, 10), (100, 40), (1000, 1)]:
            expected = twin.search_vector(row, max(beam, -(-k // smallest_leaf)))
            assert_best_of(expected, model.predict(row, k, beam=beam), k)
        some = {label: score for label, score in twin.path_products(row).items() if label % 7 == 0}
        assert_best_of(some, model.predict(row, 100, candidates=list(map(str, some))), 100)


def test_kernel_matches_the_twin_on_dense_segments(tmp_path):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(400, 24)), np.eye(100)[np.arange(400) % 100]
    x = np.hstack([x, np.zeros((400, 40))])  # so that the rows are not dense
    model = parabel.train(x, y, max_leaf=25)
    model.save(tmp_path / "m")
    twin = NaiveForest(tmp_path / "m")
    assert twin.met["dense segment"] > twin.met["sparse segment"]
    for row in x[:10]:
        assert_best_of(twin.search_vector(row, 2), model.predict(row, beam=2), 10)
        assert_best_of(twin.path_products(row), model.predict(row, candidates=model.labels[:]), 10)


@pytest.mark.parametrize(
    ("width", "given_settings"),
    [
        (37, {}),
        (1, {"max_leaf": 7}),
        (16, {"preset": "paper", "max_leaf": 37}),
        (50, {"loss": "log", "max_leaf": 21, "arity": 3}),
        (20, {"trees": 1, "max_leaf": 600}),
    ],
    ids=str,
)
def test_dense_kernel_matches_the_naive_twin(width, given_settings, tmp_path):
    x, labels = embeddings(900, width, 300)
    x[:, 5:7] = 0  # which training then never sees
    y = np.array([np.isin(np.arange(300), np.array(row, int)) for row in labels])
    model = parabel.train(x, y, **given_settings)
    assert model.info["dense"]
    model.save(tmp_path / "m")
    twin = NaiveForest(tmp_path / "m")
    smallest_leaf = np.diff(twin.starts)[twin.is_leaf == 1].min()
    for row in [*x[:5], *np.random.default_rng(0).normal(size=(3, width))]:
        for k, beam in [(1, 1), (10, 3), (1000, 1)]:
            expected = twin.search_vector(row, max(beam, -(-k // smallest_leaf)))
            assert_best_of(expected, model.predict(row, k, beam=beam), k)
        some = {label: score for label, score in twin.path_products(row).items() if label % 7 == 0}
        assert_best_of(some, model.predict(row, 100, candidates=list(map(str, some))), 100)


def test_dense_model_answers_the_same_for_a_row_in_any_form(dense_file):
    model, x = parabel.load(dense_file), embeddings(300, 37, 90)[0]
    x[7], x[8, 3:] = 0, 0
    for options in ({}, {"tail": 0.5}):
        ranking = model.predict_many(x, threads=2, **options)
        np.testing.assert_equal(ranking, model.predict_many(scipy.sparse.csr_array(x), **options))
        for i in (0, 7, 8, 299):
            expected = [
                (model.labels[label], score)
                for label, score in zip(ranking.indices[i], ranking.scores[i], strict=True)
                if label >= 0
            ]
            assert len(expected) == 10 * (i != 7)
            halves = np.tile(np.arange(37)[::-1], 2), np.tile(x[i, ::-1] / 2, 2)
            for row in (x[i], x[i].tolist(), x[[i]], halves, x[i] * 2**100):
                assert model.predict(row, **options) == expected
    assert model.predict(([2, 2], [3e38, 3e38])) == model.predict(([2], [1]))


def test_dense_row_with_only_columns_that_training_never_saw_gets_nothing():
    x, labels = embeddings(60, 8, 6)
    x[:, 0] = 0
    assert parabel.train(x, labels).predict([1] + [0] * 7).reason == "no_known_features"


@settings(max_examples=25)
@given(
    st.integers(0, 1000), st.integers(1, 60), st.integers(2, 17), st.sampled_from(["hinge", "log"])
)
def test_theorem_2_5_widest_beam_gives_the_product_along_each_path(
    tmp_path_factory, seed, n_labels, arity, loss
):
    x, y = topic_matrices(100, 30, n_labels, seed)
    path = tmp_path_factory.mktemp("theorem") / "m"
    model = parabel.train(x, y, max_leaf=1 + seed % 7, arity=arity, loss=loss)
    model.save(path)
    row = np.random.default_rng(seed).normal(size=30)
    assert_best_of(NaiveForest(path).path_products(row), model.predict(row, 1000, beam=200), 1000)


def test_ties_are_broken_by_label_number():
    model = parabel.train(["red shoes", "blue hat"], [["c", "a", "b"], ["d"]], label_text=False)
    predictions = model.predict("red shoes", k=2)
    assert [prediction.label for prediction in predictions] == ["a", "b"]
    assert predictions[0].score == predictions[1].score


def test_order_repeats_and_length_of_a_row_do_not_matter(vector_model):
    expected = vector_model.predict(([3, 7, 50], [1.0, 2.0, -1.0]))
    assert vector_model.predict(([50, 7, 3, 7], [-1.0, 0.5, 1.0, 1.5])) == expected
    for scale in (2.0**120, 2.0**-140):
        assert vector_model.predict(([3, 7, 50], np.array([1, 2, -1]) * scale)) == expected


def test_row_with_nothing_known_gets_no_labels(text_model, vector_model):
    assert text_model.predict("zzz qqq") == text_model.predict("") == []
    assert vector_model.predict(([], [])) == vector_model.predict(([1, 1], [2, -2])) == []
    assert vector_model.predict(np.zeros(120)) == []


def test_long_sparse_row_is_searched_on_its_heaviest_and_a_dense_one_whole():
    rng = np.random.default_rng(0)
    x, row = rng.normal(size=(40, 1500)), rng.normal(size=1500).astype(np.float32)
    dense_model = parabel.train(x, np.eye(40))
    assert dense_model.predict((np.arange(1500), row)) == dense_model.predict(row)
    model = parabel.train(x * (rng.random(x.shape) < 0.4), np.eye(40), prune=0)
    cut = np.where(np.abs(row) >= np.sort(np.abs(row))[-1024], row, 0)
    assert model.predict((np.arange(1500), row)) == model.predict(cut) != model.predict(row)
    assert model.predict(scipy.sparse.csr_array(row[None])) == model.predict(cut)
    assert model.predict(row[None]) == model.predict(row)


def test_many_rows_on_two_threads_give_what_each_gives_alone(text_model, pages):
    texts = [*pages[0][:600], "zzz"]
    ranking = text_model.predict_many(texts, k=5, min_score=0.2, threads=2)
    assert (ranking.indices[:600] == -1).any()
    for text, indices, scores in zip(texts, *ranking, strict=True):
        found = [(text_model.labels[i], s) for i, s in zip(indices, scores, strict=True) if i >= 0]
        assert found == text_model.predict(text, k=5, min_score=0.2)
        assert not scores[len(found) :].any()


def test_search_counts_words_and_those_that_the_model_does_not_know(text_file):
    predictor = Predictor(open_model(text_file))
    rows = predictor.texts(["Cordless drill zzz zzz", "", "qqq drill"])
    found = predictor.predict_few(rows, SearchOptions(min_score=1))
    assert (found.n_words, found.n_unknown_words) == (6, 3)
    first = predictor.predict(predictor.text("cordless drill zzz zzz"), SearchOptions())
    assert found.answers[0].top_score == first.scores[0]
