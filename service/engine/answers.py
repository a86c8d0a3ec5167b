"""What a search gives for a row."""

from typing import Literal

from msgspec import Struct

Reason = Literal["no_known_features", "below_min_score", "filtered"]


class Answer(Struct):
    """The best labels of one row, in order. If there are none, `reason` says why."""

    labels: list[str]
    scores: list[float]
    reason: Reason | None
    top_score: float  # before `min_score`; 0 if there is no label
    names: list[str | None] | None = None  # if the model has any
    because: list[list[str]] | None = None  # these two are for `explain`
    unknown_words: list[str] | None = None


class Answers(Struct):
    answers: list[Answer]
    n_words: int  # in all the rows, repeats included
    n_unknown_words: int
