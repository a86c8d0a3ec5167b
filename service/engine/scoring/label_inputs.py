"""The re-ranker's inputs that come from the label table, whichever source proposed the label."""

import math
from typing import NamedTuple

import numpy as np

from model_store.inputs.features import Row
from model_store.inputs.strings import Strings
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats, Longs, SparseRows
from model_store.kernels.jit import helper, routine
from model_store.kernels.simd import prefetch
from model_store.model.label_table import LabelArrays, place_of
from model_store.model.reranker import Input
from service.engine.query import Query
from service.engine.scoring.grams import Grams, index_row, match_label, new_grams
from service.engine.scoring.terms import TermTable, index_terms, match_terms, new_term_table
from service.engine.union import Union, n_scored, size


class Notes(NamedTuple):
    """Scratch. It is empty if the re-ranker takes none of the `TEXT_INPUTS`."""

    grams: Grams
    terms: TermTable
    sizes: Longs  # how many grams the row has, and how many slots they are spread over


@helper
def new_notes(arena: Arena, is_used: bool) -> Notes:
    return Notes(
        new_grams(arena, is_used), new_term_table(arena, is_used), take(arena, 2, np.int64)
    )


@routine
def describe_labels(
    table: LabelArrays, query: Query, union: Union, notes: Notes, known: Floats
) -> None:
    """Write them for the labels of this round, to `known`, which is slots by every input."""
    for slot in range(n_scored(union), size(union)):
        union.places[slot] = place = place_of(table.numbers, union.labels[slot] + 0)
        prefetch(table.priors, 2 * place)
        if len(notes.terms):
            prefetch(table.texts.offsets, place)
            prefetch(table.vectors.offsets, place)
    if len(notes.terms):
        _match_texts(table, query, union, notes, known)
    row_length = math.log(max(len(query.row.values), 1))
    for slot in range(n_scored(union), size(union)):
        place, inputs = union.places[slot], known[slot]
        inputs[Input.ROW_LENGTH], inputs[Input.ONE] = row_length, 1
        describe_priors(table.priors[2 * place], table.priors[2 * place + 1], inputs)


@helper
def describe_priors(log_count: np.float32, mean_weight: np.float32, inputs: Floats) -> None:
    inputs[Input.LOG_COUNT], inputs[Input.MEAN_WEIGHT] = log_count, mean_weight
    inputs[Input.RARITY] = 1 / (1 + log_count)


@helper
def _match_texts(
    table: LabelArrays, query: Query, union: Union, notes: Notes, known: Floats
) -> None:
    texts, vectors, row, terms = table.texts, table.vectors, query.row, notes.terms
    # The row is indexed while the labels' arrays are on their way.
    notes.sizes[0], notes.sizes[1] = index_row(query.text, notes.grams)
    index_terms(row, terms)
    for place in union.places[n_scored(union) : size(union)]:
        prefetch(texts.data, texts.offsets[place])
        prefetch(vectors.indices, vectors.offsets[place])
        prefetch(vectors.values, vectors.offsets[place])
    for slot in range(n_scored(union), size(union)):
        describe_text(texts, vectors, union.places[slot], row, notes, known[slot])


@helper
def describe_text(
    texts: Strings, vectors: SparseRows, place: int, row: Row, notes: Notes, inputs: Floats
) -> None:
    """The `TEXT_INPUTS` of one label, once the row is in `notes`."""
    span, n_row_grams = slice(vectors.offsets[place], vectors.offsets[place + 1]), notes.sizes[0]
    cosine, coverage = match_terms(vectors.indices[span], vectors.values[span], row, notes.terms)
    inputs[Input.COSINE], inputs[Input.TERM_COVERAGE] = cosine, coverage
    text = texts.data[texts.offsets[place] : texts.offsets[place + 1]]
    n_grams, n_found, total = match_label(text, notes.grams, notes.sizes[1])
    mean_place = total / n_found if n_found else n_row_grams + 0.0
    inputs[Input.GRAM_COVERAGE] = n_found / max(n_grams, 1)
    inputs[Input.GRAMS_MISSING] = math.sqrt(n_grams - n_found)
    inputs[Input.LABEL_LENGTH] = math.sqrt(n_grams)
    inputs[Input.EARLINESS] = n_found / max(n_grams, 1) * 30 / (30 + mean_place)
    inputs[Input.RELATIVE_PLACE] = mean_place / max(n_row_grams, 1)
