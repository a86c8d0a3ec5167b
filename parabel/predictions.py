"""What `Model.predict` gives."""

import itertools
from typing import Any, NamedTuple, cast

from service.engine.answers import Answer


class Prediction(NamedTuple):
    """A label and its score. It unpacks and compares as that pair, whatever else it carries."""

    label: str
    score: float

    @property
    def name(self) -> str | None:
        """The label's name in the catalogue, or else in the label file."""
        return getattr(self, "_name", None)

    @property
    def because(self) -> list[str] | None:
        """With `explain`: the words that raised it most."""
        return getattr(self, "_because", None)

    @property
    def found_by(self) -> list[str] | None:
        """With `explain`: the sources that proposed it."""
        return getattr(self, "_found_by", None)

    @property
    def fields(self) -> dict[str, Any] | None:
        """With `fields`: those columns of the catalogue."""
        return getattr(self, "_columns", None)


class _Detailed(Prediction):
    """A prediction with room for details. Pickles name this class and its attributes."""

    def __repr__(self) -> str:
        details = {name: getattr(self, name) for name in ("name", "because", "found_by", "fields")}
        fields = self._asdict() | details
        shown = (f"{name}={value!r}" for name, value in fields.items() if value is not None)
        return f"Prediction({', '.join(shown)})"


class Predictions(list[Prediction]):
    """One row's predictions, the best first. An attribute that does not apply is None."""

    reason: str | None = None  # why it is empty
    unknown_words: list[str] | None = None  # with `explain`
    read_as: dict[str, str] | None = None  # with `explain`: what each mended word was taken for
    unknown_candidates: list[str] | None = None  # the `candidates` that cannot be served
    did_you_mean: dict[str, str] | None = None  # with `explain`: those that differ only in case
    filtered_by: list[str] | None = None  # with `explain`: what left it empty


# Arguments for `map` to give `tuple.__new__`, which is twice as fast as the constructor.
_PREDICTION, _DETAILED = itertools.repeat(Prediction), itertools.repeat(_Detailed)


def predictions_of(answer: Answer) -> Predictions:
    pairs = zip(answer.labels, answer.scores)  # noqa: B905
    has_notes = answer.reason or answer.fields or answer.unknown_candidates
    if answer.names is None and answer.because is None and not has_notes:
        return Predictions(map(tuple.__new__, _PREDICTION, pairs))
    predictions = Predictions(map(tuple.__new__, _DETAILED, pairs))
    predictions.reason = answer.reason
    if has_notes:
        predictions.unknown_candidates = answer.unknown_candidates
        predictions.did_you_mean = answer.did_you_mean
        predictions.filtered_by = cast("list[str] | None", answer.filtered_by)
    details: list[Any] = predictions
    for detailed, name in zip(details, answer.names or ()):  # noqa: B905
        detailed._name = name
    if answer.fields is not None:
        for detailed, columns in zip(details, answer.fields, strict=True):
            detailed._columns = columns
    if answer.because is not None:
        predictions.unknown_words, predictions.read_as = answer.unknown_words, answer.read_as
        for detailed, *reasons in zip(details, answer.because, answer.found_by or (), strict=True):
            detailed._because, detailed._found_by = reasons
    return predictions
