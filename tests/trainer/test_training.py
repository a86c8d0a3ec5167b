import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

import parabel
from model_store.model.settings import Settings
from tests.samples import dense, embeddings, topic_matrices, unit
from tests.twins import NaiveForest
from trainer.prepare import vocabulary
from trainer.prepare.matrices import make_matrices
from trainer.prepare.selection import select_examples
from trainer.readers import lines
from trainer.readers.memory import read_memory
from trainer.runtime import spill
from trainer.runtime.arrays_on_disk import ArraysOnDisk
from trainer.runtime.job import Job
from trainer.solving import merging, shards
from trainer.solving.forest import order_labels, store_matrices, train_forest
from trainer.tree import clustering
from trainer.tree.label_vectors import label_vectors

pytestmark = pytest.mark.slow


@pytest.fixture
def executor():
    with ThreadPoolExecutor(2) as pool:
        yield pool


def posed(rows, labels, ngrams, executor):
    plain = Settings(label_text=False)
    examples, *_ = select_examples(read_memory(rows, labels), None, plain, executor)
    return examples, make_matrices(examples, ngrams, executor)


@pytest.mark.parametrize("ngrams", [1, 2])
def test_text_features_are_scikit_learns_tf_idf_with_weak_terms_damped(executor, ngrams):
    texts = ["red red red shoes", "blue shoes for sale", "red wine for sale sale", "wine"]
    _, matrices = posed(texts, [["a"]] * 4, ngrams, executor)
    vectoriser = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, ngrams)).fit(texts)
    words = ["red", "shoes", "for", "sale", "wine", "blue", "for sale"][: 5 + ngrams]
    columns = vectoriser.transform(texts).toarray()[:, [vectoriser.vocabulary_[w] for w in words]]
    expected = unit(columns * [1, 1, 1, 1, 1, 0.6, 0.6][: len(words)])
    ours = dense(matrices.rows, expected.shape[1])
    assert sorted(ours.T.round(5).tolist()) == [
        pytest.approx(column, abs=2e-5) for column in sorted(expected.T.round(5).tolist())
    ]


def test_label_vector_is_the_unit_sum_of_its_unit_rows(matrices, executor):
    x, y = (matrix.toarray() for matrix in matrices)
    _, matrices = posed(x, y, 0, executor)
    vectors = label_vectors(matrices, executor, None)
    np.testing.assert_allclose(dense(vectors, x.shape[1]), unit(y.T @ unit(x)), atol=1e-6)


def test_every_stored_classifier_is_liblinears_on_its_nodes_rows(tmp_path):
    x, y = topic_matrices(300, 60, 40)
    parabel.train(x, y, trees=2, max_leaf=20, prune=0, cost=1).save(tmp_path / "m")
    forest, x, y = NaiveForest(tmp_path / "m"), unit(x.toarray()), y.toarray()
    for node, is_leaf in enumerate(forest.is_leaf):
        active = y[:, forest.labels_under(node)].any(1)
        for column in forest.columns(node):
            target = forest.targets[column]
            positive = y[:, [target] if is_leaf else forest.labels_under(target)].any(1)
            fit = LinearSVC(tol=1e-6).fit(x[active], positive[active])
            np.testing.assert_allclose(forest.weights[:, column], fit.coef_[0], atol=0.1)
            assert forest.biases[column] == pytest.approx(fit.intercept_[0], abs=0.1)


