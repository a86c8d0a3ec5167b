"""What `explain` adds to an answer."""

import functools

import numpy as np

from model_store.errors import OptionError
from model_store.inputs.features import Vocabulary
from model_store.model.contents import Contents
from model_store.model.settings import SOURCES
from service.engine.answers import Answer
from service.engine.sources.trees.reasons import MOST_WORDS, Reasons
from service.engine.sources.words.reasons import Reader, Reading
from service.engine.sources.words.source import open_source


class Explainer:
    """For one model."""

    def __init__(self, contents: Contents) -> None:
        if not isinstance(contents.space, Vocabulary):
            raise OptionError("`explain` gives words, and the model was trained on vectors")
        self._contents, self._vocabulary = contents, contents.space

    def explain(self, text: bytes, numbers: list[int], finders: list[int], answer: Answer) -> None:
        """Fill in the answer, which has the labels of these numbers and `Union.finders`."""
        reading = Reading(self._reader, text) if self._contents.words else None
        trees = Reasons(self._contents, self._vocabulary, reading.mended if reading else text)
        answer.because, answer.unknown_words = trees.because(numbers), trees.unknown_words()
        answer.found_by = [
            [name for i, name in enumerate(SOURCES) if bits >> i & 1]
            for bits in finders[: len(numbers)]
        ]
        answer.read_as = reading.read_as if reading else {}
        if reading is None:
            return
        typed = {word: own for own, taken in reading.read_as.items() for word in taken.split()}
        unknown = (typed.get(word, word) for word in answer.unknown_words)
        answer.unknown_words = [
            word for word in dict.fromkeys(unknown) if word not in reading.read_as
        ]
        places = self._contents.labels.places(np.array(numbers, np.int64)).tolist()
        for i, place in enumerate(places):
            raised = [typed.get(word, word) for word in answer.because[i]]
            matched = reading.matched(place)
            words = raised + matched if "trees" in answer.found_by[i] else matched or raised
            answer.because[i] = list(dict.fromkeys(words))[:MOST_WORDS]

    @functools.cached_property
    def _reader(self) -> Reader:
        return Reader(open_source(self._contents))
