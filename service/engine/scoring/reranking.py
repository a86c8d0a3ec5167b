"""Scoring the forest's best labels again, with what their texts and counts say.

A label's probability depends on the row, the label and the forest's best score, and on no other
candidate. So a filter or a deeper search does not change it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.features import Row
from model_store.kernels.arrays import Bytes, Floats, Longs
from model_store.kernels.heap import key_index, key_order, lower_bound, make_key, sort_keys
from model_store.kernels.jit import allocator, helper, kernel
from model_store.kernels.simd import N_LANES, bits_float, float_bits, prefetch
from model_store.model import reranker as inputs_of
from model_store.model.reranker import Reranker, hidden_units, log_odds
from service.engine.scoring.grams import Grams, index_row, match_label, new_grams
from service.engine.scoring.terms import TermTable, index_terms, match_terms, new_term_table

_LEAST_SCORE = 1e-30


class Notes(NamedTuple):
    """Scratch for re-ranking."""

    inputs: Floats  # 16 for each label
    keys: Longs
    grams: Grams
    terms: TermTable


@allocator
def new_notes(n_labels: int) -> Notes:
    inputs, keys = np.empty(n_labels * N_LANES, np.float32), np.empty(n_labels, np.int64)
    return Notes(inputs, keys, new_grams(n_labels > 0), new_term_table(n_labels > 0))


@helper
def rerank(
    reranker: Reranker,
    row: Row,
    text: Bytes,
    labels: NDArray[np.int32],
    scores: Floats,
    notes: Notes,
) -> None:
    """Overwrite the forest's ranking with the same labels by probability, ties by label number."""
    _describe(reranker, row, text, labels, scores, scores[0], notes)
    for i in range(len(labels)):
        probability = _probability(reranker.network, notes.inputs, i)
        notes.keys[i] = make_key(-float_bits(probability), labels[i] + 0)
    sort_keys(notes.keys, len(labels))
    for i in range(len(labels)):
        labels[i], scores[i] = key_index(notes.keys[i]), bits_float(-key_order(notes.keys[i]))


@kernel
def describe_labels(
    reranker: Reranker,
    row: Row,
    text: Bytes,
    labels: NDArray[np.int32],
    scores: Floats,
    best: float,
) -> Floats:
    """The network's inputs for labels with these scores from the forest, flat."""
    notes = new_notes(len(labels))
    _describe(reranker, row, text, labels, scores, np.float32(best), notes)
    return notes.inputs


@kernel
def probabilities(network: Floats, inputs: Floats) -> Floats:
    results = np.empty(len(inputs) // N_LANES, np.float32)
    for i in range(len(results)):
        results[i] = _probability(network, inputs, i)
    return results


@helper
def _probability(network: Floats, inputs: Floats, i: int) -> np.float32:
    odds = log_odds(network, inputs, i * N_LANES, hidden_units(network, inputs, i * N_LANES))
    return np.float32(1) / (np.float32(1) + np.float32(math.exp(-odds)))


@helper
def _describe(
    reranker: Reranker,
    row: Row,
    text: Bytes,
    labels: NDArray[np.int32],
    scores: Floats,
    best: np.float32,
    notes: Notes,
) -> None:
    """There is at least one label. The row is indexed while the labels' arrays are on their way."""
    places, terms = notes.keys, notes.terms
    for i in range(len(labels)):
        places[i] = _place(reranker, labels[i] + 0)
        prefetch(reranker.priors, 2 * places[i])
        prefetch(reranker.text_offsets, places[i])
        prefetch(reranker.vector_offsets, places[i])
    n_row_grams, n_slots = index_row(text, notes.grams)
    index_terms(row, terms)
    for place in places[: len(labels)]:
        prefetch(reranker.texts, reranker.text_offsets[place])
        prefetch(reranker.features, reranker.vector_offsets[place])
        prefetch(reranker.values, reranker.vector_offsets[place])
    best = max(best, np.float32(_LEAST_SCORE))
    log_best, row_length = math.log(best), math.log(len(row.values))
    for i in range(len(labels)):
        place, inputs = places[i], notes.inputs[i * N_LANES : (i + 1) * N_LANES]
        log_score = math.log(max(scores[i], np.float32(_LEAST_SCORE)))
        inputs[inputs_of.LOG_SCORE] = log_score
        inputs[inputs_of.ROOT_COST] = -math.sqrt(max(-log_score, 0))
        inputs[inputs_of.SHARE_OF_BEST] = min(scores[i] / best, np.float32(1))
        inputs[inputs_of.LOG_BEST], inputs[inputs_of.ROW_LENGTH] = log_best, row_length
        inputs[inputs_of.LOG_COUNT] = reranker.priors[2 * place]
        inputs[inputs_of.RARITY] = 1 / (1 + reranker.priors[2 * place])
        inputs[inputs_of.MEAN_WEIGHT] = reranker.priors[2 * place + 1]
        inputs[inputs_of.ONE] = 1
        span = slice(reranker.vector_offsets[place], reranker.vector_offsets[place + 1])
        cosine, coverage = match_terms(reranker.features[span], reranker.values[span], row, terms)
        inputs[inputs_of.COSINE], inputs[inputs_of.TERM_COVERAGE] = cosine, coverage
        label_text = reranker.texts[reranker.text_offsets[place] : reranker.text_offsets[place + 1]]
        n_grams, n_found, total = match_label(label_text, notes.grams, n_slots)
        mean_place = total / n_found if n_found else n_row_grams + 0.0
        inputs[inputs_of.GRAM_COVERAGE] = n_found / max(n_grams, 1)
        inputs[inputs_of.GRAMS_MISSING] = math.sqrt(n_grams - n_found)
        inputs[inputs_of.LABEL_LENGTH] = math.sqrt(n_grams)
        inputs[inputs_of.EARLINESS] = n_found / max(n_grams, 1) * 30 / (30 + mean_place)
        inputs[inputs_of.RELATIVE_PLACE] = mean_place / max(n_row_grams, 1)


@helper
def _place(reranker: Reranker, label: int) -> int:
    n_labels = len(reranker.labels)
    has_gaps = reranker.labels[n_labels - 1] != n_labels - 1
    return lower_bound(reranker.labels, 0, n_labels, label) if has_gaps else label
