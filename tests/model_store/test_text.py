import unicodedata

import numpy as np
import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st

from model_store.inputs.characters import character_spans
from model_store.inputs.text import _NEEDS_NFKC, character_kinds, find_terms, most_terms, normalise
from model_store.kernels.jit import kernel
from tests.odd_text import odd_texts
from tests.released.words import fingerprints, normalised, word_hash


@kernel
def _terms(text, kinds, ngrams):
    room = most_terms(len(text), ngrams)
    terms = np.empty(room + 3 * len(text), np.uint64)
    count = find_terms(text, kinds, ngrams, terms)
    return terms[:count], count <= room


def terms(text, ngrams=1):
    found, fits = _terms(np.frombuffer(normalise(text), np.uint8), character_kinds(), ngrams)
    assert fits
    return found.tolist()


def fingerprint(word):
    return word_hash(word) | 1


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
        ("a\U0001e4d0b \U0001e030c\ua7cb", ["a", "b", "c"]),  # letters since Unicode 15 or 16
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


@given(odd_texts(), st.integers(1, 3))
def test_any_text_has_the_terms_that_the_format_gives_it(text, ngrams):
    assert normalise(text).decode() == normalised(text)
    assert sorted(terms(text, ngrams)) == sorted(fingerprints(normalised(text), ngrams))


def test_every_character_is_read_as_in_unicode_14():
    """The digests are from Python 3.11, which has that version."""
    every = " ".join(map(chr, range(0x30000)))  # above that, nothing is folded
    assert xxhash.xxh3_64_hexdigest(normalise(every)) == "2b4394f4974a7e67"
    assert xxhash.xxh3_64_hexdigest(character_kinds()) == "ec5713f48358f102"


@pytest.mark.skipif(unicodedata.unidata_version != "14.0.0", reason="Python has a later Unicode")
def test_table_of_characters_is_that_of_unicode_14():
    letters = {"Cf": "F", "Cn": "U"}
    for start, stop, letter in character_spans():
        for category in set(map(unicodedata.category, map(chr, range(start, stop)))):
            assert letter == letters.get(category, category[0] if category[0] in "LNM" else "O")


def test_text_that_skips_nfkc_comes_out_as_it_would_with_it():
    plain = [chr(point) for point in range(0x2100) if not _NEEDS_NFKC.search(chr(point))]
    assert {"ß", "ä", "я", "ς", "–"} < set(plain)
    for first in plain:
        text = first.join(plain)
        assert normalise(text) == normalise(f"{text} ﬁ").removesuffix(b" fi")
