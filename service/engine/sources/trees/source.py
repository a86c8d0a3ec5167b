"""The trees as a source: Algorithm 3's best labels.

Trees that are a model's only source score `candidates` along their own paths, and so too the ads
that a narrow `where` leaves and the beam missed. Beside other sources, every label has the score
that the beam gave it, or none. So it is the same whoever proposed it, and under any filter.
"""

import math
from typing import NamedTuple

import numpy as np

from model_store.inputs.features import Row
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats, Longs, offsets_of
from model_store.kernels.bitmaps import has
from model_store.kernels.heap import key_index, key_order, sort_keys
from model_store.kernels.jit import by_kind, helper, routine
from model_store.kernels.simd import N_LANES, bits_float
from model_store.model.contents import Contents
from model_store.model.forest import BLOCK_COLUMNS, AnyWeights, DenseWeights, Forest, Paths, Weights
from model_store.model.label_table import is_trained
from model_store.model.reranker import Input
from service.engine.eligibility.eligible import Eligibility, keep_eligible
from service.engine.eligibility.listing import most_listed
from service.engine.eligibility.selection import has_catalogue
from service.engine.options import MAX_K
from service.engine.plan import POOL, Reach
from service.engine.query import Query
from service.engine.sources.passes import DEEP, Round, has_lost_many
from service.engine.sources.supply import Supply
from service.engine.sources.trees.beam import NO_LABEL, Beam, Reached, beam_search, new_beam
from service.engine.sources.trees.margins import prefetch_features
from service.engine.sources.trees.paths import Steps, new_steps, score_paths, trace_paths, traced
from service.engine.sources.trees.ranking import Tally, best_labels, new_tally, total_of
from service.engine.union import IS_PLAIN, Union, add, add_barred, n_scored, size, takes_plain

_LEAST_SCORE = 1e-30
_NONE_PLAIN, _ALL_PLAIN = -(2**63) + 1, 2**63 - 1  # under and over any key
_UNREACHED = 1e-7  # beside other sources, a lower score says no more than none does


class Trees(NamedTuple):
    forest: Forest
    paths: Paths
    weights: AnyWeights
    # By a beam's width, up to the widest that is of any use: the most that so many nodes have.
    most_blocks: Longs
    most_columns: Longs  # with each node's padded to whole vectors
    is_alone: int  # the model has no other source


class Scratch(NamedTuple):
    beam: Beam
    reached: Reached
    tally: Tally
    keys: Longs  # the labels to propose: each is its score's bits, negated, and its number
    best: Floats  # one item: the highest score that the beam reached, eligible or not
    steps: Steps  # room for the paths to the labels that are listed


