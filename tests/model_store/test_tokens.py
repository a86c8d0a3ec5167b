"""Tokens, their pieces and their likeness, beside the naive twins."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_store.inputs.alphabet import make_alphabet
from model_store.inputs.spelling import MOST_KEYS, endings_slot, near_keys, typo_chance
from model_store.inputs.text import normalise
from model_store.inputs.tokens import MOST_TOKENS, TOKEN, find_tokens
from model_store.kernels.jit import kernel
from model_store.model.embeddings import MOST_PIECES, find_pieces
from tests.released import tokens as twin
from tests.released.words import normalised

MIXED = "ab é1 2./,ıæ\u0301\u0640\u064e\u00ad٣电钻ก้कि𠀀-"


@kernel
def read(text, alphabet):
    tokens, pieces = np.empty(MOST_TOKENS, TOKEN), np.empty(MOST_PIECES, np.uint64)
    tokens = tokens[: find_tokens(text, alphabet, tokens)]
    return tokens, pieces[: find_pieces(tokens, pieces)]


@kernel
def compare(tokens):
    keys = np.empty(MOST_KEYS, np.uint64)
    keys = keys[: near_keys(tokens[0], keys)]
    return keys, typo_chance(tokens[0], tokens[1]), endings_slot(tokens[0], tokens[1])


def tokens_of(text):
    return read(np.frombuffer(normalise(text), np.uint8), make_alphabet())


def letters_of(text):
    tokens, _ = tokens_of(text)
    return ["".join(map(chr, token["letters"][: token["length"]])) for token in tokens]


def check(text):
    (tokens, pieces), expected = tokens_of(text), twin.tokens_of(normalised(text))
    assert letters_of(text) == [token.letters for token in expected]
    assert tokens[["term", "whole"]].tolist() == [(token.term, token.whole) for token in expected]
    assert sorted(pieces.tolist()) == sorted(twin.pieces_of(expected))


@pytest.mark.parametrize(
    ("text", "letters"),
    [
        ("2x4 Ft. 3/4in", ["2", "x", "4", "ft", "3/4", "in"]),
        ("Crème BRÛLÉE Straße Œuf", ["creme", "brulee", "strasse", "oeuf"]),
        ("İstanbul ışık", ["istanbul", "isik"]),
        ("أَحْمَد مدرســـة ٢٥", ["احمد", "مدرسه", "25"]),
        ("ёлка Ελλάδα", ["елка", "ελλαδα"]),
        ("が कि", ["が", "कि"]),
        ("a" * 40, ["a" * 32]),
    ],
)
def test_tokens_worked_by_hand(text, letters):
    assert letters_of(text) == letters


@given(st.text(MIXED, max_size=40) | st.text(max_size=20))
def test_tokens_and_pieces_match_the_twins(text):
    check(text)


def test_every_letter_is_folded_as_the_twin_folds_it():
    for start in range(0, 0x2100, 64):
        check(" ".join(f"a{chr(point)}" for point in range(start, start + 64)))


@pytest.mark.parametrize("part", ["电", "电钻 ", "a1", "a" * 33 + " "])
def test_long_text_gives_its_first_tokens(part):
    check(part * 300)


@pytest.mark.parametrize(("start", "end"), [("", ""), ("pq", "r"), ("pqrstu", ""), ("", "pqrstu")])
def test_likeness_matches_the_twins(start, end):
    middles = ["".join(some) for n in range(1, 4) for some in itertools.product("abc", repeat=n)]
    words = [start + middle + end for middle in [*middles, "abca", "bacab", "abab", "baba"]]
    for typed, meant in itertools.product(words, repeat=2):
        keys, chance, slot = compare(tokens_of(f"{typed} {meant}")[0])
        assert keys.tolist() == twin.near_keys(typed)
        assert chance == pytest.approx(twin.typo_chance(typed, meant)), (typed, meant)
        assert (None if slot < 0 else slot) == twin.endings_slot(typed, meant)
        if chance >= 0.004 or (slot >= 0):
            assert set(keys.tolist()) & set(twin.near_keys(meant)), (typed, meant)
