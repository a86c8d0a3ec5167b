"""Synthetic rows for the re-ranker to be fitted on too: misspelt ones, and junk.

Training data is cleaner than what a service is sent. Without these, the re-ranker could not learn
how far to trust a mended word.
"""

import random
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from model_store.inputs.strings import Strings, join_strings, pack_strings, string_at
from model_store.kernels.arrays import Longs

JUNK = -1

_MISSPELT_SHARE, _N_JUNK = 0.2, 1500
_MOST_BYTES, _MOST_JUNK_WORDS = 4096, 24  # of a row
_MOST_LETTERS = 28  # the commonest, which junk and typos are made of
_JUNK_LENGTHS = 3, 4, 4, 5, 5, 6, 8, 10  # longer strings are seldom close to any word
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")


class Noisy(NamedTuple):
    """The given rows, and then the synthetic ones."""

    rows: Strings
    origins: Longs  # the given row whose labels each has, or `JUNK`


def add_noise(rows: Strings, seed: int) -> Noisy:
    rng, n_rows = random.Random(seed), len(rows.offsets) - 1
    origins = rng.sample(range(n_rows), int(_MISSPELT_SHARE * n_rows))
    texts = [string_at(rows, i)[:_MOST_BYTES].decode(errors="ignore") for i in origins]
    counts = Counter(filter(str.isalpha, "".join(text[:200] for text in texts)))
    common = sorted(letter for letter, _ in counts.most_common(_MOST_LETTERS)) or ["x"]
    made = [_misspell(text, common, rng) for text in texts]
    made += [_junk(len(rng.choice(texts).split()), common, rng) for _ in range(_N_JUNK)]
    return Noisy(
        join_strings([rows, pack_strings([text.encode() for text in made])]),
        np.array([*range(n_rows), *origins, *[JUNK] * _N_JUNK]),
    )


def _misspell(text: str, letters: list[str], rng: random.Random) -> str:
    """With one typo, or two words run together. A text of short words may stay as it is."""
    words, gaps = list(_LONG_WORD.finditer(text)), [gap.start() for gap in re.finditer(" ", text)]
    if gaps and (not words or rng.random() < 0.2):
        at = rng.choice(gaps)
        return text[:at] + text[at + 1 :]
    if not words:
        return text
    word, letter = rng.choice(words), rng.choice(letters)
    at = rng.randrange(word.start(), word.end() - 1)
    first, second = text[at], text[at + 1]
    typed = rng.choice([first, second + first, first + letter, first + letter + second])
    return text[:at] + typed + text[at + 2 :]


def _junk(n_words: int, letters: list[str], rng: random.Random) -> str:
    """It is often as long as a real row, so that its length does not give it away."""
    n_words = rng.choice([1, 1, 2, min(max(n_words, 1), _MOST_JUNK_WORDS)])
    characters = [*letters, *"0123456789" * (rng.random() < 0.3)]
    return " ".join(
        "".join(rng.choices(characters, k=rng.choice(_JUNK_LENGTHS))) for _ in range(n_words)
    )
