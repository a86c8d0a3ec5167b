"""`parabel.train`."""

import os
import warnings
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from model_store.arrays import SparseRows, VectorRows
from model_store.errors import OptionError, TrainingWarning
from model_store.features import Vocabulary
from model_store.forest import Weights
from model_store.model_file import ModelFile, open_model
from model_store.options import parse_options
from model_store.settings import Settings, choose_settings
from parabel.calibration import fit_reranker
from parabel.data import Data, Source, read_data, read_options
from parabel.evaluation import measure
from parabel.judging.cases import find_cases
from parabel.judging.held_out import split_data
from parabel.judging.judge import Judge
from parabel.model import Model
from parabel.options import HoldoutOptions, MetricOptions, count_threads
from parabel.threads import thread_pool
from service.options import SearchOptions
from trainer.dataset import Dataset, join_chunks
from trainer.examples import Examples, select_examples
from trainer.folding import fold_labels
from trainer.holdout import FEWEST_ROWS, for_clustering, hold_out
from trainer.problem import pose_problem
from trainer.progress import Progress, silent
from trainer.readers.label_file import Listed, read_label_file
from trainer.readers.options import ReadOptions
from trainer.scratch import scratch_folder
from trainer.training import Job, order_labels, train_forest

_SAMPLE_ROWS = 10_000
_NOT_CALIBRATED = "too little data to fit the re-ranker ({}), so scores are not calibrated"


class Trained(NamedTuple):
    file: ModelFile
    n_skipped: int  # rows
    omissions: list[str]  # all that was left out, and why
    warnings: list[str]
    holdout_metrics: dict[str, float] | None = None


class Chosen(NamedTuple):
    """What is to be learnt from, and what the user should hear of the rest."""

    examples: Examples
    n_skipped: int
    omissions: list[str]
    notes: list[str]


def train(
    data: Any,
    labels: Any = None,
    *,
    weights: Any = None,
    label_file: str | os.PathLike[str] | None = None,
    holdout: float | None = None,
    threads: int | None = None,
    **options: Any,
) -> Model:
    """Train on files or a folder, or on rows (texts or a matrix) and labels (lists or a matrix).

    `weights` are click counts or grades, in the form of the labels. The settings and the reading
    options are those of `parabel train --help`, with underscores: `max_leaf`, `text_column` and so
    on. Rows with no label or no feature are left out, with a `TrainingWarning`. `holdout` is a
    share of the distinct rows to keep from training; the model's `holdout_metrics` are on those.
    """
    if not isinstance(label_file, str | os.PathLike | None):
        raise OptionError(f"`label_file` must be a path, not {type(label_file).__name__}")
    reading = {name: options.pop(name, None) for name in ReadOptions.__struct_fields__}
    names = None if label_file is None else Path(label_file)
    source = Source(data, labels, weights, reading)
    trained = train_file(source, names, options, threads, silent, holdout)
    for warning in trained.warnings:
        warnings.warn(warning, TrainingWarning, stacklevel=2)
    return Model(trained.file, trained.holdout_metrics)


def train_file(
    source: Source,
    label_file: Path | None,
    given_settings: dict[str, Any],
    threads: int | None,
    progress: Progress,
    holdout: float | None = None,
) -> Trained:
    settings, threads = choose_settings(given_settings), count_threads(threads)
    share, held = parse_options({"holdout": holdout}, HoldoutOptions).holdout, None
    data, listed = read_training(source, label_file, threads, progress)
    progress("Features", 0.0)
    with thread_pool(threads) as executor:
        if share is not None:
            with data.naming():
                rest, held = split_data(data.dataset, share, settings.seed, executor)
            data = data._replace(dataset=rest)
            del rest
        chosen = choose_examples(data, listed, settings, executor)
    data = data._replace(dataset=join_chunks([]))  # so that the rows as read are freed
    trained = _train_chosen(chosen, data, settings, threads, progress)
    if held is None:
        return trained
    judge = Judge(trained.file, find_cases(data._replace(dataset=held)), threads)
    return trained._replace(holdout_metrics=measure(judge, MetricOptions(), SearchOptions()))


def read_training(
    source: Source, label_file: Path | None, threads: int, progress: Progress = silent
) -> tuple[Data, Listed | None]:
    data = read_data(source, threads, progress, [label_file] if label_file else [])
    if label_file is None:
        return data, None
    encoding = read_options(source.reading).encoding
    return data, read_label_file(label_file, encoding, data.dataset.label_lists.labels)


def train_data(data: Data, listed: Listed | None, settings: Settings, threads: int) -> Trained:
    """Train on data that has been read, and leave it as it is."""
    with thread_pool(threads) as executor:
        chosen = choose_examples(data, listed, settings, executor)
    return _train_chosen(chosen, data, settings, threads, silent)


def choose_examples(
    data: Data, listed: Listed | None, settings: Settings, executor: Executor
) -> Chosen:
    (rows, lists), least = data.dataset, settings.min_label_count
    if settings.fold_labels:
        lists, listed = fold_labels(lists, listed)
    with data.naming():
        examples, skipped, n_rare = select_examples(
            Dataset(rows, lists), listed, settings, executor
        )
    rows_left_out = [f"rows: {skipped}"] * any(skipped)
    rare = [f"labels with under {least:,} rows: {n_rare:,}"] * (n_rare > 0)
    notes = [f"skipped {rows}" for rows in rows_left_out] + _label_file_notes(
        examples, listed, least
    )
    return Chosen(examples, sum(skipped), rows_left_out + data.report.omissions + rare, notes)


def _train_chosen(
    chosen: Chosen, data: Data, settings: Settings, threads: int, progress: Progress
) -> Trained:
    """The model stays mapped after its scratch folder is gone."""
    with scratch_folder() as folder, thread_pool(threads) as executor:
        file, notes = _learn(chosen.examples, Job(settings, folder, executor, progress), threads)
    placed = list(map(data.placed, chosen.notes + notes))
    return Trained(file, chosen.n_skipped, chosen.omissions, data.report.notes + placed)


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
    usual = choose_settings({"loss": settings.loss})
    if file.info.dense and settings.prune not in (0, usual.prune):
        notes.append("prune has no effect on dense rows; for a smaller model, use fewer trees")
    if len(examples.numbers) > 1 and _share_weighted(problem.rows, file) < 0.5:
        notes.append("most rows have no weight left and get one answer; raise cost or lower prune")
    return file, notes


def _label_file_notes(examples: Examples, listed: Listed | None, least_count: int) -> list[str]:
    if listed is None:
        return []
    notes = []
    if not examples.is_listed[examples.label_counts.counts > 0].any():
        notes.append("the label file lists none of the data's labels; they must be spelt the same")
    if least_count == 1 and (n_left := len(listed.labels) - int(examples.is_listed.sum())):
        notes.append(
            f"{n_left:,} listed labels are left out, with no rows and no text to learn from"
        )
    return notes


def _share_weighted(rows: VectorRows, file: ModelFile) -> float:
    """The share of some of the rows that have a feature with a weight."""
    weights = file.contents.weights
    if not isinstance(rows, SparseRows) or not isinstance(weights, Weights):
        return 1.0
    offsets = rows.offsets[: min(_SAMPLE_ROWS, file.info.n_rows) + 1]
    is_weighted = np.diff(weights.feature_runs)[rows.indices[: offsets[-1]]] > 0
    return float(np.logical_or.reduceat(is_weighted, offsets[:-1]).mean())
