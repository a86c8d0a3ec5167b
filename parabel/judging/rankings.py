"""Ranking many rows at any depth, in bounded memory."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from model_store.inputs.rows import Rows, count_rows
from service.engine.options import SearchOptions
from service.engine.searcher import Searcher
from trainer.prepare.examples import take_rows

_MOST_CELLS = 2**20  # of the rankings that are held at once


def split_rows(rows: Rows, depth: int) -> Iterator[tuple[slice, Rows]]:
    """Spans of the rows, each few enough to be ranked `depth` deep."""
    n_rows, step = count_rows(rows), max(_MOST_CELLS // depth, 1)
    for start in range(0, n_rows, step):
        stop = min(start + step, n_rows)
        yield slice(start, stop), take_rows(rows, np.arange(start, stop))


def plan_searches(
    searchers: Sequence[Searcher], search: SearchOptions, ks: Sequence[int]
) -> list[tuple[SearchOptions, list[int]]]:
    """The searches that give what a request for each k would get, and the ks that each serves.

    A large k widens the beam, and the pool that the re-ranker or `tail` orders, which can change
    the first labels. So depths share a search only where they share both.
    """

    def widths(searcher: Searcher, k: int) -> tuple[int, int]:
        plan = searcher.plan(None, replace(search, k=k))
        return plan.reach.beam, plan.reach.depth if plan.reranks or plan.tail else 0

    groups: dict[object, list[int]] = {}
    for k in sorted(set(ks)):
        groups.setdefault(tuple(widths(searcher, k) for searcher in searchers), []).append(k)
    return [(replace(search, k=depths[-1]), depths) for depths in groups.values()]
