"""How long one query takes, in this process and on one thread."""

import time
from collections.abc import Sequence

import numpy as np

from model_store.inputs.rows import count_rows
from model_store.kernels.arrays import Longs, Reals
from parabel.judging.judge import Judge
from service.engine.options import SearchOptions
from trainer.prepare.examples import take_rows

_MOST_QUERIES, _N_WARM_UP, _N_ROUNDS = 1000, 20, 3


def time_queries(judge: Judge, search: SearchOptions) -> Reals:
    """The microseconds that each of a sample of the rows takes, with its labels' strings."""
    sample = take_rows(judge.rows, spread_over(count_rows(judge.rows), _MOST_QUERIES))
    queries = [take_rows(sample, np.array([i])) for i in range(count_rows(sample))]
    for query in queries[-_N_WARM_UP:]:
        judge.predictor.predict(query, search)
    seconds = []
    for query in queries:
        started = time.perf_counter()
        judge.predictor.predict(query, search)
        seconds.append(time.perf_counter() - started)
    return np.array(seconds, np.float64) * 1e6


def time_in_turns(judge: Judge, searches: Sequence[SearchOptions]) -> list[Reals]:
    """For each search, the times of its quickest round, since a busy moment can double them."""
    rounds = [[time_queries(judge, search) for search in searches] for _ in range(_N_ROUNDS)]
    return [
        min(its, key=lambda times: float(np.median(times))) for its in zip(*rounds, strict=True)
    ]


def spread_over(n_items: int, most: int) -> Longs:
    """The places of at most `most` items, at even steps."""
    n_taken = min(n_items, most)
    return np.arange(n_taken) * n_items // max(n_taken, 1)
