"""The first stage: from a row as it was given to what the other stages know of it."""

from collections.abc import Callable
from typing import NamedTuple

from model_store.inputs.features import InputColumns, Row, Vocabulary, text_row, vector_row
from model_store.inputs.strings import Strings
from model_store.kernels.arrays import Bytes, VectorRows
from model_store.kernels.jit import allocator, by_kind


class Query(NamedTuple):
    """One row, read."""

    row: Row
    text: Bytes  # normalised; empty for a vector
    n_words: int  # repeats included
    n_unknown_words: int


@allocator
def _read_text(vocabulary: Vocabulary, kinds: Bytes, texts: Strings, i: int, limit: int) -> Query:
    row, n_words, n_unknown_words = text_row(vocabulary, kinds, texts, i, limit)
    return Query(row, texts.data[texts.offsets[i] : texts.offsets[i + 1]], n_words, n_unknown_words)


@allocator
def _read_vector(
    columns: InputColumns, kinds: Bytes, rows: VectorRows, i: int, limit: int
) -> Query:
    return Query(vector_row(columns, rows, i, limit), kinds[:0], 0, 0)


# Row `i`, cut to its `limit` heaviest features. Vectors must be dense if the weights are.
read_row: Callable[..., Query] = by_kind({Vocabulary: _read_text, InputColumns: _read_vector})
