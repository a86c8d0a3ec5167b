import numpy as np
import pytest

from model_store.model.reranker import FORMAT_1_INPUTS, RISING, Input
from tests.twins import probabilities
from trainer.reranker.network import PLAIN, CandidateInputs, fit_network


def fit(names, inputs, *rest):
    """The lines are padded, and lie among others that must not be read."""
    lines = np.full((2 * len(inputs), -(-len(names) // 16) * 16), np.nan, np.float32)
    lines[1::2], lines[1::2, : len(names)] = 0, inputs
    return fit_network(names, CandidateInputs(lines, np.arange(1, len(lines), 2)), *rest)


@pytest.mark.parametrize(
    "names",
    [
        FORMAT_1_INPUTS,
        (Input.ONE, *RISING[::-1], Input.COSINE),
        (*[Input.RARITY] * 17, *FORMAT_1_INPUTS[::-1]),
    ],
    ids=len,
)
def test_network_learns_a_known_probability_and_never_falls_with_the_score(names):
    rng = np.random.default_rng(0)
    inputs = rng.normal(3, 2, (40_000, len(names))).astype(np.float32)
    inputs[:, np.isin(names, [Input.ONE, Input.RARITY])] = 1
    bent, rising = names.index(Input.COSINE), [*map(names.index, RISING)]
    chances = 1 / (1 + np.exp(4 - inputs[:, rising[0]] + np.abs(inputs[:, bent] - 3)))
    fitted = fit(names, inputs, (rng.random(40_000) < chances).astype(np.float32), 0)
    assert tuple(fitted.inputs) == names
    assert np.abs(probabilities(fitted.network, inputs) - chances).mean() < 0.02
    hits = (inputs[:, rising].sum(axis=1) < 9).astype(np.float32)
    against = fit(names, inputs, hits, 0).network
    for place in rising:
        raised = inputs + np.eye(len(names), dtype=np.float32)[place]
        assert (probabilities(against, raised) >= probabilities(against, inputs) - 1e-6).all()


def test_thinning_the_easy_misses_leaves_the_probabilities_as_they_are():
    rng, names = np.random.default_rng(0), (Input.ONE, Input.LOG_SCORE, Input.COSINE)
    inputs = np.column_stack([np.ones(100_000), *rng.normal(0, 2, (2, 100_000))]).astype("f4")
    chances = 1 / (1 + np.exp(4 - inputs[:, 1] + np.abs(inputs[:, 2])))
    hits = (rng.random(100_000) < chances).astype(np.float32)
    fitted = fit(names, inputs, hits, 0, PLAIN._replace(thins=True))
    found = probabilities(fitted.network, inputs)
    for low, high in (0.002, 0.02), (0.02, 0.2), (0.2, 1):
        are_in = (low < chances) & (chances <= high)
        assert found[are_in].mean() == pytest.approx(chances[are_in].mean(), rel=0.2)
