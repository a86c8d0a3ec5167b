"""The one kernel that searches. Every request takes this way, alone or in a batch.

For each row: read it, have the sources propose eligible labels, score their union, and order it.
If filters leave fewer than k labels, the stages after the first run again and reach further. With
`boost_by` or `max_per`, they also run again among the ads that could still change the answer.

The paper's Algorithm 3 is one of the sources, in `sources/trees`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.features import InputColumns, Vocabulary
from model_store.inputs.strings import Strings
from model_store.kernels.arena import Arena, reset, take
from model_store.kernels.arrays import Bytes, Floats, Longs, VectorRows
from model_store.kernels.jit import helper, kernel, routine
from model_store.kernels.references import hold, refer, unbundle
from model_store.model.label_table import LabelArrays, prefetch_strings
from model_store.model.reranker import Reranker
from service.engine.answers import Status
from service.engine.auction import Auction, Verdict, is_held, narrow, new_auction, start_row
from service.engine.eligibility.controls import Controls
from service.engine.eligibility.eligible import Eligibility, new_eligibility
from service.engine.eligibility.listing import list_all, most_listed
from service.engine.eligibility.normaliser import Normaliser
from service.engine.eligibility.selection import has_catalogue
from service.engine.eligibility.shelves import Shelves
from service.engine.ordering import order, top_score
from service.engine.plan import (
    EVERY_LABEL,
    MOST_QUICK_ROUNDS,
    MOST_ROUNDS,
    Plan,
    Reach,
    furthest_reach,
    next_reach,
    quick_reach,
)
from service.engine.query import Query
from service.engine.reading import read_row
from service.engine.scoring.label_inputs import Notes, describe_labels, new_notes
from service.engine.scoring.reranking import Inputs, list_inputs, new_inputs, rerank
from service.engine.sources import every
from service.engine.sources.passes import Round
from service.engine.sources.supply import Supply
from service.engine.union import (
    Union,
    clear,
    drop_barred,
    n_scored,
    new_union,
    size,
    slot_of,
    start_round,
    takes_plain,
)

SUMMARY = np.dtype([("status", "i4"), ("n_labels", "i4"), ("top_score", "f4")])

# How many labels an auction may score before its last round, and how many in a quick search.
_MOST_HELD, _MOST_HELD_QUICKLY = 2**14, 2**10


class Engine(NamedTuple):
    """All that the pipeline reads of one model and its catalogue."""

    kinds: Bytes
    space: Vocabulary | InputColumns
    table: LabelArrays
    normaliser: Normaliser  # needed only with filters
    shelves: Shelves
    sources: every.Sources
    reranker: Reranker
    matches_texts: int  # whether the re-ranker takes any of the `TEXT_INPUTS`
    has_clicks: int
    n_rows: int  # that the model was trained on
    widest_beam: int


class Results(NamedTuple):
    """What the pipeline writes for each row."""

    labels: NDArray[np.int32]  # rows by k, padded with -1
    scores: Floats  # rows by k, padded with 0
    summaries: NDArray[Any]  # of `SUMMARY`
    finders: Bytes  # rows by k, flat, as in the union. It is empty, except for `explain`.
    inputs: Floats  # rows by k by the re-ranker's width, flat. It is empty, except in training.


class _Scratch(NamedTuple):
    limit: Reach  # the furthest that it has room for
    most_kept: int  # labels in the union that leave room for another round
    sources: every.SourcesScratch
    union: Union
    notes: Notes
    inputs: Inputs
    auction: Auction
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
    of_model = engine.table, engine.normaliser, engine.shelves, engine.kinds
    eligibility = refer(new_eligibility(arena, controls, *of_model))
    is_described = plan.reranks or len(results.inputs) > 0
    limit = quick_reach(plan.reach) if _may_run_short(eligibility) else plan.reach
    i = n_words = n_unknown_words = 0
    while i < len(results.labels):
        scratch = refer(_new_scratch(arena, engine, plan.k, limit, eligibility, is_described))
        while i < len(results.labels):
            query = read_row(
                engine.space, engine.kinds, engine.sources, scratch.sources,
                rows, start + i, plan.most_features, engine.shelves.has_keywords,
            )  # fmt: skip
            status, n_labels = _rank(
                engine, refer(query), plan, eligibility, is_described, scratch,
                results.labels[i], results.scores[i],
            )  # fmt: skip
            hold(query)
            if status != Status.TOO_WIDE:
                n_words += query.n_words
                n_unknown_words += query.n_unknown_words
            elif not plan.is_quick:  # few rows come here, so only they make the largest scratch
                limit = furthest_reach(plan.reach, engine.widest_beam)
                break
            _write(engine, plan, status, n_labels, scratch, results, i)
            i += 1
    reset(arena)
    return n_words, n_unknown_words


@helper
def _may_run_short(eligibility: Eligibility) -> bool:
    return eligibility.controls.has_filters or has_catalogue(eligibility.selection)


@helper
def _new_scratch(
    arena: Arena, engine: Engine, k: int, limit: Reach, eligibility: Eligibility, is_described: bool
) -> _Scratch:
    of_sources = every.new_scratch(arena, engine.sources, limit, eligibility)
    auction = new_auction(arena, eligibility.controls.targeting, k)
    most_added = of_sources.most_proposals + most_listed(eligibility, limit)
    capacity = k + most_added  # the rounds before the last gave under k
    if is_held(auction):
        capacity += _MOST_HELD if limit.depth == EVERY_LABEL else _MOST_HELD_QUICKLY
    has_inputs = is_described or engine.shelves.longest_text > 0
    return _Scratch(
        limit,
        capacity - most_added,
        of_sources,
        new_union(arena, capacity),
        new_notes(arena, is_described and engine.matches_texts > 0),
        new_inputs(arena, engine.reranker, capacity * has_inputs),
        auction,
        take(arena, capacity, np.int64),
    )


@routine
def _rank(
    engine: Engine,
    query: Query,
    plan: Plan,
    eligibility: Eligibility,
    is_described: bool,
    scratch: _Scratch,
    labels: NDArray[np.int32],
    scores: Floats,
) -> tuple[Status, int]:
    """Write a row's labels and scores. A label keeps the score of the round that found it."""
    union, auction, selection = scratch.union, scratch.auction, eligibility.selection
    reach, limit, n_labels = plan.reach, scratch.limit, 0
    clear(union, engine.has_clicks > 0)
    if is_held(auction):
        start_row(auction, selection)
    for n_rounds in range(1, MOST_ROUNDS + 1):
        supply = _gather(engine, query, plan, reach, eligibility, is_described, scratch)
        if supply == Supply.NONE:
            clear(union, False)
            return Status.NO_KNOWN_FEATURES, 0
        n_labels = order(
            union, engine.table, engine.n_rows, plan, auction, selection,
            scratch.heap, labels, scores,
        )  # fmt: skip
        is_short = size(union) < plan.k and supply == Supply.SOME and _may_run_short(eligibility)
        verdict = Verdict.SHORT.value if is_short else Verdict.DONE.value
        if is_held(auction):
            verdict = narrow(auction, selection, union, plan, supply == Supply.ALL, scratch.heap)
        further = next_reach(reach, engine.widest_beam) if verdict == Verdict.SHORT else reach
        if verdict != Verdict.AGAIN and further == reach:
            break
        is_full = size(union) > scratch.most_kept
        if is_full and limit.depth == EVERY_LABEL:
            break
        is_slow = plan.is_quick and n_rounds == MOST_QUICK_ROUNDS
        if is_full or is_slow or further.beam > limit.beam or further.depth > limit.depth:
            return Status.TOO_WIDE, 0
        reach = further
        start_round(union)
    if n_labels:
        return Status.FOUND, n_labels
    return Status.BELOW_MIN_SCORE if size(union) else Status.FILTERED, 0


