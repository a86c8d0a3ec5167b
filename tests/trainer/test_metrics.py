import math

import numpy as np
import pytest

from model_store.model.label_table import inverse_propensities
from trainer.metrics import score_rankings

SECOND, THIRD = 1 / math.log2(3), 1 / 2


def test_inverse_propensities_are_the_published_ones():
    weights = inverse_propensities(np.array([3, 130]), 15_539, 0.55, 1.5)
    assert weights == pytest.approx([7.2614, 1.9784], abs=1e-4)


def test_two_rows_worked_by_hand():
    """Row 0 hits at ranks 1 and 3, and has a label that the model lacks. Row 1 hits at rank 2."""
    ranked = np.array([[7, 1, 4], [2, 5, -1]])
    truth, weights = np.array([4, 7, -1, 5]), np.array([2.0, 1.0, 5.0, 3.0])
    metrics = score_rankings(ranked, np.array([0, 3, 4]), truth, weights, [1, 3])
    ideal = 1 + SECOND + THIRD
    expected = {
        "P@1": 1 / 2,
        "P@3": (2 / 3 + 1 / 3) / 2,
        "nDCG@1": 1 / 2,
        "nDCG@3": ((1 + THIRD) / ideal + SECOND) / 2,
        "PSP@1": 1 / (5 + 3),
        "PSP@3": (1 + 2 + 3) / (5 + 2 + 1 + 3),
        "PSnDCG@1": 1 / (5 + 3),
        "PSnDCG@3": ((1 + 2 * THIRD) / ideal + 3 * SECOND) / ((5 + 2 * SECOND + THIRD) / ideal + 3),
        "R@1": (1 / 3) / 2,
        "R@3": (2 / 3 + 1) / 2,
    }
    assert metrics == pytest.approx({name: 100 * value for name, value in expected.items()})


def test_padding_never_hits_a_label_that_the_model_lacks():
    metrics = score_rankings(np.array([[-1]]), np.array([0, 1]), np.array([-1]), np.ones(1), [1])
    assert set(metrics.values()) == {0}