@pytest.mark.parametrize("rerank", [True, False])
def test_pruning_drops_what_the_docs_say(tmp_path, rerank):
    matrices = topic_matrices(1800, 120, 90)
    for prune in (0, 0.1):
        parabel.train(*matrices, max_leaf=8, prune=prune, rerank=rerank).save(tmp_path / str(prune))
    whole, pruned = NaiveForest(tmp_path / "0"), NaiveForest(tmp_path / "0.1")
    x, y, n_grown = unit(matrices[0].toarray()), matrices[1].toarray(), 0
    for node in range(len(whole.is_leaf)):
        rows, columns = x[y[:, whole.labels_under(node)].any(1)], list(whole.columns(node))
        before, after = whole.weights[:, columns], pruned.weights[:, columns]
        rare = 0.6 / np.count_nonzero(rows, axis=0).clip(1, 36)[:, None] ** 0.5
        least, moved, growth = np.where(before < 0, rare, 0.1), rows.mean(0) @ (before - after), 1
        if not rerank:
            least = np.full_like(before, 0.1) if whole.is_leaf[node] else least
            squares = np.square(before * (np.abs(before) >= least)).sum(0)
            strong = np.minimum(rare.clip(max=0.25), before.max(0) / 2).clip(0.1)
            least, moved = np.where(before > 0, strong, least), 0
            ratios = squares / np.square(before * (after != 0)).sum(0)
            growth = pruned.scales[columns] / whole.scales[columns]
            assert growth == pytest.approx(ratios ** (1 if whole.is_leaf[node] else 0.5), abs=0.01)
            n_grown += (growth > 1.02).sum()
        excess = (np.abs(before) - least) / whole.scales[columns]
        assert (excess > 1).any()
        np.testing.assert_allclose(after[excess > 1], (before * growth)[excess > 1], rtol=1e-5)
        assert not rerank or (after[excess > 1] == before[excess > 1]).all()
        assert not after[excess < -1].any()
        assert pruned.biases[columns] == pytest.approx(whole.biases[columns] + moved, abs=0.01)
    assert rerank or n_grown > 10


def test_each_tree_has_every_label_once_in_an_order_of_its_own(vector_file):
    forest = NaiveForest(vector_file)
    orders = [forest.labels_under(root) for root in forest.roots]
    assert [sorted(order) for order in orders] == [list(range(90))] * 3
    assert len(set(map(tuple, orders))) == 3


@pytest.mark.parametrize(("split", "n_topics"), [("kmeans", 1), ("random", 2)])
@pytest.mark.parametrize("n_zeros", [0, 60])
def test_labels_that_share_features_share_a_leaf_unless_split_at_random(
    tmp_path, n_zeros, split, n_topics
):
    topic = np.arange(40) // 20
    noise = np.random.default_rng(0).random((40, 20)) / 5
    x = np.hstack([np.eye(2)[topic], noise, np.zeros((40, n_zeros))])
    parabel.train(x, np.eye(40), max_leaf=20, trees=2, split=split).save(tmp_path / "m")
    forest = NaiveForest(tmp_path / "m")
    leaves = [frozenset(forest.labels_under(leaf)) for leaf in (1, 2, 4, 5)]
    assert [len(set(topic[list(leaf)])) for leaf in leaves] == [n_topics] * 4
    assert len(set(leaves)) == 2 * n_topics


def test_dense_rows_give_one_model_from_any_layout_and_on_any_threads(monkeypatch):
    x, labels = embeddings(2000, 21, 150)
    x[:, 4], x[5, :9] = 0, -0.0
    options = {"max_leaf": 10, "rerank": True}
    model = parabel.train(x, labels, threads=2, **options)
    assert (model.info["dense"], model.info["calibrated"]) == (True, True)
    assert model.info["settings"]["prune"] == 0
    monkeypatch.setattr(shards, "_N_SHARDS", 7)
    for rows in (scipy.sparse.coo_array(x), np.asfortranarray(x, np.float64), list(x)):
        assert parabel.train(rows, labels, threads=1, **options).model_id == model.model_id
    with pytest.warns(parabel.TrainingWarning, match="3,000 with no text or features"):
        padded = parabel.train(
            np.vstack([x, np.zeros((3000, 21))]), labels + [["1"]] * 3000, **options
        )
    assert padded.model_id == model.model_id


def test_dense_path_learns_what_the_sparse_one_does():
    x, labels = embeddings(3000, 40, 200)
    wide = np.hstack([x, np.zeros((3000, 50))])
    models = [parabel.train(rows[:2500], labels[:2500], prune=0) for rows in (x, wide)]
    assert [model.info["dense"] for model in models] == [True, False]
    dense_metrics, sparse_metrics = (
        parabel.evaluate(model, rows[2500:], labels[2500:])
        for model, rows in zip(models, (x, wide), strict=True)
    )
    assert dense_metrics["P@1"] > 70
    assert dense_metrics == pytest.approx(sparse_metrics, abs=1)


def test_same_bytes_on_one_thread_and_on_two(pages_file, text_file, tmp_path):
    for threads in (1, 2):
        parabel.train(pages_file, max_leaf=20, threads=threads).save(tmp_path / "m")
        assert (tmp_path / "m").read_bytes() == text_file.read_bytes()


