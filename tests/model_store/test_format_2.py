"""What loading refuses of the parts that format 2 adds."""

from pathlib import Path

import numpy as np
import pytest

from model_store.model.container import write_container
from tests.fuzz.models import NEWEST, models
from tests.fuzz.targets import model_arrays
from tests.model_store.test_model_file import refusal, rewritten
from tests.released.reader import read_file

INDEX_ARRAYS = [
    "lexicon.buckets", "lexicon.offsets", "near.buckets", "near.words", "postings.offsets",
    "postings.ranks", "postings.places", "label_words.offsets", "label_words.words",
    "pieces.buckets", "clusters.starts", "clusters.stops", "clusters.children", "clusters.places",
    "clusters.positions",
]  # fmt: skip
FLOAT_ARRAYS = [
    "lexicon.idf", "lexicon.counts", "postings.norms", "label_words.masses", "pieces.scales",
    "label_vectors.scales", "clusters.scales",
]  # fmt: skip


@pytest.mark.parametrize("name", INDEX_ARRAYS + FLOAT_ARRAYS)
def test_bad_number_under_a_right_checksum_is_refused(shop_file, tmp_path, name):
    array = read_file(shop_file)[1][name]
    values = [np.nan, -1, 1e30] if name in FLOAT_ARRAYS else [np.iinfo(array.dtype).max] * 3
    for at, value in zip([0, len(array) // 2, -1], values, strict=True):

        def spoil(_, arrays, at=at, value=value):
            arrays[name][at] = value

        assert "damaged (bad" in refusal(rewritten(shop_file, tmp_path / "m", spoil))


@pytest.mark.parametrize(
    "change",
    [
        lambda facts, _: facts.pop("inputs"),
        lambda facts, _: facts.update(inputs=[]),
        lambda facts, _: facts.update(sources=["trees", "words"]),  # with the embeddings' inputs
        lambda facts, _: facts["settings"].update(rerank=False),
        lambda _, arrays: arrays["lexicon.data"].put(0, 0xFF),
        lambda _, arrays: arrays["postings.ranks"].sort(),
        lambda _, arrays: arrays["postings.norms"].sort(),
        lambda _, arrays: arrays["postings.places"].put(0, arrays["postings.places"][1]),
        lambda _, arrays: arrays["clusters.children"][1:-1].fill(1),
        lambda _, arrays: arrays["label_words.offsets"][1:-1].fill(0),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(shop_file, tmp_path, change):
    assert "damaged" in refusal(rewritten(shop_file, tmp_path / "m", change))


@pytest.mark.parametrize("fact", ["sources", "inputs"])
def test_source_or_input_of_a_later_release_asks_for_an_upgrade(tmp_path, fact):
    facts, arrays = read_file(Path(__file__).parents[1] / "released/v1/text.parabel")
    facts |= {"sources": ["trees"], "inputs": ["one"]}
    facts[fact].append("later")
    write_container(tmp_path / "m", arrays, facts, 2)
    assert "upgrade Parabel" in refusal(tmp_path / "m")


@pytest.mark.slow
@pytest.mark.parametrize("model", range(NEWEST, len(models())))
def test_whatever_loads_can_be_searched(model):
    """This shows most when it runs with bounds checks on."""
    rng = np.random.default_rng(0)
    loaded = {model_arrays.check(bytes([model]) + rng.bytes(8)) for _ in range(300)}
    assert loaded == {True, False}
