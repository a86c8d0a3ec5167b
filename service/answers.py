"""What a search gives for a row."""

from typing import Literal

from msgspec import Struct

Reason = Literal["no_known_features", "below_min_score"]


class Answer(Struct):
    """The best labels of one row, highest score first. If there are none, `reason` says why."""

    labels: list[str]
    scores: list[float]
    reason: Reason | None
    top_score: float  # before `min_score`; 0 for a row with no known feature


class Answers(Struct):
    answers: list[Answer]
    n_words: int  # in all the rows, repeats included
    n_unknown_words: int
