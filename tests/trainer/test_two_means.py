import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.samples import dense_rows, sparse_rows, unit
from trainer.two_means import MAX_ROUNDS, balanced_two_means, rank_rule

seeds = st.integers(0, 2**32)


def random_vectors(seed, n_labels):
    """Some are zero, and some are equal."""
    rng = np.random.default_rng(seed)
    return unit(rng.integers(-1, 3, (n_labels, 20)) * (rng.random((n_labels, 20)) < 0.15))


def similarity(vectors, sides):
    return sum(np.linalg.norm(vectors[sides == side].sum(0)) for side in (0, 1)) / len(vectors)


@given(seeds, st.integers(2, 10))
def test_theorem_2_1_rank_rule_beats_every_balanced_assignment(seed, n_labels):
    vectors = random_vectors(seed, n_labels)
    minus, plus = unit(np.random.default_rng(seed).normal(size=(2, 20)))

    def objective(sides):
        return np.where(sides, vectors @ plus, vectors @ minus).sum()

    assignments = itertools.product((0, 1), repeat=n_labels)
    best = max(objective(sides) for sides in assignments if abs(2 * sum(sides) - n_labels) <= 1)
    sides = rank_rule((vectors @ (plus - minus)).astype(np.float32))
    assert abs(2 * int(sides.sum()) - n_labels) <= 1
    assert objective(sides) == pytest.approx(best, abs=1e-6)


@given(seeds, st.integers(2, 60), st.integers(3, 40))
def test_dense_vectors_are_split_as_sparse_ones_are(seed, n_labels, width):
    vectors = unit(np.random.default_rng(seed).normal(size=(n_labels, width)))
    sides, reported = balanced_two_means(dense_rows(vectors), width, seed, MAX_ROUNDS)
    assert (sides == balanced_two_means(sparse_rows(vectors), width, seed, MAX_ROUNDS)[0]).all()
    assert reported == pytest.approx(similarity(vectors, sides), abs=1e-4)


@given(seeds, st.integers(2, 150))
def test_theorem_2_2_objective_never_falls_and_the_loop_ends(seed, n_labels):
    vectors = random_vectors(seed, n_labels)
    rows = sparse_rows(vectors)
    objectives = []
    for rounds in range(1, 40):
        sides, reported = balanced_two_means(rows, 20, seed, rounds)
        objectives.append(similarity(vectors, sides))
        assert reported == pytest.approx(objectives[-1], abs=1e-5)
    assert (np.diff(objectives) > -1e-6).all()
    assert balanced_two_means(rows, 20, seed, MAX_ROUNDS)[0].tolist() == sides.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_two_plain_topics_are_parted(seed):
    topic = np.arange(60) % 2
    vectors = unit(
        np.eye(2)[topic] @ np.eye(2, 30) + np.random.default_rng(0).random((60, 30)) / 10
    )
    sides, _ = balanced_two_means(sparse_rows(vectors), 30, seed, MAX_ROUNDS)
    assert (sides == topic).all() or (sides != topic).all()
