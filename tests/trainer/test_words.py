"""The index of the labels' words, beside one that is worked out naively from their names."""

import math
from collections import Counter

import numpy as np
import pytest

from model_store.inputs.strings import pack_strings
from tests.released.mending import Lexicon
from tests.released.reader import Reader
from tests.released.tokens import endings_slot, term, tokens_of, typo_chance
from tests.released.words import normalised
from tests.shop import NAMES, TRAINING
from trainer.words.endings import learn_endings
from trainer.words.lexicon import find_words, index_near


@pytest.fixture(scope="module")
def file(shop_file):
    return Reader(shop_file)


@pytest.fixture(scope="module")
def lexicon(file):
    return Lexicon(file.facts, file.arrays)


def test_postings_and_weights_follow_from_the_names(file, lexicon):
    names = [normalised(NAMES[file._spell(label)]) for label in file.places]
    terms = [list(dict.fromkeys(token.term for token in tokens_of(name))) for name in names]
    counts, arrays = Counter(key for own in terms for key in own), file.arrays
    assert list(lexicon.words) == sorted(counts)
    idf = {key: math.log(1 + (len(names) - n + 0.5) / (n + 0.5)) for key, n in counts.items()}
    assert lexicon.idf == pytest.approx([idf[key] for key in lexicon.words], rel=1e-5)
    masses, places = [sum(map(idf.get, own)) for own in terms], arrays["postings.places"].tolist()
    assert arrays["label_words.masses"] == pytest.approx(masses, rel=1e-5)
    norms = [masses[place] and masses[place] ** -0.5 for place in places]
    assert arrays["postings.norms"] == pytest.approx(norms, rel=1e-5)
    ranks = {key: [] for key in counts}
    for rank, place in enumerate(places):
        stored = file._part("label_words.offsets", "label_words.words", place)
        assert stored.tolist() == [lexicon.words[key] for key in terms[place]]
        for key in terms[place]:
            ranks[key].append(rank)
    for key, word in lexicon.words.items():
        assert file._part("postings.offsets", "postings.ranks", word).tolist() == ranks[key]


@pytest.mark.parametrize("word", ["drill", "kettle", "cheap", "stud"])
def test_count_is_of_the_rows_and_labels_that_have_a_word(lexicon, word):
    texts = [*NAMES.values(), *TRAINING[0]]
    expected = sum(word in text.lower().replace(",", "").split() for text in texts)
    assert lexicon.count(term(word)) == pytest.approx(expected, rel=0.02)


def test_near_words_include_all_that_are_one_typo_away(lexicon):
    spelt = {word: lexicon.letters(word) for word in lexicon.words.values()}
    words = {word: letters for word, letters in spelt.items() if letters.isalpha()}
    for letters in list(words.values())[::4]:
        for typed in (letters[1:], f"{letters}x", letters[1::-1] + letters[2:], f"x{letters[1:]}"):
            alike = {word for word, meant in words.items() if typo_chance(typed, meant) >= 0.004}
            assert alike <= set(lexicon.near(typed))


def test_word_keeps_its_commonest_spelling():
    terms, spellings = find_words(pack_strings([t.encode() for t in ["cafe", "café 2", "café"]]))
    found = [part.tobytes().decode() for part in np.split(spellings.data, spellings.offsets[1:-1])]
    assert dict(zip(terms.tolist(), found, strict=True)) == {term("cafe"): "café", term("2"): "2"}


def test_endings_are_learnt_from_how_often_words_have_twins():
    rng = np.random.default_rng(0)
    stems = ["".join(rng.choice(list("bdfgklmp"), 7)) for _ in range(900)]
    words = [stem + ending for stem in stems[:200] for ending in ("a", "ami")]
    words += [stem + "t" for stem in stems[200:550]] + [stem + "o" for stem in stems[545:]]
    spellings, counts = pack_strings([word.encode() for word in words]), np.ones(len(words), "f4")
    endings = learn_endings(
        spellings, counts, index_near(spellings, np.argsort(-counts, kind="stable"))
    )
    assert endings[endings_slot("lampa", "lampami")] == 255
    assert endings[endings_slot("lampt", "lampo")] == 0
