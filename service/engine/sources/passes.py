"""What a source is asked in one round, and how it goes about it.

A source searches at most twice. The *plain* pass heeds no control, so that what it finds, and the
inputs that follow from that, are the same for every request. The *deep* pass skips the ads that the
catalogue or `where` rules out, and goes as deep as the round asks.
"""

from typing import NamedTuple

from model_store.kernels.arrays import Longs
from model_store.kernels.jit import helper
from service.engine.eligibility.eligible import Eligibility, keep_eligible
from service.engine.eligibility.negatives import Said
from service.engine.eligibility.selection import has_catalogue
from service.engine.plan import DEEPEST, POOL, Reach
from service.engine.union import IS_PLAIN, Union, add, add_barred, n_scored

PLAIN, DEEP = range(2)


class Round(NamedTuple):
    reach: Reach
    is_listed: bool  # every eligible label is in the union already


@helper
def deep_depth(reach: Reach) -> int:
    return min(max(reach.depth, POOL), DEEPEST)


@helper
def first_pass(round: Round, union: Union) -> int:
    """A later round skips the plain pass, which the first made. If it is listed, it skips both."""
    return DEEP + round.is_listed if n_scored(union) else PLAIN


@helper
def has_lost_many(eligibility: Eligibility, round: Round, n_found: int, n_kept: int) -> bool:
    """Whether so many of a plain pass's labels were not eligible that a deep one is needed."""
    return has_catalogue(eligibility.selection) and not round.is_listed and 6 * n_kept < 5 * n_found


@helper
def add_eligible(
    eligibility: Eligibility, round: Round, said: Said, labels: Longs, union: Union, source: int
) -> bool:
    """Propose the eligible ones of a pass's labels. Gives whether a deep pass should follow."""
    n_kept = keep_eligible(eligibility, said, labels)
    for label in labels[:n_kept]:
        add(union, label, source)
    for label in labels[n_kept : len(labels) if source & IS_PLAIN else 0]:
        add_barred(union, label)
    is_deep = round.reach.depth > POOL and not round.is_listed
    return is_deep or has_lost_many(eligibility, round, len(labels), n_kept)
