"""Synthetic typos and junk, to measure a model with."""

import random
import re
import string
from collections.abc import Callable

Typo = Callable[[str, random.Random], str]

_WORD = re.compile(r"[^\W\d_]{4,}")
_ACCENTED = str.maketrans("aeiou", "áéîöü")


def _in_one_word(change: Typo) -> Typo:
    """Any word of four letters or more, by chance."""

    def typo(text: str, rng: random.Random) -> str:
        if not (words := list(_WORD.finditer(text))):
            return text
        word = rng.choice(words)
        return text[: word.start()] + change(word[0], rng) + text[word.end() :]

    return typo


def _lose_letter(word: str, rng: random.Random) -> str:
    at = rng.randrange(len(word))
    return word[:at] + word[at + 1 :]


def _swap_letters(word: str, rng: random.Random) -> str:
    at = rng.randrange(len(word) - 1)
    return word[:at] + word[at + 1] + word[at] + word[at + 2 :]


def _toggle_plural(word: str, _: random.Random) -> str:
    return word[:-1] if word.endswith("s") else f"{word}s"


def _run_together(text: str, rng: random.Random) -> str:
    words = text.split()
    at = rng.randrange(max(len(words) - 1, 1))
    return " ".join([*words[:at], "".join(words[at : at + 2]), *words[at + 2 :]])


TYPOS: dict[str, Typo] = {
    "a letter lost": _in_one_word(_lose_letter),
    "two letters swapped": _in_one_word(_swap_letters),
    "a plural added or dropped": _in_one_word(_toggle_plural),
    "two words run together": _run_together,
    "accents added": lambda text, _: text.translate(_ACCENTED),
}


def junk(rng: random.Random) -> str:
    """One to three strings of four to twelve random letters."""
    lengths = [rng.randint(4, 12) for _ in range(rng.randint(1, 3))]
    return " ".join("".join(rng.choices(string.ascii_lowercase, k=length)) for length in lengths)
