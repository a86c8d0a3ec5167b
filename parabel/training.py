"""`parabel.train`."""

import contextlib
import os
import tempfile
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from model_store.arrays import SparseRows
from model_store.errors import ModelError, OptionError, TrainingWarning
from model_store.features import Vocabulary
from model_store.model_file import ModelFile, open_model
from model_store.options import parse_options
from model_store.settings import choose_settings
from parabel.calibration import fit_reranker
from parabel.data import Source, naming_file, read_data
from parabel.model import Model
from parabel.options import count_threads
from trainer.examples import Examples, select_examples
from trainer.holdout import FEWEST_ROWS, for_clustering, hold_out
from trainer.problem import pose_problem
from trainer.progress import Progress, silent
from trainer.readers.label_file import Listed, read_label_file
from trainer.readers.options import ReadOptions
from trainer.training import Job, order_labels, train_forest

_SAMPLE_ROWS = 10_000
_NOT_CALIBRATED = "too little data to fit the re-ranker ({}), so scores are not calibrated"


class Trained(NamedTuple):
    file: ModelFile
    n_skipped: int
    warnings: list[str]


def train(
    data: Any,
    labels: Any = None,
    *,
    weights: Any = None,
    label_file: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Model:
    """Train on a file, or on rows (texts or a matrix) and their labels (lists or a matrix).

    `weights` are click counts or grades, in the form of the labels. The settings are those of
    `parabel train --help`, with underscores: `trees`, `max_leaf` and so on. Rows with no label or
    no feature are left out, with a `TrainingWarning`.
    """
    if not isinstance(label_file, str | os.PathLike | None):
        raise OptionError(f"`label_file` must be a path, not {type(label_file).__name__}")
    source = Source(data, labels, weights, {"format": format, "encoding": encoding})
    names = None if label_file is None else Path(label_file)
    trained = train_file(source, names, settings, threads, silent)
    for warning in trained.warnings:
        warnings.warn(warning, TrainingWarning, stacklevel=2)
    return Model(trained.file)


def train_file(
    source: Source,
    label_file: Path | None,
    given_settings: dict[str, Any],
    threads: int | None,
    progress: Progress,
) -> Trained:
    """The model stays mapped after its scratch folder is gone."""
    settings, threads = choose_settings(given_settings), count_threads(threads)
    with _scratch_folder() as folder, _threads(threads) as executor:
        dataset, listed = read_data(source, progress), None
        if label_file is not None:
            encoding = parse_options(source.reading, ReadOptions).encoding
            listed = read_label_file(label_file, encoding, dataset.label_lists.labels)
        progress("Features", 0.0)
        with naming_file(source.data):
            examples, skipped = select_examples(dataset, listed, settings.label_text, executor)
        del dataset
        file, notes = _learn(examples, Job(settings, folder, executor, progress), threads)
    notes = (
        [f"skipped rows: {skipped}"] * any(skipped) + _label_file_notes(examples, listed) + notes
    )
    return Trained(file, sum(skipped), notes)


def _learn(examples: Examples, job: Job, threads: int) -> tuple[ModelFile, list[str]]:
    settings, holdout, network, notes = job.settings, None, None, []
    problem = pose_problem(examples, settings.ngrams, job.executor)
    if isinstance(problem.space, Vocabulary):
        settings = replace(
            settings, ngrams=problem.space.ngrams, rerank=settings.rerank is not False
        )
        job = job._replace(settings=settings)
    if settings.rerank and (holdout := hold_out(examples, problem, settings.seed)) is None:
        notes.append(_NOT_CALIBRATED.format(f"it takes {FEWEST_ROWS:,} distinct rows"))
    job.progress("Features", 1.0)
    if holdout is not None:
        orders = order_labels(for_clustering(problem, holdout), job)
        network = fit_reranker(examples, holdout, orders, job, threads)
        if network is None:
            notes.append(
                _NOT_CALIBRATED.format("held-out rows had too few hits, or too few misses")
            )
    if network is None:
        orders = order_labels(problem, job)
    file = open_model(train_forest(examples, problem, orders, network, job))
    if len(examples.numbers) > 1 and _share_weighted(problem.rows, file) < 0.5:
        notes.append("most rows have no weight left and get one answer; raise cost or lower prune")
    return file, notes


def _label_file_notes(examples: Examples, listed: Listed | None) -> list[str]:
    if listed is None:
        return []
    notes = []
    if not examples.is_listed[examples.label_counts.counts > 0].any():
        notes.append("the label file lists none of the data's labels; they must be spelt the same")
    if n_left := len(listed.labels) - int(examples.is_listed.sum()):
        notes.append(
            f"{n_left:,} listed labels are left out, with no rows and no text to learn from"
        )
    return notes


def _share_weighted(rows: SparseRows, file: ModelFile) -> float:
    """The share of some of the rows that have a feature with a weight."""
    offsets = rows.offsets[: min(_SAMPLE_ROWS, file.info.n_rows) + 1]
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
