"""How wide a search is, and how much scratch memory that needs."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import offsets_of
from model_store.kernels.simd import N_LANES
from model_store.model.forest import BLOCK_COLUMNS, Forest
from service.engine.options import MAX_K

MAX_FEATURES = 1024  # of a row, unless it is dense


class Plan(NamedTuple):
    """The sizes of a search."""

    k: int
    beam: int
    pool: int  # labels for the re-ranker, at least; 0 leaves the forest's scores
    most_features: int  # of a row
    most_blocks: int  # of any `beam` nodes
    most_columns: int  # of any `beam` nodes, each padded


def planner(forest: Forest, pool: int) -> Callable[[int, int, int], Plan]:
    """A function from k, the beam asked for and the most features of a row, to their plan."""
    widths = np.diff(forest.node_columns)
    smallest_leaf = int(widths[forest.is_leaf == 1].min())
    widest = -np.sort(-widths)[:MAX_K]
    most_blocks = offsets_of(-(-widest // BLOCK_COLUMNS)).tolist()
    most_columns = offsets_of(-(-widest // N_LANES) * N_LANES).tolist()

    @functools.lru_cache(maxsize=256)
    def plan(k: int, beam: int, most_features: int) -> Plan:
        # Wide enough to reach k labels, and no wider than the forest.
        beam = min(max(beam, -(-k // smallest_leaf)), len(widest))
        return Plan(k, beam, pool, most_features, most_blocks[beam], most_columns[beam])

    return plan
