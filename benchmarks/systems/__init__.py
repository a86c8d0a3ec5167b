"""Each system behind the same few calls. A module runs in its own system's environment."""

from collections.abc import Callable
from typing import Any, NamedTuple

TREES, MAX_LEAF, BEAM, K = 3, 100, 10, 10
TRAINING_THREADS = 2


class Searcher(NamedTuple):
    """A loaded model. What `prepare` does to a sparse or dense row is not timed."""

    prepare: Callable[[Any], Any]
    one: Callable[[Any], Any]  # a prepared row to its best K
    many: Callable[[Any, list[Any]], Any]  # the matrix and its prepared rows, on one thread
    rankings: Callable[[Any], list[list[int]]]  # what `many` gave, as label numbers
    many_on_two: Callable[[Any], Any] | None = None  # the matrix, on two threads
