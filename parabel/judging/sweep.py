"""Training a model for each setting of a grid, and measuring it with each search option."""

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from model_store.errors import DataError
from model_store.inputs.rows import Rows, Vectors
from model_store.inputs.strings import Strings
from model_store.kernels.arrays import Reals
from model_store.model.settings import Settings
from parabel.judging.cases import Cases, find_cases
from parabel.judging.grid import Choice, Grid
from parabel.judging.judge import Judge
from parabel.judging.latency import spread_over, time_in_turns
from parabel.judging.measuring import measure
from parabel.judging.noise import precision_by_block
from parabel.options import MetricOptions, count_threads
from parabel.pipeline.run import Trained, train_data
from trainer.prepare.choosing import choose_examples
from trainer.prepare.examples import only_rows
from trainer.readers.data import Data
from trainer.readers.label_file import Listed
from trainer.reranker.trial import FEWEST_ROWS
from trainer.runtime.progress import Progress, silent
from trainer.runtime.threads import thread_pool

_WARM_UP_ROWS = 4 * FEWEST_ROWS // 3  # enough for a re-ranker


class Result(Struct, kw_only=True):
    options: Choice  # the grid's values
    metrics: dict[str, float]  # as `evaluate` gives them
    train_seconds: float  # from rows in memory to a model
    n_bytes: int
    latency_us: float  # the median, of one query for the largest k
    latency_p99_us: float
    model_id: str
    blocks: dict[int, Reals]  # by k: what each block of rows adds to P@k, for `noise`


def sweep(
    train: Data,
    test: Data,
    grid: Grid,
    metrics: MetricOptions = MetricOptions(),  # noqa: B008
    *,
    block_depths: Sequence[int] = (),
    listed: Listed | None = None,
    threads: int | None = None,
    progress: Progress = silent,
    warn: Callable[[str], object] = lambda _: None,
) -> list[Result]:
    """One result for each model and search, in the grid's order. One model exists at a time.

    Each of the `block_depths` takes one more search, and gives each result's `blocks` an item.
    """
    threads, results = count_threads(threads), []
    with test.naming():
        cases = find_cases(test)
        _check_alike(train.dataset.rows, test.dataset.rows)
    _check_learnable(train, listed, grid, threads)
    progress("Sweeping", 0.0)
    _warm_up(train, grid.models[0][1], threads)
    for done, (choice, settings) in enumerate(grid.models, 1):
        started = time.perf_counter()
        trained = train_data(train, listed, settings, threads)
        seconds = time.perf_counter() - started
        for warning in trained.warnings:
            warn(warning)
        results += _search_all(
            trained, choice, seconds, cases, grid, metrics, threads, block_depths
        )
        del trained
        progress("Sweeping", done / len(grid.models))
    return results


def _search_all(
    trained: Trained,
    choice: Choice,
    seconds: float,
    cases: Cases,
    grid: Grid,
    metrics: MetricOptions,
    threads: int,
    block_depths: Sequence[int],
) -> list[Result]:
    judge, info, results = Judge(trained.file, cases, threads), trained.file.info, []
    timed = time_in_turns(judge, [replace(search, k=max(metrics.k)) for _, search in grid.searches])
    for (searching, search), times in zip(grid.searches, timed, strict=True):
        measured = measure(judge, metrics, search)
        median, p99 = np.percentile(times, [50, 99]).tolist()
        result = Result(
            options=choice | searching, metrics=measured, train_seconds=seconds,
            n_bytes=info.n_bytes, latency_us=median, latency_p99_us=p99, model_id=info.model_id,
            blocks={k: precision_by_block(judge, replace(search, k=k)) for k in block_depths},
        )  # fmt: skip
        results.append(result)
    return results


def _check_alike(train: Rows, test: Rows) -> None:
    """Refuse now the test rows that a search would refuse after a model had been trained."""
    kinds = [_describe(rows) for rows in (train, test)]
    is_loose = isinstance(test, Vectors) and not test.exact_width and kinds[0] != "text"
    if kinds[0] != kinds[1] and not is_loose:
        raise DataError(f"it has {kinds[1]}, but the training data has {kinds[0]}")


def _describe(rows: Rows) -> str:
    return "text" if isinstance(rows, Strings) else f"vectors of width {rows.width}"


def _check_learnable(train: Data, listed: Listed | None, grid: Grid, threads: int) -> None:
    """Fail before any training if the data does not suit some settings. Only three matter."""
    kinds: dict[Any, Settings] = {
        (s.label_text, s.min_label_count, s.fold_labels): s for _, s in grid.models
    }
    with thread_pool(threads) as executor:
        for settings in list(kinds.values())[1:]:  # the first is about to be trained anyway
            choose_examples(train, listed, settings, executor)


def _warm_up(train: Data, settings: Settings, threads: int) -> None:
    """Load or compile the kernels, or the first model's time would include that."""
    is_taken = np.zeros(train.dataset.n_rows, bool)
    is_taken[spread_over(len(is_taken), _WARM_UP_ROWS)] = True
    sample = train._replace(dataset=only_rows(train.dataset, is_taken))
    with contextlib.suppress(DataError):
        train_data(sample, None, replace(settings, trees=1, min_label_count=1), threads)
