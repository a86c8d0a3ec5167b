"""What `explain` adds to an answer."""

import difflib
import functools
import re
from collections.abc import Set

import numpy as np

from model_store.catalogue.catalogue import Catalogue
from model_store.errors import OptionError
from model_store.inputs.features import Vocabulary
from model_store.inputs.strings import string_at
from model_store.model.contents import Contents
from model_store.model.settings import FINDERS
from service.engine.answers import Answer
from service.engine.sources.clicks.reasons import recall
from service.engine.sources.trees.reasons import MOST_WORDS, Reasons
from service.engine.sources.words.reasons import Reader, Reading
from service.engine.sources.words.source import Index, open_source

_WORD = re.compile(r"[^\s!-/:-@\[-`{-~]+")  # `\w` would split Hindi and Thai at their marks
_MOST_READ = 2**12  # bytes, which hold the words that the sources read


class Explainer:
    """For one model and its catalogue."""

    def __init__(self, contents: Contents, catalogue: Catalogue | None) -> None:
        if not isinstance(contents.space, Vocabulary):
            raise OptionError("`explain` gives words, and the model was trained on vectors")
        self._contents, self._vocabulary, self._catalogue = contents, contents.space, catalogue

    def explain(self, text: bytes, numbers: list[int], finders: list[int], answer: Answer) -> None:
        """Fill in the answer, which has the labels of these numbers and `Union.finders`."""
        reading = Reading(self._reader, text) if self._contents.words else None
        trees = Reasons(self._contents, self._vocabulary, reading.mended if reading else text)
        labels = self._contents.labels
        trained = [number for number in numbers if number < len(labels) - labels.n_added]
        raised = dict(zip(trained, trees.because(trained), strict=True))
        answer.found_by = [
            [name for i, name in enumerate(FINDERS) if bits >> i & 1]
            for bits in finders[: len(numbers)]
        ]
        answer.read_as = read_as = reading.read_as if reading else {}
        typed = {word: own for own, taken in read_as.items() for word in taken.split()}
        places = labels.places(np.array(numbers, np.int64)).tolist()
        remembered: list[str] = []
        if clicks := self._contents.clicks:
            mended = reading.mended if reading else text
            remembered, respelt = recall(clicks.counts, self._index.dictionary, text, mended)
            read_as |= respelt
        unknown = dict.fromkeys(typed.get(word, word) for word in trees.unknown_words())
        answer.because, known, strange = [], {*read_as, *remembered}, {*read_as, *unknown}
        for number, place, found_by in zip(numbers, places, answer.found_by, strict=True):
            words = [typed.get(word, word) for word in raised.get(number, [])]
            if (matched := self._match_own_text(number, text, reading, strange)) is not None:
                known.update(matched)
            elif reading and number in raised:
                matched = reading.matched(self._reader.words_of(place))
            words = words + (matched or []) if "trees" in found_by else matched or words
            words += remembered * ("clicks" in found_by)
            answer.because.append(list(dict.fromkeys(words))[:MOST_WORDS])
        answer.unknown_words = [word for word in unknown if word not in known]

    def _match_own_text(
        self, number: int, text: bytes, reading: Reading | None, strange: Set[str]
    ) -> list[str] | None:
        """The typed words that match a new or renamed ad. None for any other label.

        The model does not know the `strange` words, so they may be typos of the ad's words.
        """
        if not self._catalogue or not (found := self._catalogue.text_place(number)):
            return None
        (_, spellings, _, _, words, *_), place = found[0].texts, found[1]
        name = string_at(spellings, 2 * place + 1) or string_at(spellings, 2 * place)
        own = set(_WORD.findall(name.decode()))
        said = _WORD.findall(text[:_MOST_READ].decode(errors="ignore"))
        exact = [word for word in said if word in own or (word in strange and _is_near(word, own))]
        if reading is None:
            return exact
        its = words.labels.words[words.labels.offsets[place] : words.labels.offsets[place + 1]]
        return reading.matched(self._reader.find(words.lexicon.vocabulary.terms[its])) + exact

    @functools.cached_property
    def _reader(self) -> Reader:
        return Reader(self._index)

    @functools.cached_property
    def _index(self) -> Index:
        return open_source(self._contents)


def _is_near(word: str, words: Set[str]) -> bool:
    return word.isalpha() and bool(difflib.get_close_matches(word, list(words), 1, cutoff=0.8))
