"""Any string is a text, a keyword and a label."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import parabel
from service.engine.keywords import parse_blocklist, split_argument
from tests.odd_text import odd_texts
from tests.released.reader import Reader
from tests.released.words import normalised

pytestmark = pytest.mark.slow

PATH = Path(__file__).parents[1] / "released/v1/text.parabel"


@pytest.fixture(scope="module")
def model():
    return parabel.load(PATH)


@pytest.fixture(scope="module")
def reader():
    return Reader(PATH)


@settings(max_examples=25)
@given(odd_texts())
def test_any_text_gets_the_formats_scores_and_its_own_words(model, reader, text):
    """The beam and k take in every label, so that no near tie decides which are given."""
    expected = {label: score for label, score, _ in reader.predict(text, 1000, 200)}
    found = model.predict(text, 1000, beam=200, explain=True)
    assert dict(found) == pytest.approx(expected, rel=1e-3, abs=1e-30)
    words = {*found.unknown_words, *(word for p in found for word in p.because)}
    whole = normalised(text)
    assert all(word and word in whole for word in words)


@given(st.lists(odd_texts(), max_size=3))
def test_any_entries_only_take_labels_away(model, entries):
    every = dict(model.predict("steel drill 电钻", 1000, beam=200))
    for name in ("exclude_labels", "negative_keywords", "candidates"):
        found = dict(model.predict("steel drill 电钻", 1000, beam=200, **{name: entries}))
        assert found == pytest.approx({label: every[label] for label in found}, rel=1e-3)


@given(odd_texts())
def test_any_list_of_keywords_gives_trimmed_parts_of_itself(text):
    labels, keywords = parse_blocklist(f"a\n{text}")
    entries = split_argument(text) + labels + keywords[1:]
    assert all(entry and entry == entry.strip() and entry in text for entry in entries)


@pytest.mark.parametrize(
    "piece", ["a", "\u0301\u0323", "\ufdfa", "1,", "中", "\ud800", "\0", '"[ ']
)
def test_endless_word_is_read(model, piece):
    """At this size, quadratic work would not end within the life of a test run."""
    endless = piece * 100_000
    keywords = [*split_argument(endless), *parse_blocklist(f"z {endless}")[1], endless]
    found = model.predict(f"drill {endless}", explain=True, negative_keywords=keywords)
    assert "drill" in dict(found)
