"""What the later stages know of a row."""

from typing import NamedTuple

from model_store.inputs.features import Row
from model_store.inputs.tokens import Tokens
from model_store.kernels.arrays import Bytes


class Query(NamedTuple):
    """One row, read. If any of its words were mended, all of this is of the mended text."""

    row: Row
    text: Bytes  # normalised; empty for a vector
    tokens: Tokens  # none, if the model has only trees
    n_words: int  # repeats included
    n_unknown_words: int