@helper
def _gather(
    engine: Engine,
    query: Query,
    plan: Plan,
    reach: Reach,
    eligibility: Eligibility,
    is_described: bool,
    scratch: _Scratch,
) -> int:
    """Add one round's labels to the union, with their scores. Gives the `Supply`."""
    union, inputs, sources = scratch.union, scratch.inputs, engine.sources
    can_score_any = len(query.row.values) > 0 or not sources.trees.is_alone or engine.has_clicks > 0
    is_listed = can_score_any and list_all(eligibility, query.said, reach, scratch.heap, union)
    round = Round(reach, is_listed)
    supply: int = every.propose(sources, query, round, eligibility, scratch.sources, union)
    if supply == Supply.NONE and n_scored(union) == 0:
        return supply
    if is_described:
        describe_labels(engine.table, query, union, scratch.notes, inputs.known)
        every.describe(sources, scratch.sources, union, inputs.known)
    if engine.shelves.longest_text:
        every.describe_ads(
            sources, query, eligibility, scratch.sources, scratch.notes, union, engine.reranker,
            inputs,
        )  # fmt: skip
    if is_described:
        list_inputs(engine.reranker, union, inputs)
    if plan.reranks:
        rerank(engine.reranker, union, inputs)
    if plan.blends:
        every.blend(sources, eligibility, scratch.sources, union)
    if takes_plain(union):
        drop_barred(union)
    return Supply.ALL.value if is_listed else max(supply, Supply.SOME.value)


@routine
def _write(
    engine: Engine,
    plan: Plan,
    status: Status,
    n_labels: int,
    scratch: _Scratch,
    results: Results,
    i: int,
) -> None:
    union, labels, scores = scratch.union, results.labels[i], results.scores[i]
    labels[n_labels:], scores[n_labels:] = -1, 0
    if len(results.labels) == 1:
        prefetch_strings(engine.table, labels[:n_labels])
    summary = results.summaries[i]
    summary.status, summary.n_labels, summary.top_score = status.value, n_labels, top_score(union)
    for rank in range(n_labels if len(results.finders) else 0):
        results.finders[i * plan.k + rank] = union.finders[slot_of(union, labels[rank] + 0)]
    n_inputs = scratch.inputs.listed.shape[1]
    for rank in range(n_labels if len(results.inputs) else 0):
        listed = scratch.inputs.listed[slot_of(union, labels[rank] + 0)]
        for at in range(n_inputs):
            results.inputs[(i * plan.k + rank) * n_inputs + at] = listed[at]
