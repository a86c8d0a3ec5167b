import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_store.kernels.arrays import SparseRows
from tests.samples import dense_rows, sparse_rows, unit
from trainer.tree.two_means import MAX_ROUNDS, balanced_two_means, damp_common_features, rank_rule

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


def test_damping_keeps_topics_whole_where_a_common_word_would_halve_them():
    n_labels, size = 100_000, 50
    topics, common = (
        np.arange(n_labels) // size,
        np.random.default_rng(0).integers(2, size=n_labels),
    )
    indices = np.column_stack([common, 2 + topics]).astype(np.uint32).ravel()
    values = np.tile(np.array([0.02, 1.0], np.float32), n_labels)
    vectors, width = SparseRows(2 * np.arange(n_labels + 1), indices, values), 2 + n_labels // size

    def share_whole(seed):
        sides, _ = balanced_two_means(vectors, width, seed, MAX_ROUNDS)
        return (np.bincount(topics, sides) % size == 0).mean()

    assert min(map(share_whole, range(8))) < 0.1
    damp_common_features(vectors, width)
    assert min(map(share_whole, range(8))) > 0.8


@pytest.mark.parametrize("seed", range(5))
def test_two_plain_topics_are_parted(seed):
    topic = np.arange(60) % 2
    vectors = unit(
        np.eye(2)[topic] @ np.eye(2, 30) + np.random.default_rng(0).random((60, 30)) / 10
    )
    sides, _ = balanced_two_means(sparse_rows(vectors), 30, seed, MAX_ROUNDS)
    assert (sides == topic).all() or (sides != topic).all()
