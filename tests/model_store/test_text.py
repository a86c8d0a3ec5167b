import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_store.text import character_kinds, find_terms, most_terms, normalise


@numba.njit(boundscheck=True)
def _terms(text, kinds, ngrams):
    terms = np.empty(most_terms(len(text), ngrams), np.uint64)
    count = find_terms(text, kinds, ngrams, terms)
    return terms[:count], count <= len(terms)


def terms(text, ngrams=1):
    found, fits = _terms(np.frombuffer(normalise(text), np.uint8), character_kinds(), ngrams)
    assert fits
    return found.tolist()


def fingerprint(word):
    """As `docs/format.md` gives it."""
    state, mask = 0xCBF29CE484222325, 2**64 - 1
    for character in word:
        state = ((state ^ ord(character)) * 0x100000001B3) & mask
    state = ((state ^ (state >> 30)) * 0xBF58476D1CE4E5B9) & mask
    state = ((state ^ (state >> 27)) * 0x94D049BB133111EB) & mask
    return (state ^ (state >> 31)) | 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Cordless DRILL, 18V!", ["cordless", "drill", "18v"]),
        ("3/4 in. x 1.5 ft, 1,000 lb.", ["3/4", "in", "x", "1.5", "ft", "1,000", "lb"]),
        ("and/or 2. 3/x 4.", ["and", "or", "2", "3", "x", "4"]),
        ("1¾ in Acme™", ["1", "3/4", "in", "acme", "tm"]),
        ("Straße STRASSE ｄｒｉｌｌ ﬁle", ["strasse", "strasse", "drill", "file"]),
        ("cafe\u0301 CAFÉ", ["café", "café"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        (
            "soft\u00adhyphen zero\u200bwidth no\u00a0break",
            ["softhyphen", "zero", "width", "no", "break"],
        ),
        ("a\ud800b \0 🙂", ["a", "b"]),
        ("", []),
    ],
)
def test_text_is_split_into_folded_words(text, words):
    assert terms(text) == [fingerprint(word) for word in words]


def test_scripts_without_spaces_get_character_pairs():
    assert len(terms("运动鞋")) == 3 + 2
    assert set(terms("运动鞋")) < set(terms("男士运动鞋子"))
    assert len(terms("运 动")) == 2
    assert terms("usb线") == [fingerprint("usb"), fingerprint("线")]


def test_marks_stay_with_their_thai_letter():
    assert terms("กิน")[:2] == [fingerprint("กิ"), fingerprint("น")]


def test_word_pairs_keep_their_order():
    assert [len(set(terms("a b c d", n))) for n in (1, 2, 3)] == [4, 7, 9]
    assert set(terms("red wine", 2)) != set(terms("wine red", 2))


def test_long_text_is_normalised_as_its_words_are():
    assert normalise("Cafe\u0301s " * 1000) == "cafés ".encode() * 1000


@given(st.text(st.characters() | st.sampled_from("a1 .中ก\u0301")), st.integers(1, 3))
def test_any_text_gives_the_same_terms_between_spaces(text, ngrams):
    assert terms(f" {text} ", ngrams) == terms(text, ngrams)
