import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from tests.samples import dense_rows, sparse_rows, topic_matrices, unit
from trainer.solving.solver import UNIT_MARK, Objective, solve

N_SIBLINGS = 13

# scikit-learn 1.10 warns that it will drop liblinear.
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:sklearn")


@pytest.fixture(scope="module")
def problem():
    x, y = topic_matrices(300, 40, N_SIBLINGS)
    return unit(x.toarray().astype(float)), 2 * y.toarray() - 1


def ours(x, signs, objective, layout=sparse_rows):
    lanes = np.zeros((len(x), 16), np.int8)
    lanes[:, : signs.shape[1]] = signs * UNIT_MARK
    return solve(layout(x), x.shape[1], lanes.ravel(), objective, 0).reshape(-1, 16)


def liblinear(x, signs, logistic, cost):
    options = {"C": cost, "tol": 1e-8, "max_iter": 10_000}
    fits = [
        (
            LogisticRegression(solver="liblinear", **options) if logistic else LinearSVC(**options)
        ).fit(x, column)
        for column in signs.T
    ]
    return np.array([[*fit.coef_[0], fit.intercept_[0]] for fit in fits]).T


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("cost", [0.01, 1.0, 10.0])
def test_converged_weights_are_liblinears(problem, logistic, cost):
    weights = ours(*problem, Objective(logistic, cost, False, 1e-4, 3000))
    expected = liblinear(*problem, logistic, cost)
    np.testing.assert_allclose(weights[:, :N_SIBLINGS], expected, atol=5e-3)
    assert not weights[:, N_SIBLINGS:].any()


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("width", [3, 16, 39])
def test_dense_rows_give_liblinears_weights(problem, logistic, width):
    x, signs = unit(problem[0][:, :width] + 0.05), problem[1]
    weights = ours(x, signs, Objective(logistic, 1.0, False, 1e-4, 3000), dense_rows)
    np.testing.assert_allclose(weights[:, :N_SIBLINGS], liblinear(x, signs, logistic, 1), atol=5e-3)


@pytest.mark.parametrize(("logistic", "cost"), [(False, 1.0), (True, 10.0)])
def test_default_stopping_rule_is_near_the_optimum(problem, logistic, cost):
    x, signs = problem

    def primal(weights):
        margins = signs * (x @ weights[:-1] + weights[-1])
        losses = np.logaddexp(0, -margins) if logistic else np.maximum(0, 1 - margins) ** 2
        return (weights**2).sum(0) / 2 + cost * losses.sum(0)

    reached = primal(ours(x, signs, Objective(logistic, cost))[:, :N_SIBLINGS])
    assert (reached < 1.02 * primal(liblinear(x, signs, logistic, cost))).all()


@pytest.mark.parametrize("logistic", [False, True])
def test_weighted_rows_are_liblinears_sample_weights(problem, logistic):
    x, signs = problem
    roots = np.where(signs > 0, np.random.default_rng(0).choice([0.25, 1, 3], signs.shape), 1)
    weights = ours(x, signs * roots, Objective(logistic, 1.0, True, 1e-4, 3000))
    kind = LogisticRegression(solver="liblinear") if logistic else LinearSVC(max_iter=10_000)
    for lane in range(N_SIBLINGS):
        fit = kind.set_params(tol=1e-8).fit(x, signs[:, lane], roots[:, lane] ** 2)
        np.testing.assert_allclose(weights[:, lane], [*fit.coef_[0], *fit.intercept_], atol=5e-3)


def test_classifier_with_only_positive_rows_is_worked_by_hand():
    """One row x = 1: w = b, and ½(w² + b²) + (1 - w - b)² is least at 0.4."""
    weights = ours(np.ones((1, 1)), np.ones((1, 1)), Objective(False, 1.0))
    assert weights[:, 0] == pytest.approx([0.4, 0.4])
