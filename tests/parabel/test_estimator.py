import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.estimator_checks import parametrize_with_checks

import parabel
from model_store.model.settings import Settings
from parabel import ParabelClassifier

pytestmark = pytest.mark.slow


@pytest.mark.filterwarnings("ignore::parabel.TrainingWarning")
@parametrize_with_checks([ParabelClassifier()])
def test_scikit_learns_check_passes(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def few(pages):
    return pages[0][:300], pages[1][:300]


def test_every_setting_but_folding_is_a_parameter():
    assert set(Settings.__struct_fields__) - set(ParabelClassifier().get_params()) == {
        "fold_labels"
    }


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series])
def test_texts_and_lists_give_the_model_that_train_gives(few, column):
    texts, lists = few
    fitted = ParabelClassifier(trees=2, min_score=0.2).fit(column(texts), column(lists))
    model = parabel.train(texts, lists, trees=2)
    assert fitted.model_.model_id == model.model_id
    tests = [*texts[:20], "zzzz"]
    expected = [[p.label for p in model.predict(text, min_score=0.2)] for text in tests]
    assert fitted.predict(column(tests)) == expected
    p1 = parabel.evaluate(model, tests, lists[10:31])["P@1"]
    assert 100 * fitted.score(tests, lists[10:31]) == pytest.approx(p1)


@pytest.mark.parametrize("is_sparse", [True, False])
def test_matrix_of_labels_comes_back_in_its_form(few, is_sparse):
    y = MultiLabelBinarizer(sparse_output=is_sparse).fit_transform(few[1])
    fitted = ParabelClassifier().fit(pd.DataFrame({"text": few[0]}), y)
    predicted = fitted.predict(few[0])
    assert scipy.sparse.issparse(predicted) == is_sparse
    ones = predicted.toarray() if is_sparse else predicted
    assert ones.any()
    assert np.array_equal(ones, fitted.predict_proba(few[0]) >= 0.5)
    with pytest.raises(parabel.DataError, match="the form that it had"):
        fitted.score(*few)


@pytest.mark.parametrize("form", [list, lambda y: pd.DataFrame({"y": y})])
def test_ragged_labels_are_taken_as_train_takes_them(form):
    texts, y = ["red hat", "shoe", "old hat"], [["hat", " red", None], "shoe", ["hat", ""]]
    fitted = ParabelClassifier().fit(texts, form(y))
    assert fitted.classes_.tolist() == ["hat", "red", "shoe"]
    assert fitted.model_.model_id == parabel.train(texts, y).model_id


@pytest.mark.filterwarnings("ignore:classes are blank")
@pytest.mark.parametrize("classes", [[10, 9], ["b", "a"], ["a", "a "]])
def test_classes_keep_their_values_and_an_unknown_text_gets_the_commonest(classes):
    hat, shoe = classes
    fitted = ParabelClassifier().fit(["red hat", "shoe", "old hat"], [hat, shoe, hat])
    assert fitted.predict(["shoe", "hat", "zzzz"]).tolist() == [shoe, hat, hat]
    assert fitted.predict_proba(["zzzz"]).max() == pytest.approx(2 / 3)
    assert fitted.score(["shoe", "hat"], [shoe, shoe], sample_weight=[3, 1]) == 0.75


@pytest.mark.filterwarnings("ignore::parabel.TrainingWarning")
@pytest.mark.parametrize("as_matrix", [True, False])
def test_it_works_in_a_pipeline_a_grid_search_and_joblib(few, tmp_path, as_matrix):
    y, cv = (MultiLabelBinarizer().fit_transform(few[1]), 2) if as_matrix else (few[1], KFold(2))
    pipeline = make_pipeline(TfidfVectorizer(), ParabelClassifier(trees=1))
    grid = {"parabelclassifier__prune": np.array([100, 0.1])}
    search = GridSearchCV(clone(pipeline), grid, cv=cv, error_score="raise").fit(few[0], y)
    assert search.best_params_ == {"parabelclassifier__prune": 0.1}
    joblib.dump(search, tmp_path / "search")
    loaded = joblib.load(tmp_path / "search")
    assert np.array_equal(loaded.predict_proba(few[0]), search.predict_proba(few[0]))


def test_without_scikit_learn_the_error_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; from parabel import *; import parabel; "
    command = [sys.executable, "-c", code + "parabel.ParabelClassifier"]
    assert "`sklearn` extra" in subprocess.run(command, capture_output=True, text=True).stderr
