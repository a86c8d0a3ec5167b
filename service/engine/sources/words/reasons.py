"""For `explain`: what a row's words were taken for, and which of them a label matches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.strings import Strings, pack_strings
from model_store.inputs.text import UNSPACED
from model_store.inputs.tokens import MOST_TOKENS, TOKEN, Tokens, find_tokens
from model_store.kernels.arena import Arena, reset, this_thread
from model_store.kernels.arrays import Bytes, Hashes, Indices, Longs
from model_store.kernels.bundles import bind
from model_store.kernels.jit import kernel
from model_store.kernels.references import unbundle
from service.engine.sources.words.groups import count_groups
from service.engine.sources.words.guessing import Dictionary
from service.engine.sources.words.mending import mend, new_mending
from service.engine.sources.words.rewriting import rewrite, room_for, write_change
from service.engine.sources.words.source import Index


class Reader:
    """For one model."""

    def __init__(self, index: Index) -> None:
        self._labels, self._terms = index.labels, index.dictionary.lexicon.vocabulary.terms
        self.read = bind(_read, index.dictionary, pack_strings([b""]), this_thread.arena)

    def words_of(self, place: int) -> Indices:
        return self._labels.words[self._labels.offsets[place] : self._labels.offsets[place + 1]]

    def find(self, terms: Hashes) -> Longs:
        """The lexicon's words for those of the terms that it has."""
        words = np.minimum(np.searchsorted(self._terms, terms), len(self._terms) - 1)
        found: Longs = words[self._terms[words] == terms]
        return found


class Reading:
    """Of one text."""

    def __init__(self, reader: Reader, text: bytes) -> None:
        mended, tokens, offsets, taken, groups, self._options = reader.read(
            pack_strings([text]), this_thread.arena
        )
        self.mended: bytes = mended.tobytes()
        self.read_as: dict[str, str] = {}
        starts, stops = tokens["start"].tolist(), tokens["stop"].tolist()
        readings, typed = taken.tobytes(), list[str]()
        for word in _whole_words(tokens):
            spelt = text[starts[word.start] : stops[word.stop - 1]].decode()
            typed += [spelt] * len(word)
            if offsets[word.start] < offsets[word.stop]:
                parts = (
                    readings[offsets[i] : offsets[i + 1]] or text[starts[i] : stops[i]]
                    for i in word
                )
                if (reading := b" ".join(parts).decode()) != spelt:
                    self.read_as.setdefault(spelt, reading)
        of_options = groups[self._options["group"]]
        self._typed = [typed[token] for token in of_options["token"].tolist()]
        self._gains = of_options["weight"] * self._options["quality"]

    def matched(self, own: Indices | Longs) -> list[str]:
        """The words, as they were typed, that match a label's `own`, with the weightiest first."""
        found = np.flatnonzero((self._options["word"][:, None] == own).any(axis=1))
        found = found[np.argsort(-self._gains[found], kind="stable")]
        return list(dict.fromkeys(self._typed[i] for i in found.tolist()))


def _whole_words(tokens: Tokens) -> list[range]:
    """The tokens of each word of the text. Those of `2x4` are three."""
    is_spaced = tokens["kind"] != UNSPACED
    goes_on = (tokens["start"][1:] == tokens["stop"][:-1]) & is_spaced[1:] & is_spaced[:-1]
    firsts = [0, *(np.flatnonzero(~goes_on) + 1).tolist()][: len(tokens)]
    return list(map(range, firsts, [*firsts[1:], len(tokens)]))


@kernel
def _read(
    kind: Any, bundle: Longs, one: Strings, arena: Arena
) -> tuple[Bytes, Tokens, Longs, Bytes, NDArray[Any], NDArray[Any]]:
    """The mended text, the tokens, what each changed one is taken for, and the groups."""
    reset(arena)
    dictionary: Dictionary = unbundle(kind, bundle)
    text, mending, tokens = one.data, new_mending(arena), np.empty(MOST_TOKENS, TOKEN)
    tokens = tokens[: find_tokens(text, dictionary.alphabet, tokens)]
    spellings = dictionary.lexicon.spellings
    mend(dictionary, tokens, mending)
    changes, room, size = mending.changes[: len(tokens)], 0, 0
    for i in range(len(changes)):
        room += room_for(changes[i], tokens[i], spellings)
    offsets, taken = np.zeros(len(tokens) + 1, np.int64), np.empty(room, np.uint8)
    for i in range(len(tokens)):
        if i < len(changes) and changes[i].is_changed:
            size = write_change(tokens[i], changes[i], spellings, taken, size)
        offsets[i + 1] = size
    groups = mending.groups.groups[: count_groups(mending.groups)].copy()
    options = mending.groups.options[: groups[-1].stop if len(groups) else 0].copy()
    return rewrite(text, tokens, changes, spellings), tokens, offsets, taken, groups, options
