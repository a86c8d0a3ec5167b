"""`parabel.train`."""

import contextlib
import tempfile
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from model_store.arrays import SparseRows
from model_store.errors import ModelError, TrainingWarning
from model_store.model_file import ModelFile, open_model
from model_store.settings import choose_settings
from parabel.data import naming_file, read_data
from parabel.model import Model
from parabel.options import count_threads
from trainer.problem import pose_problem
from trainer.progress import Progress, silent
from trainer.training import train_forest

_SAMPLE_ROWS = 10_000


class Trained(NamedTuple):
    file: ModelFile
    n_skipped: int
    warnings: list[str]


def train(
    data: Any,
    labels: Any = None,
    *,
    threads: int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Model:
    """Train on a file, or on rows (texts or a matrix) and their labels (lists or a matrix).

    The settings are those of `parabel train --help`, with underscores: `trees`, `max_leaf` and so
    on. Rows with no label or no feature are left out, with a `TrainingWarning`.
    """
    reading = {"format": format, "encoding": encoding}
    trained = train_file(data, labels, reading, settings, threads, silent)
    for warning in trained.warnings:
        warnings.warn(warning, TrainingWarning, stacklevel=2)
    return Model(trained.file)


def train_file(
    data: Any,
    labels: Any,
    reading: dict[str, Any],
    given_settings: dict[str, Any],
    threads: int | None,
    progress: Progress,
) -> Trained:
    """The model stays mapped after its scratch folder is gone."""
    settings = choose_settings(given_settings)
    with _scratch_folder() as folder, _threads(count_threads(threads)) as executor:
        dataset = read_data(data, labels, reading, progress)
        progress("Features", 0.0)
        with naming_file(data):
            problem = pose_problem(dataset, settings.ngrams, executor)
        del dataset  # the texts are not needed again
        progress("Features", 1.0)
        path = train_forest(problem, settings, folder, executor, progress)
        file = open_model(path)
    notes = [f"skipped rows: {problem.skipped}"] if any(problem.skipped) else []
    if len(problem.label_counts.labels) > 1 and _share_weighted(problem.rows, file) < 0.5:
        notes.append("most rows have no weight left and get one answer; raise cost or lower prune")
    return Trained(file, sum(problem.skipped), notes)


def _share_weighted(rows: SparseRows, file: ModelFile) -> float:
    """The share of some of the rows that have a feature with a weight."""
    offsets = rows.offsets[: _SAMPLE_ROWS + 1]
    is_weighted = np.diff(file.contents.weights.feature_runs)[rows.indices[: offsets[-1]]] > 0
    return float(np.logical_or.reduceat(is_weighted, offsets[:-1]).mean())


@contextlib.contextmanager
def _scratch_folder() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix="parabel-") as folder:
            yield Path(folder)
    except OSError as error:
        raise ModelError(
            f"cannot write scratch files: {error.strerror}; set TMPDIR to a folder with room"
        ) from None


@contextlib.contextmanager
def _threads(n_threads: int) -> Iterator[Executor]:
    executor = ThreadPoolExecutor(n_threads)
    try:
        yield executor
    finally:  # after an error or Ctrl-C, wait only for the tasks that have begun
        executor.shutdown(cancel_futures=True)
