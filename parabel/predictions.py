"""What `Model.predict` gives."""

import itertools
from typing import NamedTuple

from service.engine.answers import Answer


class Prediction(NamedTuple):
    """It unpacks and compares as a label and a score, whatever else it carries."""

    label: str
    score: float

    @property
    def name(self) -> str | None:
        """From the label file."""
        return getattr(self, "_name", None)

    @property
    def because(self) -> list[str] | None:
        """With `explain`: the words that raised it most."""
        return getattr(self, "_because", None)


class _Detailed(Prediction):
    _name: str | None
    _because: list[str] | None

    def __repr__(self) -> str:
        fields = self._asdict() | {"name": self.name, "because": self.because}
        shown = (f"{name}={value!r}" for name, value in fields.items() if value is not None)
        return f"Prediction({', '.join(shown)})"


class Predictions(list[Prediction]):
    reason: str | None = None  # why it is empty
    unknown_words: list[str] | None = None  # with `explain`


_PREDICTION = itertools.repeat(Prediction)  # for tuple.__new__: twice as fast as the constructor


def predictions_of(answer: Answer) -> Predictions:
    pairs = zip(answer.labels, answer.scores)  # noqa: B905
    if answer.names is None and answer.because is None and answer.reason is None:
        return Predictions(map(tuple.__new__, _PREDICTION, pairs))
    predictions = Predictions()
    predictions.reason, predictions.unknown_words = answer.reason, answer.unknown_words
    for i, pair in enumerate(pairs):
        detailed = _Detailed(*pair)
        detailed._name = answer.names[i] if answer.names else None
        detailed._because = answer.because[i] if answer.because else None
        predictions.append(detailed)
    return predictions