def test_another_seed_gives_other_trees(matrices, vector_model):
    other = parabel.train(*matrices, max_leaf=8, arity=4, seed=1)
    assert other.predict(matrices[0][[0]]) != vector_model.predict(matrices[0][[0]])


def test_bytes_do_not_depend_on_how_the_work_is_cut(pages, text_model, monkeypatch):
    monkeypatch.setattr(clustering, "_SUBTREE_LABELS", 50)
    monkeypatch.setattr(shards, "_N_SHARDS", 7)
    monkeypatch.setattr(merging, "_WINDOW_PAIRS", 1000)
    monkeypatch.setattr(vocabulary, "_WINDOW_TERMS", 500)
    assert parabel.train(*pages, max_leaf=20).model_id == text_model.model_id


def test_large_nodes_are_damped_however_the_work_is_cut(pages, text_model, monkeypatch):
    monkeypatch.setattr(clustering, "MANY_LABELS", 500)
    damped = parabel.train(*pages, max_leaf=20).model_id
    monkeypatch.setattr(clustering, "_SUBTREE_LABELS", 50)
    assert text_model.model_id != damped == parabel.train(*pages, max_leaf=20).model_id


def test_bytes_do_not_depend_on_what_is_kept_on_disk(
    pages_file, text_model, matrices, vector_model, dense_file, monkeypatch
):
    monkeypatch.setattr(spill, "_MOST_IN_MEMORY", 4096)
    monkeypatch.setattr(spill, "_MOST_FOR_A_WHILE", 4096)
    monkeypatch.setattr(lines, "_MOST_LINES", 300)
    assert parabel.train(pages_file, max_leaf=20).model_id == text_model.model_id
    assert parabel.train(*matrices, max_leaf=8, arity=4).model_id == vector_model.model_id
    dense_model = parabel.train(*embeddings(600, 37, 90), max_leaf=8, arity=4)
    assert dense_model.model_id == parabel.load(dense_file).model_id


def test_tasks_give_the_same_bytes_in_another_process(matrices, vector_file, executor, tmp_path):
    examples, matrices = posed(*matrices, 0, executor)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes:
        job = Job(Settings(max_leaf=8, arity=4), ArraysOnDisk(tmp_path), executor, processes)
        store_matrices(examples, job)
        train_forest(examples, order_labels(matrices.label_rows, "order", job), None, job)
    assert (tmp_path / "model").read_bytes() == vector_file.read_bytes()


def test_word_pairs_follow_the_length_of_the_rows(pages):
    texts, labels = pages[0][:50], pages[1][:50]
    assert parabel.train(texts, labels).info["settings"]["ngrams"] == 2
    assert (
        parabel.train([f"{text} " * 10 for text in texts], labels).info["settings"]["ngrams"] == 1
    )
    assert parabel.train(texts, labels, ngrams=2).model_id == parabel.train(texts, labels).model_id


def test_skipped_rows_are_counted_and_leave_no_trace(pages, text_model):
    texts, labels = [*pages[0], "no label", "?!", ""], [*pages[1], [], ["only here"], ["drill"]]
    with pytest.warns(parabel.TrainingWarning, match="1 with no label, 2 with no text"):
        assert parabel.train(texts, labels, max_leaf=20).model_id == text_model.model_id


def test_unused_columns_cost_nothing_and_keep_their_numbers():
    width, places = 2**31 - 1, ([0, 1], [5, 2**31 - 2])
    matrix = scipy.sparse.csr_array(([1.0, 1.0], places), shape=(2, width))
    model = parabel.train(matrix, matrix)
    assert model.info["n_bytes"] < 5000
    assert model.predict_many(matrix, k=3).indices.tolist() == [
        [5, width - 1, -1],
        [width - 1, 5, -1],
    ]
    assert model.predict(([6], [1.0])) == []


def test_rows_that_cancel_out_still_train():
    model = parabel.train([[1, 0], [-1, 0], [0, 1], [0, 2]], list("aabb"), max_leaf=1)
    assert [prediction.label for prediction in model.predict([0, 1])] == ["b", "a"]


def test_pruning_that_dense_rows_ignore_is_warned_of():
    rows = embeddings(60, 8, 5)
    with pytest.warns(parabel.TrainingWarning, match="prune has no effect on dense rows"):
        model = parabel.train(*rows, prune=0.3)
    assert model.model_id == parabel.train(*rows).model_id
