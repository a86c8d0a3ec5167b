import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from numba.core import event

import parabel


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
def test_any_sparse_format_gives_the_same_model(matrices, vector_model, form):
    x, y = (scipy.sparse.csr_matrix(matrix).asformat(form) for matrix in matrices)
    assert parabel.train(x, y, max_leaf=8, arity=4).model_id == vector_model.model_id


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, np.float64])
def test_any_dtype_and_a_file_give_the_same_model(dtype, tmp_path):
    x, y = np.array([[1, 0, 1], [0, 1, 1]], dtype), np.array([[1, 0], [1, 1]], dtype)
    (tmp_path / "a.txt").write_text("2 3 2\n0 0:1 2:1\n0,1 1:1 2:1\n")
    assert parabel.train(x, y).model_id == parabel.train(tmp_path / "a.txt").model_id


def test_training_leaves_its_input_as_it_was():
    x = scipy.sparse.csr_matrix(([1.0, 2, 3, 0], [1, 0, 1, 0], [0, 3, 4]), shape=(2, 2))
    with pytest.warns(parabel.TrainingWarning):
        parabel.train(x, x)
    assert (x.data.tolist(), x.indices.tolist()) == ([1, 2, 3, 0], [1, 0, 1, 0])


def test_texts_and_labels_may_be_any_iterables(pages, text_model):
    texts, labels = np.array(pages[0]), (set(names) for names in pages[1])
    assert parabel.train(texts, labels, max_leaf=np.int64(20)).model_id == text_model.model_id


def test_every_form_of_a_row_gives_one_answer_and_compiles_nothing(vector_model, matrices):
    row = matrices[0][[0]]
    expected, vector = vector_model.predict(row), row.toarray()[0]
    frozen = vector.copy()
    frozen.flags.writeable = False
    forms = [
        (row.indices, row.data), (row.indices.tolist(), row.data.tolist()), row.tocsc(), row[0],
        (row.indices.astype(np.uint8)[::-1], row.data.astype(">f8")[::-1]),
        scipy.sparse.csr_matrix(row), vector, vector.tolist(), vector[None], frozen,
        np.repeat(vector, 2)[::2],
    ]  # fmt: skip
    with event.install_recorder("numba:compile") as compiles:
        assert [vector_model.predict(form) for form in forms] == [expected] * len(forms)
    assert compiles.buffer == []


def test_labels_are_strings_and_padding_is_no_label(text_model, vector_model, pages):
    assert list(text_model.labels) == sorted({name for names in pages[1] for name in names})
    assert vector_model.labels[np.int32(17)] == "17"
    for number in (-1, 90):
        with pytest.raises(parabel.LabelError):
            vector_model.labels[number]


def test_model_is_shared_between_threads(text_model, pages):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(text_model.predict, pages[0])) == list(
            map(text_model.predict, pages[0])
        )


def test_pickled_model_answers_the_same(text_model):
    assert pickle.loads(pickle.dumps(text_model)).predict("drill") == text_model.predict("drill")


def test_label_numbers_in_lists_are_labels():
    assert list(parabel.train(["a", "b"], [[0, 1], [1]]).labels) == ["0", "1"]
    assert list(parabel.train(["a", "b"], np.array([7, 3])).labels) == ["3", "7"]


def test_model_with_no_weights_left_is_warned_of(matrices):
    with pytest.warns(parabel.TrainingWarning, match="no weight left"):
        parabel.train(*matrices, cost=1e-4)


def test_no_rows_give_an_empty_ranking(text_model, vector_model):
    for model in (text_model, vector_model):
        assert model.predict_many([], k=3).indices.shape == (0, 3)


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (["a", "b"], [["x"]], "2 rows, but labels for 1"),
        ([], [], "no rows"),
        (["a"], [[]], "no rows to learn from: 1 with no label"),
        (["a"], None, "labels too"),
        (["a", 5], ["x", "y"], "row 1 must be text"),
        (["a"], [[float("inf")]], "row 0: the label inf"),
        (["a"], [["\ud800"]], "not valid Unicode"),
        (["a", "b"], [[0, 1], [1, 0]], "numpy array"),
        (["a", "b"], np.array([[3], [7]]), "tolist"),
        (["a", "b"], np.array([[0], [1]]), "ravel"),
        (np.array([["a", "b"]]), ["x"], "flat list"),
        (scipy.sparse.csc_matrix(([1.0], [2**30], [0, 1]), shape=(1, 1)), ["x"], "not a valid"),
        ([[1, np.nan]], ["x"], "finite"),
        ([[1], [1, 2]], ["x", "y"], "one length"),
        (np.array([[1j]]), ["x"], "real numbers"),
        (scipy.sparse.csr_array([[np.inf]]), ["x"], "finite"),
        (np.ones((1, 1)), np.array([[np.nan]]), "finite"),
        (np.ones((1, 1)), np.array([[-1]]), "negative"),
        (np.ones((2, 1)), np.ones((1, 2)), "2 rows, but labels for 1"),
    ],
)
def test_bad_training_data_is_a_data_error(rows, labels, message):
    with pytest.raises(parabel.DataError, match=message):
        parabel.train(rows, labels)


@pytest.mark.parametrize(
    "row",
    [
        "text", ["a", "b"], None, np.ones(119), np.ones((2, 120)), np.full(120, np.nan),
        ([120], [1]), ([-1], [1]), ([2**32], [1]), ([2**70], [1]), ([0.5], [1]), ([1], [np.inf]),
        ([1, 2], [1]), scipy.sparse.csr_array((1, 121)), scipy.sparse.csr_array((2, 120)),
    ],
)  # fmt: skip
def test_bad_row_is_a_data_error(vector_model, row):
    with pytest.raises(parabel.DataError):
        vector_model.predict(row)


@pytest.mark.parametrize(("index", "value"), [(120, 1), (-1, 1), (0, np.nan)])
def test_matrix_spoilt_after_it_was_made_never_reaches_a_kernel(vector_model, index, value):
    matrix = scipy.sparse.csr_matrix(np.eye(1, 120, dtype=np.float32))
    matrix.indices[0], matrix.data[0] = index, value
    for predict in (vector_model.predict, vector_model.predict_many):
        with pytest.raises(parabel.DataError):
            predict(matrix)


@pytest.mark.parametrize(
    "settings",
    [{"trees": 0}, {"cost": np.nan}, {"loss": "l2"}, {"tress": 3}, {"threads": 0}],
    ids=str,
)
def test_bad_setting_is_named(settings):
    with pytest.raises(parabel.OptionError, match=next(iter(settings))):
        parabel.train(["a"], ["x"], **settings)


def test_preset_and_loss_set_defaults_that_a_given_setting_overrides():
    def chosen(**settings):
        used = parabel.train(["a"], ["x"], **settings).info["settings"]
        return [used[name] for name in ("arity", "hinge_power", "cost", "prune")]

    assert chosen(preset="paper") == [2, 2, 1, 0.1]
    assert chosen(preset="paper", loss="log") == [2, 2, 10, 0.5]
    assert chosen(preset="paper", loss="log", arity=4, cost=2) == [4, 2, 2, 0.5]


def test_python_api_loads_no_web_framework():
    script = (
        "import sys, parabel; parabel.train, parabel.load, parabel.evaluate;"
        "print({'fastapi', 'starlette', 'uvicorn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
