"""The arrays of a *segment*, which is one file of a catalogue. See `docs/format-2.md`.

A catalogue is a base segment and at most one more, the delta, which has the ads that changed since.
An ad has its label's number in the model or, if the model lacks it, a number after all of those. A
segment's ads are in the order of their numbers, and an ad's index there is its *row*.

An array's name in the file is its path through these named tuples, such as `ads.columns.codes`. So
renaming a field, here or in a type that `Texts` holds, changes the format.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.features import Vocabulary, count_texts
from model_store.inputs.strings import Strings
from model_store.kernels.arrays import Bytes, Indices, Longs, Reals, SparseRows
from model_store.kernels.bitmaps import ones_by_word
from model_store.kernels.jit import helper
from model_store.model.embeddings import Clusters, PackedVectors
from model_store.model.sources import absent
from model_store.model.words import Words

BASE, DELTA = range(2)
NO_VALUE = 2**32 - 1
BROAD, PHRASE, EXACT = range(3)  # how a negative keyword matches


class Columns(NamedTuple):
    """The distinct values of every column, end to end, and the ads that hold each.

    Column `c` has the values `starts[2c]:starts[2c + 1]`, in ascending order. If they are lists,
    their items follow as values of their own, up to `starts[2c + 2]`.
    """

    starts: Longs
    codes: Indices  # columns by rows: the ad's value, or `NO_VALUE`
    numbers: Reals  # by value; 0 for a string
    groups: Longs  # by value, ascending within a column: the same for equal values of both segments
    offsets: Longs  # by value, in `holders`
    holders: Indices  # the ads' numbers
    # So that a range of values takes two bitmaps and a few holders, however many ads it has.
    marks: Longs  # some of the offsets
    parities: Longs  # a bitmap for each mark: the ads with an odd count in `holders[:mark]`


class Keywords(NamedTuple):
    """The distinct lists of negative keywords."""

    lists: Indices  # by row, or `NO_VALUE`
    entries: Longs  # where the entries of each list start
    kinds: Bytes  # by entry: `BROAD`, `PHRASE` or `EXACT`
    offsets: Longs  # by entry, in `words`
    words: Longs  # the hashes of the entries' words


class Ads(NamedTuple):
    bits: Longs  # a bitmap of their numbers
    before: Indices  # how many of them come before each of its words
    places: Indices  # by row: where the ad is in `Texts`, or `NO_VALUE`
    columns: Columns
    keywords: Keywords


class Texts(NamedTuple):
    """What the sources need of the ads that are new or renamed, as the model has it for its own."""

    numbers: Indices  # ascending
    spellings: Strings  # two each, for the filters: its label and its name, normalised
    texts: Strings  # these two are as in the label table
    vectors: SparseRows
    words: Words  # with a lexicon of its own. Only the novel words are in its `near`.
    is_novel: Bytes  # by word: the model's lexicon lacks it
    labels: PackedVectors  # these two are empty if the model has no embeddings
    clusters: Clusters


class Segment(NamedTuple):
    live: Longs  # a bitmap of the ads of the whole catalogue, as it was when this was written
    labels: Strings  # by row
    names: Strings
    values: Strings  # by value, as `values.encode_value` gives them
    ads: Ads
    texts: Texts


def _none(dtype: str) -> NDArray[Any]:
    return np.empty(0, dtype)


_LONGS, _INDICES, _BYTES = map(_none, ("i8", "u4", "u1"))
_STRINGS, _VECTORS = Strings(np.zeros(1, np.int64), _BYTES), PackedVectors(_none("i1"), _none("f4"))
_START = _STRINGS.offsets
# Stands for a delta where there is none. It also gives the type of each array in the file.
EMPTY = Segment(
    _LONGS, _STRINGS, _STRINGS, _STRINGS,
    Ads(
        _LONGS, _INDICES, _INDICES,
        Columns(_START, _INDICES, _none("f8"), _LONGS, _START, _INDICES, _LONGS, _LONGS),
        Keywords(_INDICES, _START, _BYTES, _START, _LONGS),
    ),
    Texts(
        _INDICES, _STRINGS, _STRINGS, SparseRows(_START, _INDICES, _none("f4")), absent(Words),
        _BYTES, _VECTORS, Clusters(_LONGS, _LONGS, _LONGS, _VECTORS, _INDICES, _INDICES),
    ),
)  # fmt: skip


def rows_in(ads: Ads, numbers: Longs) -> Longs:
    """The rows of some of a segment's ads."""
    lower = ads.bits[numbers >> 6] & ~(-1 << (numbers & 63))
    rows: Longs = ads.before[numbers >> 6].astype(np.int64) + ones_by_word(lower)
    return rows


@helper
def novel_idf(forest: Vocabulary, n_texts: int, n_labels: int, term: np.uint64) -> float:
    """For a word that none of the model's labels has. It does not depend on the catalogue."""
    count = max(count_texts(forest, n_texts, term), 1.0)
    return math.log1p(min((max(n_texts - count, 0.0) + 0.5) / (count + 0.5), n_labels / 1.5))
