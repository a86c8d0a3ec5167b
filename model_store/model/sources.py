"""The names and types of the arrays that format 2 adds, for the words, embeddings and clicks."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from model_store.model.clicks import Counts, History
from model_store.model.container import Pieces, with_dtype
from model_store.model.embeddings import Embeddings
from model_store.model.nested import flatten, unflatten
from model_store.model.words import Words

Part = TypeVar("Part", Words, Embeddings, Counts, History)

# Each array's path in its named tuple, its name in the file, and its type.
_ARRAYS: dict[type, dict[str, tuple[str, str]]] = {
    Words: {
        "lexicon.vocabulary.terms": ("lexicon.terms", "<u8"),
        "lexicon.vocabulary.buckets": ("lexicon.buckets", "<u4"),
        "lexicon.vocabulary.idf": ("lexicon.idf", "<f4"),
        "lexicon.counts": ("lexicon.counts", "<f4"),
        "lexicon.spellings.offsets": ("lexicon.offsets", "<i8"),
        "lexicon.spellings.data": ("lexicon.data", "|u1"),
        "lexicon.endings": ("lexicon.endings", "|u1"),
        "lexicon.near.buckets": ("near.buckets", "<u4"),
        "lexicon.near.tags": ("near.tags", "<u2"),
        "lexicon.near.words": ("near.words", "<u4"),
        "postings.offsets": ("postings.offsets", "<i8"),
        "postings.ranks": ("postings.ranks", "<u4"),
        "postings.places": ("postings.places", "<u4"),
        "postings.norms": ("postings.norms", "<f4"),
        "labels.offsets": ("label_words.offsets", "<i8"),
        "labels.words": ("label_words.words", "<u4"),
        "labels.masses": ("label_words.masses", "<f4"),
    },
    Embeddings: {
        "pieces.terms": ("pieces.terms", "<u8"),
        "pieces.buckets": ("pieces.buckets", "<u4"),
        "pieces.idf": ("pieces.scales", "<f4"),
        "table": ("pieces.values", "|i1"),
        "labels.values": ("label_vectors.values", "|i1"),
        "labels.scales": ("label_vectors.scales", "<f4"),
        "clusters.starts": ("clusters.starts", "<i8"),
        "clusters.stops": ("clusters.stops", "<i8"),
        "clusters.children": ("clusters.children", "<i8"),
        "clusters.centres.values": ("clusters.values", "|i1"),
        "clusters.centres.scales": ("clusters.scales", "<f4"),
        "clusters.places": ("clusters.places", "<u4"),
        "clusters.positions": ("clusters.positions", "<u4"),
    },
    Counts: {
        "keys": ("click_texts.keys", "<u8"),
        "buckets": ("click_texts.buckets", "<u4"),
        "offsets": ("click_texts.offsets", "<i8"),
        "totals": ("click_texts.totals", "<f4"),
        "labels": ("click_pairs.labels", "<u4"),
        "clicks": ("click_pairs.clicks", "<f8"),
        "impressions": ("click_pairs.impressions", "<f8"),
        "best": ("click_pairs.best", "<u4"),
        "lifts": ("clicks.lifts", "<f4"),
        "knobs": ("clicks.knobs", "<f8"),
    },
    History: {
        "learnt_keys": ("click_history.keys", "<u8"),
        "learnt_clicks": ("click_history.learnt", "<f4"),
        "recent_clicks": ("click_history.recent", "<f8"),
        "digests": ("click_history.digests", "<u8"),
    },
}


def name_source(part: Words | Embeddings | Counts | History) -> dict[str, Pieces]:
    """Its arrays, by their names in the file."""
    names = _ARRAYS[type(part)]
    found = ((array, *names[path]) for path, array in flatten(part) if path in names)
    return {name: with_dtype(array, dtype) for array, name, dtype in found}


def read_source(kind: type[Part], find: Callable[[str, str], NDArray[Any]]) -> Part:
    """`find` gives the array of a name and a type. A vocabulary's `ngrams` is not stored."""
    names = _ARRAYS[kind]
    return unflatten(kind, lambda path: 1 if path.endswith(".ngrams") else find(*names[path]))


def absent(kind: type[Part]) -> Part:
    """What stands for a source that a model lacks, so that one kernel serves all models of text."""
    return read_source(kind, lambda _, dtype: np.empty(0, dtype))
