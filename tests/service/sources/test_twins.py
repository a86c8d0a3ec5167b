"""The words and embeddings sources beside a naive reader that was written from the docs."""

import random

import numpy as np
import pytest

import parabel
from benchmarks.typos import TYPOS, junk
from model_store.model.model_file import open_model
from service.engine.predictor import Predictor
from service.engine.sources.words.reasons import Reader, Reading
from service.engine.sources.words.source import open_source
from tests.released.mending import Mending
from tests.released.reader_2 import Reader2
from tests.released.words import normalised
from tests.shop import N_ADS, NAMES, OTHER_NAMES, queries, train_shop
from tests.twins import described

pytestmark = pytest.mark.slow

ODD = [
    "", "zzz", "drill drill saw drill", "2 x 4", "2x4stud", "18 v", "3/4in", "shower head",
    "showerhead", "head phones sound bar", "cordlessdril", "wirelesheadphones", "cheap bargian",
    "sofa " * 40 + "kettle toastr", "x" * 40, "电钻", "无线 钻", "\u0640 drill", "dri\u00adll",
    *OTHER_NAMES.values(),
]  # fmt: skip


def typed(n_texts, seed):
    """Queries with up to three typos each, and junk."""
    rng, texts = random.Random(seed), []
    for text in queries(n_texts, seed, range(N_ADS))[0]:
        for typo in rng.choices(list(TYPOS.values()), k=rng.randrange(4)):
            text = typo(text, rng)
        texts.append(text if rng.random() < 0.9 else f"{junk(rng)} {text}")
    return texts


@pytest.fixture(scope="module")
def twin(shop_file):
    return Reader2(shop_file)


def test_mended_text_matches_the_twins(shop_file, twin):
    reader, n_mended = Reader(open_source(open_model(shop_file).contents)), 0
    long_text = " ".join(list(NAMES.values())[:60])
    for text in map(normalised, [*ODD, *typed(600, 1), long_text]):
        expected = Mending(twin.lexicon, text).text
        assert Reading(reader, text.encode()).mended.decode() == expected
        n_mended += expected != text
    assert n_mended > 300


def test_candidates_and_their_inputs_match_the_twins(shop_file, twin):
    predictor, names = Predictor(open_model(shop_file)), twin.facts["inputs"]
    assert {"log_score", "word_score", "closeness"} < set(names)
    texts = [*ODD, *typed(25, 2), " ".join(list(NAMES.values())[:60])]
    rows, labels, inputs = described(predictor.searcher, predictor.texts(texts), 1)
    for row, text in enumerate(texts):
        expected, _ = twin.candidates(text)
        found = dict(zip(labels[rows == row].tolist(), inputs[rows == row], strict=True))
        # Of labels that all but tie for a source's last places, rounding decides.
        assert len(found.keys() ^ expected.keys()) <= 4, text
        for label in found.keys() & expected.keys():
            wanted = {name: expected[label][name] for name in names}
            close = pytest.approx(wanted, rel=2e-3, abs=0.01)  # the root of a rounding error
            assert dict(zip(names, found[label].tolist(), strict=True)) == close, text


@pytest.mark.parametrize("k", [3, 40])
def test_answers_match_the_twins(shop_file, twin, k):
    model = parabel.load(shop_file)
    for text in typed(6, k):
        expected, found = twin.predict(text, k), model.predict(text, k, explain=True)
        assert [p.score for p in found] == pytest.approx([s for _, s, _ in expected], abs=2e-3)
        assert (found[0].label, found[0].found_by) == (expected[0][0], expected[0][2])


@pytest.mark.parametrize("sources", ["trees,words", "trees,embeddings"])
def test_model_with_two_sources_matches_the_twin(tmp_path, sources):
    model = train_shop(tmp_path, sources=sources)
    model.save(tmp_path / "m")
    twin = Reader2(tmp_path / "m")
    assert model.info["sources"] == twin.facts["sources"] == sources.split(",")
    for text in ["zzz", "cordles", "ordless", *typed(4, 3)]:
        expected = [score for _, score, _ in twin.predict(text)]
        np.testing.assert_allclose([p.score for p in model.predict(text)], expected, atol=2e-3)
