"""Searching each segment's texts by their words and their vectors, as the model's are searched."""

from model_store.catalogue.segment import BASE, DELTA
from model_store.inputs.features import feature_of
from model_store.inputs.tokens import Tokens
from model_store.kernels.arrays import Longs
from model_store.kernels.heap import key_index
from model_store.kernels.jit import routine
from model_store.model.words import can_be_mended, find_near
from service.engine.eligibility.eligible import Eligibility
from service.engine.eligibility.shelves import Shelves, locate, texts_of
from service.engine.query import Query
from service.engine.sources.catalogue.regrouping import Regrouping, regroup
from service.engine.sources.embeddings import source as embeddings
from service.engine.sources.embeddings.nearest import find_open
from service.engine.sources.passes import Round, add_eligible, deep_depth
from service.engine.sources.supply import Supply
from service.engine.sources.words import source as words
from service.engine.sources.words.groups import MOST_MENDED
from service.engine.sources.words.guessing import Dictionary, Guesses
from service.engine.sources.words.retrieval import retrieve
from service.engine.union import Union

N_SEARCHES = 4  # by words and by vectors, in each segment


@routine
def propose(
    dictionary: Dictionary,
    query: Query,
    round: Round,
    eligibility: Eligibility,
    of_words: words.Scratch,
    of_embeddings: embeddings.Scratch,
    own: Regrouping,
    keys: Longs,
    union: Union,
    sources: tuple[int, int],
) -> int:
    """It comes after those two sources, whose reading of the row and whose scratch it uses.

    It knows a row only if an open ad has one of its words.
    """
    selection, supply = eligibility.selection, Supply.NONE.value
    keys = keys[: deep_depth(round.reach)]
    shelves, mending, n_labels = selection.shelves, of_words.mending, len(eligibility.table.numbers)
    for segment in range(BASE, DELTA + 1):
        texts = texts_of(shelves, segment)
        if len(texts.numbers) == 0:
            continue
        n_novel = _find_novel(shelves, segment, query.typed, mending.guesses, own.novel)
        regroup(dictionary, n_labels, query.typed, mending, shelves, segment, n_novel, own)
        has_vector = len(texts.labels.scales) > 0 and embeddings.has_vector(of_embeddings)
        for by_vector in range(1 + (has_vector and not round.is_listed)):
            if by_vector:
                places, n_found = texts.clusters.places, find_open(
                    texts.labels, texts.clusters, texts.numbers, selection,
                    of_embeddings.rounded, of_embeddings.beams, keys,
                )  # fmt: skip
            else:
                places, n_found = texts.words.postings.places, retrieve(
                    texts.words.postings, own.groups, selection.open, texts.numbers,
                    of_words.retrieval, keys,
                )  # fmt: skip
            n_current = 0
            for key in keys[:n_found]:  # the base still has the old texts of the delta's ads
                keys[n_current] = label = texts.numbers[places[key_index(key)]] + 0
                n_current += locate(shelves, label)[0] == segment
            supply = Supply.SOME.value if n_current and not by_vector else supply
            add_eligible(
                eligibility, round, query.said, keys[:n_current], union, sources[by_vector]
            )
    return supply


@routine
def _find_novel(
    shelves: Shelves, segment: int, tokens: Tokens, guesses: Guesses, novel: Longs
) -> int:
    """Write the novel words that the row has, and then those that are near its words."""
    texts, size = texts_of(shelves, segment), 0
    lexicon = texts.words.lexicon
    for i in range(len(tokens)):
        word = feature_of(lexicon.vocabulary, tokens[i].term)
        if word >= 0 and texts.is_novel[word] and size < len(novel):
            novel[size], size = word, size + 1
    for i in range(min(len(tokens), MOST_MENDED)):
        if can_be_mended(tokens[i]):
            n_near = find_near(lexicon.near, tokens[i], guesses.keys, guesses.near)
            for near in guesses.near[: min(n_near, len(novel) - size)]:
                novel[size], size = near, size + 1
    return size
