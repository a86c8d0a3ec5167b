"""The search of the postings, on synthetic labels that fill many windows."""

import numpy as np
import pytest

from model_store.kernels.arena import LAST_MARK, reset, take_kept, this_thread
from model_store.kernels.bitmaps import count_words, make_bitmap
from model_store.kernels.jit import kernel
from model_store.model.words import Postings
from service.engine.sources.words.groups import add_group, add_option, clear, new_groups
from service.engine.sources.words.retrieval import BUDGET, FILTERED_BUDGET, new_retrieval, retrieve


@kernel
def search(arena, postings, weights, words, qualities, open, keys):
    reset(arena)
    groups, scratch = new_groups(arena), new_retrieval(arena)
    clear(groups)
    for group in range(len(weights)):
        add_group(groups, group, False, weights[group])
        for option in range(words.shape[1]):
            add_option(groups, words[group, option], qualities[group, option])
    # The first call must leave the scratch fit for another row.
    retrieve(postings, groups, open, postings.places, scratch, keys)
    return retrieve(postings, groups, open, postings.places, scratch, keys)


@kernel
def last_mark(arena, more):
    kept = take_kept(arena, LAST_MARK, 1, np.int64)
    kept[0] += more
    return kept[0]


def index(has_word, rng):
    """`has_word` is words by ranks."""
    norms = -np.sort(-rng.uniform(0.1, 1, has_word.shape[1])).astype(np.float32)
    offsets, ranks = np.append(0, has_word.sum(axis=1).cumsum()), np.nonzero(has_word)[1]
    return Postings(offsets, ranks.astype(np.uint32), np.arange(len(norms), dtype="u4"), norms)


def best(postings, weights, words, qualities, depth, open=()):
    """Ranks and their scores, best first."""
    keys = np.empty(depth, np.int64)
    given = postings, weights, words, qualities, np.array(open, np.int64)
    keys = np.sort(keys[: search(this_thread.arena, *given, keys)])
    return keys & 0xFFFFFFFF, (-(keys >> 32)).astype(np.int32).view(np.float32)


@pytest.mark.parametrize("depth", [1, 24, 4096])
def test_best_labels_are_those_of_scoring_every_label(depth):
    rng = np.random.default_rng(depth)
    shares = np.append(0.5 / np.arange(1, 60) ** 1.5, [0, 1e-4])
    has_word = rng.random((len(shares), 30_000)) < shares[:, None]
    postings = index(has_word, rng)
    for n_groups in [1, 1, 2, 2, 3, 4, 6, 12, 40] * 3:
        words = np.array([rng.permutation(len(shares))[:2] for _ in range(n_groups)])
        weights = -np.log(shares[words[:, 0]] + 1e-5) * rng.uniform(0.9, 1, n_groups)
        qualities = -np.sort(-rng.uniform(0.35, 1, words.shape))
        heaviest = np.argsort(-weights)[:32]
        gains = (has_word[words[heaviest]] * qualities[heaviest, :, None]).max(axis=1)
        expected = weights[heaviest] @ gains * postings.norms
        ranks, scores = best(postings, weights, words, qualities, depth)
        assert len(set(ranks)) == len(ranks)
        np.testing.assert_allclose(scores, expected[ranks], rtol=1e-5)
        np.testing.assert_allclose(scores, -np.sort(-expected[expected > 0])[:depth], rtol=1e-5)


def test_answers_stay_the_same_when_a_thread_runs_out_of_marks():
    rng = np.random.default_rng(0)
    postings = index(rng.random((6, 200_000)) < 0.01, rng)
    row = np.array([3.0, 2.0, 1.0]), np.arange(6).reshape(3, 2), np.tile([1, 0.9], (3, 1))
    expected = best(postings, *row, 24)
    last_mark(this_thread.arena, 2**32 - 100 - last_mark(this_thread.arena, 0))
    for _ in range(10):
        np.testing.assert_array_equal(best(postings, *row, 24), expected)
    assert last_mark(this_thread.arena, 0) < 1000


def test_past_the_budget_only_a_label_with_nothing_but_common_words_is_missed():
    has_word = np.zeros((3, 8 * BUDGET), bool)
    has_word[0, 0::2] = has_word[1, 1::2] = has_word[:2, -2:] = has_word[2, -1] = True
    postings = index(has_word, np.random.default_rng(0))
    postings.norms[:] = np.linspace(1, 0.9, len(postings.norms))
    words, last = np.arange(3)[:, None], len(postings.norms) - 1
    ranks, scores = best(postings, np.array([1.0, 1.0, 5.0]), words, np.ones((3, 1)), 3)
    assert (ranks.tolist(), scores[0]) == ([last, 0, 1], pytest.approx(7 * 0.9))


def test_filtered_search_is_exact_within_its_budget_and_past_it_keeps_the_rare_words_labels():
    rng, words = np.random.default_rng(0), np.arange(3)[:, None]
    has_word = rng.random((3, 40 * FILTERED_BUDGET)) < [[0.001], [0.02], [0.2]]
    postings, is_open = index(has_word, rng), rng.random(has_word.shape[1]) < 0.05
    open = make_bitmap(np.flatnonzero(is_open), count_words(len(is_open)))
    for weights in (np.array([7.0, 4.0]), np.array([7.0, 4.0, 1.5])):
        n = len(weights)
        expected = weights @ has_word[:n] * postings.norms * is_open * has_word[:2].any(axis=0)
        ranks, scores = best(postings, weights, words[:n], np.ones((n, 1)), 1000, open)
        assert ranks.tolist() == np.argsort(-expected)[: np.count_nonzero(expected)].tolist()
        np.testing.assert_allclose(scores, expected[ranks], rtol=1e-5)
