"""The stages together: rounds under filters, quick searches, the union, and the list of inputs."""

import random

import numpy as np
import pytest

import parabel
from model_store.kernels.arena import reset, this_thread
from model_store.kernels.jit import kernel
from model_store.model.model_file import open_model
from model_store.model.reranker import FORMAT_1_INPUTS, Input, make_reranker, network_size
from service.engine import union as unions
from service.engine.eligibility.controls import NO_CONTROLS
from service.engine.eligibility.filters import make_filter
from service.engine.options import SearchOptions
from service.engine.predictor import Predictor
from service.engine.searcher import Searcher
from tests.twins import NaiveForest, described, probabilities


@pytest.fixture(scope="module", params=[True, False], ids=["re-ranked", "plain"])
def wide_file(request, pages, tmp_path_factory):
    """A beam of 3 reaches over 256 of its labels, and not all of them."""
    path = tmp_path_factory.mktemp("pipeline") / "model"
    labels = [[*own, f"ad {i % 500}"] for i, own in enumerate(pages[1])]
    parabel.train(pages[0], labels, rerank=request.param, trees=2, sources="trees").save(path)
    return path


@pytest.mark.parametrize("tail", [0, 1])
def test_filtered_search_matches_its_naive_twin_in_every_round(wide_file, pages, tail):
    model, twin, rng = parabel.load(wide_file), NaiveForest(wide_file), random.Random(tail)
    for text in pages[0][:6]:
        reached = [p.label for p in model.predict(text, 250, beam=3)]
        for excluded in (
            reached[:3],
            reached[:22],
            reached[2:120],
            reached[1:],
            rng.sample(model.labels[:], len(model.labels) - 12),
        ):
            words = {tuple(label.replace("-", " ").split()) for label in excluded}

            def is_allowed(label, words=words):
                return tuple(label.replace("-", " ").split()) not in words

            labels, scores = zip(*twin.controlled(text, is_allowed, 8, 3, tail), strict=True)
            found = model.predict(text, 8, beam=3, tail=tail, exclude_labels=excluded)
            assert tuple(p.label for p in found) == labels
            assert [p.score for p in found] == pytest.approx(scores, rel=1e-3)


def test_quick_search_gives_up_on_just_the_rows_that_need_a_wide_one(text_file):
    predictor = Predictor(open_model(text_file))
    texts, options = (
        ["qqq sofa", "cordless drill zzz", "zzz", "sofa"],
        SearchOptions(k=3, beam=1),
    )
    near = predictor.predict(predictor.text("sofa"), options).labels
    near += predictor.predict(predictor.text("qqq sofa"), options).labels
    blocklist = make_filter(sorted(set(predictor.model.contents.labels) - set(near)), [])
    whole = predictor.predict_few(predictor.texts(texts), options, blocklist)
    quick = predictor.predict_few(predictor.texts(texts), options, blocklist, is_quick=True)
    assert [len(answer.labels) for answer in whole.answers] == [3, 3, 0, 3]
    assert quick.answers == [whole.answers[0], None, *whole.answers[2:]]
    assert (whole.n_words, whole.n_unknown_words) == (7, 3)
    assert (quick.n_words, quick.n_unknown_words) == (4, 2)
    alone = [predictor.predict_few(predictor.text(t), options, blocklist).answers[0] for t in texts]
    assert whole.answers == alone


@kernel
def unite(arena, proposals):
    """Each is a round, a source's bit and a label. Gives the labels, and who found each."""
    reset(arena)
    union = unions.new_union(arena, 4)
    for _ in range(2):  # a second row starts afresh
        unions.clear(union, False)
        for i in range(len(proposals)):
            if i and proposals[i, 0] > proposals[i - 1, 0]:
                unions.start_round(union)
            unions.add(union, proposals[i, 2], proposals[i, 1])
    return union.labels[: unions.size(union)].copy(), union.finders[: unions.size(union)].copy()


def test_union_has_a_label_once_with_the_sources_of_the_round_that_found_it():
    first = [(0, 1, 7), (0, 1, 2**31 - 2), (0, 2, 7), (0, 2, 0)]
    second = [(1, 1, 0), (1, 4, 7), (1, 2, 23)]
    labels, finders = unite(this_thread.arena, np.array(first + second))
    assert (labels.tolist(), finders.tolist()) == ([7, 2**31 - 2, 0, 23], [3, 1, 2, 2])


@pytest.mark.parametrize(
    "names",
    [
        (Input.COSINE, Input.CLOSENESS, Input.WORD_SCORE),
        (*FORMAT_1_INPUTS[::-1], Input.RARITY, Input.EARLINESS),
    ],
    ids=len,
)
def test_search_scores_the_same_inputs_that_training_is_given_for_any_list(shop_file, pages, names):
    file = open_model(shop_file)
    rows, every = Predictor(file).texts(pages[0][:20]), make_reranker(list(Input))
    *usual, usual_inputs = described(Searcher(file.contents._replace(reranker=every)), rows, 1)
    network = np.random.default_rng(0).normal(0, 0.1, network_size(len(names))).astype("f4")
    searcher = Searcher(file.contents._replace(reranker=make_reranker(names, network)))
    which, labels, inputs = described(searcher, rows, 2)
    np.testing.assert_equal([which, labels, inputs], [*usual, usual_inputs[:, names]])
    served = searcher.search_many(rows, searcher.plan(rows, SearchOptions(k=24)), NO_CONTROLS, 1)
    for row, (found, scores) in enumerate(zip(served.labels, served.scores, strict=True)):
        own = probabilities(network, inputs[which == row])
        by_label = dict(zip(labels[which == row], own, strict=True))
        assert scores == pytest.approx([by_label[label] for label in found], rel=1e-4)
        assert scores == pytest.approx(-np.sort(-own)[:24], rel=1e-4)
