"""What a request asks of the pipeline, as numbers: how far to look, and how to order."""

import functools
import sys
from collections.abc import Callable
from typing import NamedTuple

from model_store.kernels.jit import helper
from service.engine.options import MAX_BEAM

MAX_FEATURES = 1024  # of a row, unless it is dense
POOL = 24  # labels that a source proposes to the re-ranker; or k, if that is more
EVERY_LABEL = 2**31  # the depth at which the trees propose all that their beams reach
DEEPEST = 4096  # the most labels that any other source proposes, whatever the depth
FEW_ADS = 256  # where a catalogue leaves no more, every one is scored
MOST_ROUNDS, MOST_QUICK_ROUNDS = 64, 10  # of one row, with `boost_by` or `max_per`

_TAIL_DEPTH = 100  # labels that `tail` orders; or four times k, if that is more
_SECOND_DEPTH = 256
_WIDENING = 5


class Reach(NamedTuple):
    """How far the sources look in one round of a search."""

    beam: int
    depth: int  # how many of its best labels a source proposes, counting those not eligible


class Plan(NamedTuple):
    k: int
    reach: Reach  # of the first round. More follow for an auction, or if filters leave under k.
    most_features: int  # of a row
    reranks: bool  # else the scores are the forest's
    blends: bool  # whether the click memory turns the scores into shares or rates
    min_score: float
    tail: float
    tail_depth: int  # how many of a round's best labels `tail` orders
    trusted: int  # an auction assumes that the sources missed none of the best so many labels
    is_quick: bool  # give up on a row that needs to reach further than `quick_reach`


def planner(
    smallest_leaf: int, widest_beam: int, reranks: bool, blends: bool, has_only_trees: bool
) -> Callable[..., Plan]:
    """A function that makes the plans for one model, and remembers the last few."""

    @functools.lru_cache(maxsize=256)
    def plan(
        k: int,
        beam: int,
        min_score: float,
        tail: float,
        most_features: int,
        has_filters: bool,
        has_candidates: bool,
        has_auction: bool,
        is_quick: bool,
    ) -> Plan:
        beam = min(max(beam, -(-k // smallest_leaf)), widest_beam)  # wide enough to reach k labels
        tail_depth = max(_TAIL_DEPTH, 4 * k)
        depth = max(k, POOL) if reranks or blends or has_filters else k
        if tail or has_auction:  # several sources have about as many labels between them
            depth = tail_depth if has_only_trees else tail_depth // 2
        trusted = max(k, depth // 2)
        if has_auction:
            tail_depth = sys.maxsize
        if has_candidates:  # all are ordered, and the sources search only for the sake of inputs
            depth, tail_depth = 1 if has_only_trees and not blends else POOL, sys.maxsize
        ordering = float(min_score), float(tail), tail_depth, trusted
        return Plan(k, Reach(beam, depth), most_features, reranks, blends, *ordering, is_quick)

    return plan


@helper
def next_reach(reach: Reach, widest_beam: int) -> Reach:
    """More of what the same beam reaches, then all of that, and then all that wider beams reach.

    After the furthest, it gives the same again.
    """
    if reach.depth < EVERY_LABEL:
        return Reach(reach.beam, _SECOND_DEPTH if reach.depth < _SECOND_DEPTH else EVERY_LABEL)
    return furthest_reach(reach, min(_WIDENING * reach.beam, widest_beam))


@helper
def quick_reach(first: Reach) -> Reach:
    """As far as a search can go and still take no more than a few times as long as a plain one."""
    return Reach(first.beam, max(first.depth, _SECOND_DEPTH))


@helper
def furthest_reach(first: Reach, widest_beam: int) -> Reach:
    return Reach(max(first.beam, min(widest_beam, MAX_BEAM)), EVERY_LABEL)