def open_source(contents: Contents) -> Trees:
    widest = -np.sort(-np.diff(contents.forest.node_columns))[:MAX_K]
    most_blocks = offsets_of(-(-widest // BLOCK_COLUMNS))
    most_columns = offsets_of(-(-widest // N_LANES) * N_LANES)
    parts = contents.forest, contents.paths, contents.weights
    return Trees(*parts, most_blocks, most_columns, int(contents.has_only_trees))


@helper
def new_scratch(arena: Arena, trees: Trees, reach: Reach, eligibility: Eligibility) -> Scratch:
    most_blocks, most_columns = trees.most_blocks[reach.beam], trees.most_columns[reach.beam]
    most_reached = len(trees.forest.roots) * most_columns
    n_traced = most_listed(eligibility, reach) * trees.is_alone
    return Scratch(
        new_beam(arena, len(trees.forest.roots), reach.beam, most_blocks, most_columns),
        Reached(take(arena, most_reached, np.uint32), take(arena, most_reached, np.float32)),
        new_tally(arena, most_reached),
        take(arena, max(min(reach.depth, most_reached), n_traced), np.int64),
        take(arena, 1, np.float32),
        new_steps(arena, trees.forest, trees.paths, n_traced),
    )


@helper
def most_proposals(scratch: Scratch) -> int:
    return len(scratch.keys)


@routine
def propose(
    trees: Trees,
    query: Query,
    round: Round,
    eligibility: Eligibility,
    scratch: Scratch,
    union: Union,
    source: int,
) -> int:
    """It also scores what is in the union already, so it comes after the other sources.

    A row with no features gets nothing, not the labels that biases favour.
    """
    forest, weights, row, reach = trees.forest, trees.weights, query.row, round.reach
    scratch.best[0] = 0
    if len(row.values) == 0:
        return Supply.NONE.value
    _prefetch(weights, row)
    # Algorithm 3 is `beam_search` and then `best_labels`.
    n_trees, (labels, costs) = len(forest.roots), scratch.reached
    n_first, n_reached = beam_search(
        forest, weights, row, reach.beam, scratch.beam, scratch.reached
    )
    reached = Reached(labels[:n_reached], costs[:n_reached])
    is_all = False
    for is_deep in range(DEEP + 1):
        keys = scratch.keys[: reach.depth]
        others = union.labels[n_scored(union) : n_scored(union) if is_deep else size(union)]
        keys = keys[: best_labels(reached, n_first, n_trees, others, scratch.tally, keys)]
        if not is_deep:
            scratch.best[0] = _best_score(keys)
            is_all = len(keys) == len(eligibility.table.numbers)
        for slot in range(n_scored(union), n_scored(union) + len(others)):
            union.scores[slot] = total_of(scratch.tally, union.labels[slot]) / n_trees
        last_plain = _last_plain(keys) if takes_plain(union) and not is_deep else _NONE_PLAIN
        n_kept = keep_eligible(eligibility, query.said, keys)
        _add_scored(keys[:n_kept], union, source, last_plain)
        for key in keys[n_kept:]:
            if key <= last_plain:
                union.scores[add_barred(union, key_index(key))] = _score(key)
        if is_deep or not has_lost_many(eligibility, round, len(keys), n_kept):
            break
        _hide_closed(reached, eligibility.selection.open)
    if round.is_listed and trees.is_alone:
        n_labels = _list_unscored(eligibility, union, scratch.steps.labels)
        n_steps = trace_paths(
            forest, trees.paths, eligibility.table.numbers, n_labels, scratch.steps
        )
        steps = traced(scratch.steps, n_labels, n_steps)
        score_paths(forest, weights, row, steps, scratch.beam.frontier, scratch.keys)
        _add_scored(scratch.keys[:n_labels], union, source, _NONE_PLAIN)
    is_all &= not has_catalogue(eligibility.selection)
    return Supply.ALL.value if is_all else Supply.SOME.value


@helper
def _add_scored(keys: Longs, union: Union, source: int, last_plain: int) -> None:
    for key in keys:
        slot = add(union, key_index(key), source | IS_PLAIN * (key <= last_plain))
        if slot >= n_scored(union):
            union.scores[slot] = _score(key)


@routine
def _last_plain(keys: Longs) -> int:
    """The key of the last label that a plain request would get, or any higher one."""
    if len(keys) <= POOL:
        return _ALL_PLAIN
    sort_keys(keys, len(keys))
    return int(keys[POOL - 1])


@helper
def _hide_closed(reached: Reached, open: Longs) -> None:
    """Blank out the ads that are not open. Skipping them in the beam would change scores."""
    labels, costs = reached
    for i in range(len(labels)):
        is_open = has(open, labels[i] * (labels[i] != NO_LABEL))
        labels[i], costs[i] = labels[i] if is_open else NO_LABEL, costs[i] if is_open else np.inf


@helper
def _list_unscored(eligibility: Eligibility, union: Union, labels: Longs) -> int:
    n_labels = 0
    for slot in range(n_scored(union), size(union)):
        label = union.labels[slot] + 0
        is_wanted = eligibility.controls.has_candidates or union.scores[slot] == 0
        if (
            is_wanted
            and is_trained(eligibility.table, label)
            and not union.finders[slot] & IS_PLAIN
        ):
            labels[n_labels], n_labels = label, n_labels + 1
    return n_labels


@helper
def describe(trees: Trees, scratch: Scratch, union: Union, known: Floats) -> None:
    best = scratch.best[0]
    for slot in range(n_scored(union), size(union)):
        describe_score(union.scores[slot], best, trees.is_alone, known[slot])


@helper
def describe_score(score: np.float32, best: np.float32, is_alone: int, inputs: Floats) -> None:
    """Write the inputs that follow from the forest's scores."""
    least = np.float32(_LEAST_SCORE if is_alone else _UNREACHED)
    log_score, best = math.log(max(score, least)), max(best, least)
    inputs[Input.LOG_SCORE], inputs[Input.LOG_BEST] = log_score, math.log(best)
    inputs[Input.ROOT_COST] = -math.sqrt(max(-log_score, 0))
    inputs[Input.SHARE_OF_BEST] = min(score / best, np.float32(1))


@helper
def _prefetch_nothing(weights: DenseWeights, row: Row) -> None:
    pass


_prefetch = by_kind({Weights: prefetch_features, DenseWeights: _prefetch_nothing})


@helper
def _best_score(keys: Longs) -> np.float32:
    first = keys[0]
    for key in keys:
        first = min(first, key)
    return _score(first)


@helper
def _score(key: int) -> np.float32:
    score: np.float32 = bits_float(-key_order(key))
    return score
