"""The one kernel that searches. Every request takes this way, alone or in a batch.

For each row: read it, have the sources propose eligible labels, score their union, and order it.
If filters leave fewer than k labels, the middle stages run again and reach further.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.features import InputColumns, Vocabulary
from model_store.inputs.strings import Strings
from model_store.kernels.arena import Arena, reset, take
from model_store.kernels.arrays import Bytes, Floats, Longs, VectorRows
from model_store.kernels.jit import allocator, helper, kernel
from model_store.kernels.simd import unbundle
from model_store.model.label_table import LabelArrays, prefetch_strings
from model_store.model.reranker import Reranker
from service.engine.answers import Status
from service.engine.eligibility.controls import Controls
from service.engine.eligibility.eligible import Eligibility, new_eligibility
from service.engine.eligibility.normaliser import Normaliser
from service.engine.ordering import order, top_score
from service.engine.plan import Plan, Reach, furthest_reach, next_reach, quick_reach
from service.engine.query import Query
from service.engine.reading import read_row
from service.engine.scoring.label_inputs import Notes, describe_labels, new_notes
from service.engine.scoring.reranking import Inputs, list_inputs, new_inputs, rerank
from service.engine.sources import every
from service.engine.sources.supply import Supply
from service.engine.union import (
    Union,
    clear,
    new_union,
    size,
    slot_of,
    start_round,
)

SUMMARY = np.dtype([("status", "i4"), ("n_labels", "i4"), ("top_score", "f4")])


class Engine(NamedTuple):
    """All that the pipeline reads of one model."""

    kinds: Bytes
    space: Vocabulary | InputColumns
    table: LabelArrays
    normaliser: Normaliser  # needed only with filters
    sources: every.Sources
    reranker: Reranker
    matches_texts: int  # whether it takes any of the `TEXT_INPUTS`
    n_rows: int  # that it was trained on
    widest_beam: int


class Results(NamedTuple):
    """What the pipeline writes for each row."""

    labels: NDArray[np.int32]  # rows by k, padded with -1
    scores: Floats  # rows by k, padded with 0
    summaries: NDArray[Any]  # of `SUMMARY`
    finders: Bytes  # rows by k, flat, as in the union. It is empty, except for `explain`.
    inputs: Floats  # rows by k by the re-ranker's inputs, flat. It is empty, except in training.


class _Scratch(NamedTuple):
    limit: Reach  # the furthest that it has room for
    sources: every.SourcesScratch
    union: Union
    notes: Notes
    inputs: Inputs
    heap: Longs


@kernel
def search(
    kind: Any,
    bundle: Longs,
    rows: Strings | VectorRows,
    start: int,
    plan: Plan,
    controls: Controls,
    results: Results,
    arena: Arena,
) -> tuple[int, int]:
    """Fill `results` for the rows from `start` on. `kind` and `bundle` are an `Engine`.

    Gives how many words those rows have, and how many of them the model does not know.
    """
    reset(arena)
    engine: Engine = unbundle(kind, bundle)
    eligibility = new_eligibility(arena, controls, engine.table, engine.normaliser, engine.kinds)
    is_described = plan.reranks or len(results.inputs) > 0
    limit = quick_reach(plan.reach) if controls.has_filters else plan.reach
    i = n_words = n_unknown_words = 0
    while i < len(results.labels):
        scratch = _new_scratch(arena, engine, plan.k, limit, eligibility, is_described)
        while i < len(results.labels):
            query = read_row(
                engine.space, engine.kinds, engine.sources, scratch.sources,
                rows, start + i, plan.most_features,
            )  # fmt: skip
            status = _gather(engine, query, plan, eligibility, is_described, scratch)
            if status != Status.TOO_WIDE:
                n_words += query.n_words
                n_unknown_words += query.n_unknown_words
            elif not plan.is_quick:  # few rows come here, so only they make the largest scratch
                limit = furthest_reach(plan.reach, engine.widest_beam)
                break
            _write(engine, plan, status, scratch, results, i)
            i += 1
    return n_words, n_unknown_words


@allocator
def _new_scratch(
    arena: Arena, engine: Engine, k: int, limit: Reach, eligibility: Eligibility, is_described: bool
) -> _Scratch:
    of_sources = every.new_scratch(arena, engine.sources, limit, eligibility)
    capacity = k + of_sources.most_proposals  # the rounds before the last gave under k
    return _Scratch(
        limit,
        of_sources,
        new_union(arena, capacity),
        new_notes(arena, is_described and engine.matches_texts > 0),
        new_inputs(arena, engine.reranker, capacity * is_described),
        take(arena, capacity, np.int64),
    )


@helper
def _gather(
    engine: Engine,
    query: Query,
    plan: Plan,
    eligibility: Eligibility,
    is_described: bool,
    scratch: _Scratch,
) -> Status:
    """Fill the union with scored labels. A label keeps the score of the round that found it."""
    union, inputs, reach = scratch.union, scratch.inputs, plan.reach
    clear(union)
    while True:
        supply = every.propose(engine.sources, query, reach, eligibility, scratch.sources, union)
        if supply == Supply.NONE:
            clear(union)
            return Status.NO_KNOWN_FEATURES
        if is_described:
            describe_labels(engine.table, query, union, scratch.notes, inputs.known)
            every.describe(engine.sources, scratch.sources, union, inputs.known)
            list_inputs(engine.reranker, union, inputs)
        if plan.reranks:
            rerank(engine.reranker, union, inputs)
        further = next_reach(reach, engine.widest_beam)
        can_go_on = eligibility.controls.has_filters and supply == Supply.SOME and further != reach
        if size(union) >= plan.k or not can_go_on:
            return Status.FOUND if size(union) else Status.FILTERED
        if further.beam > scratch.limit.beam or further.depth > scratch.limit.depth:
            return Status.TOO_WIDE
        reach = further
        start_round(union)


@helper
def _write(
    engine: Engine, plan: Plan, status: Status, scratch: _Scratch, results: Results, i: int
) -> None:
    union, labels, scores, n_labels = scratch.union, results.labels[i], results.scores[i], 0
    if status == Status.FOUND:
        n_labels = order(union, engine.table, engine.n_rows, plan, scratch.heap, labels, scores)
        status = Status.FOUND if n_labels else Status.BELOW_MIN_SCORE
    labels[n_labels:], scores[n_labels:] = -1, 0
    if len(results.labels) == 1:
        prefetch_strings(engine.table, labels[:n_labels])
    summary = results.summaries[i]
    summary.status, summary.n_labels, summary.top_score = status.value, n_labels, top_score(union)
    for rank in range(n_labels if len(results.finders) else 0):
        results.finders[i * plan.k + rank] = union.finders[slot_of(union, labels[rank] + 0)]
    n_inputs = len(engine.reranker.inputs)
    for rank in range(n_labels if len(results.inputs) else 0):
        listed = scratch.inputs.listed[slot_of(union, labels[rank] + 0)]
        for at in range(n_inputs):
            results.inputs[(i * plan.k + rank) * n_inputs + at] = listed[at]
