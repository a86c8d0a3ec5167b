"""`parabel.train`."""

import contextlib
import os
import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from model_store.errors import OptionError, TrainingWarning
from model_store.model_file import ModelFile
from model_store.options import parse_options
from model_store.rows import count_rows
from model_store.settings import Settings, choose_settings
from parabel.cluster import cluster_workers
from parabel.data import Data, Source, read_data, read_options
from parabel.evaluation import measure
from parabel.foresight import foresee
from parabel.judging.cases import find_cases
from parabel.judging.held_out import split_data
from parabel.judging.judge import Judge
from parabel.learning import learn
from parabel.model import Model
from parabel.options import HoldoutOptions, MetricOptions, count_threads
from parabel.release import release
from parabel.threads import thread_pool
from service.options import SearchOptions
from trainer.dataset import Dataset, join_chunks
from trainer.examples import Examples, select_examples
from trainer.folding import fold_labels
from trainer.job import Job
from trainer.needs import check_limits
from trainer.progress import Progress, silent
from trainer.readers.label_file import Listed, read_label_file
from trainer.readers.options import ReadOptions
from trainer.scratch import writing_scratch
from trainer.work_folder import WorkFolder, work_folder
from trainer.workspace import Workspace


class Place(NamedTuple):
    """Where a run happens. None of it changes the model."""

    work_dir: Path | None = None
    scheduler: str | None = None
    out: Path | None = None  # the model is saved here before the work is removed
    say: Callable[[str], None] = lambda _: None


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


class _Site(NamedTuple):
    place: Place
    folder: WorkFolder
    n_threads: int
    threads: Executor
    workers: Executor


def train(
    data: Any,
    labels: Any = None,
    *,
    weights: Any = None,
    label_file: str | os.PathLike[str] | None = None,
    holdout: float | None = None,
    threads: int | None = None,
    work_dir: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Model:
    """Train on files or a folder, or on rows (texts or a matrix) and labels (lists or a matrix).

    `weights` are click counts or grades, in the form of the labels. The settings and the reading
    options are those of `parabel train --help`, with underscores: `max_leaf`, `text_column` and so
    on. Rows with no label or no feature are left out, with a `TrainingWarning`. `holdout` is a
    share of the distinct rows to keep from training; the model's `holdout_metrics` are on those.
    With `work_dir`, a run that was cut short resumes, and `scheduler` may name a Dask cluster.
    """
    if not isinstance(scheduler, str | None):
        raise OptionError(f"`scheduler` must be an address, not {type(scheduler).__name__}")
    names, place = _path("label_file", label_file), Place(_path("work_dir", work_dir), scheduler)
    reading = {name: options.pop(name, None) for name in ReadOptions.__struct_fields__}
    source = Source(data, labels, weights, reading)
    trained = train_file(source, names, options, threads, silent, holdout, place)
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
    place: Place = Place(),  # noqa: B008
) -> Trained:
    settings, threads = choose_settings(given_settings), count_threads(threads)
    share, held = parse_options({"holdout": holdout}, HoldoutOptions).holdout, None
    with contextlib.ExitStack() as stack:
        site = _open_site(stack, place, settings, threads)
        scratch = site.folder.scratch
        data, listed = read_training(source, label_file, threads, progress, scratch)
        progress("Features", 0.0)
        if share is not None:
            with data.naming():
                rest, held = split_data(data.dataset, share, settings.seed, site.threads)
            data = data._replace(dataset=rest)
            del rest
        chosen = choose_examples(data, listed, settings, site.threads, scratch)
        data = data._replace(dataset=join_chunks([]))  # so that the rows as read are freed
        trained = _train_chosen(chosen, data, settings, site, progress)
        if held is not None:
            judge = Judge(trained.file, find_cases(data._replace(dataset=held)), threads)
            metrics = measure(judge, MetricOptions(), SearchOptions())
            trained = trained._replace(holdout_metrics=metrics)
        if place.out is not None:
            trained.file.save(place.out)
    return trained


def read_training(
    source: Source,
    label_file: Path | None,
    threads: int,
    progress: Progress = silent,
    folder: Path | None = None,
) -> tuple[Data, Listed | None]:
    data = read_data(source, threads, progress, [label_file] if label_file else [], folder)
    if label_file is None:
        return data, None
    encoding = read_options(source.reading).encoding
    return data, read_label_file(label_file, encoding, data.dataset.label_lists.labels)


def train_data(data: Data, listed: Listed | None, settings: Settings, threads: int) -> Trained:
    """Train on data that has been read, and leave it as it is."""
    with contextlib.ExitStack() as stack:
        site = _open_site(stack, Place(), settings, threads)
        chosen = choose_examples(data, listed, settings, site.threads, site.folder.scratch)
        return _train_chosen(chosen, data, settings, site, silent)


def choose_examples(
    data: Data,
    listed: Listed | None,
    settings: Settings,
    executor: Executor,
    folder: Path | None = None,
) -> Chosen:
    (rows, lists), least = data.dataset, settings.min_label_count
    if settings.fold_labels:
        lists, listed = fold_labels(lists, listed)
    with data.naming():
        examples, skipped, n_rare = select_examples(
            Dataset(rows, lists), listed, settings, executor, folder
        )
        check_limits(count_rows(examples.rows), len(examples.numbers), settings)
    rows_left_out = [f"rows: {skipped}"] * any(skipped)
    rare = [f"labels with under {least:,} rows: {n_rare:,}"] * (n_rare > 0)
    notes = [f"skipped {rows}" for rows in rows_left_out] + _label_file_notes(
        examples, listed, least
    )
    return Chosen(examples, sum(skipped), rows_left_out + data.report.omissions + rare, notes)


def _path(name: str, given: object) -> Path | None:
    if not isinstance(given, str | os.PathLike | None):
        raise OptionError(f"`{name}` must be a path, not {type(given).__name__}")
    return None if given is None else Path(given)


def _open_site(stack: contextlib.ExitStack, place: Place, settings: Settings, n: int) -> _Site:
    """Whatever is wrong with the place is found before any data is read."""
    if place.scheduler is not None and place.work_dir is None:
        raise OptionError("--scheduler needs --work-dir, on storage that all workers share")
    folder = stack.enter_context(work_folder(place.work_dir))
    if place.work_dir is not None:
        folder.check(release(), settings)
    threads = workers = stack.enter_context(thread_pool(n))
    if place.scheduler is not None:
        workers = stack.enter_context(cluster_workers(place.scheduler, folder.scratch))
    return _Site(place, folder, n, threads, workers)


def _train_chosen(
    chosen: Chosen, data: Data, settings: Settings, site: _Site, progress: Progress
) -> Trained:
    """The model stays mapped after its folder is gone."""
    place, workspace = site.place, Workspace(site.folder.scratch)
    with writing_scratch(place.work_dir or site.folder.scratch):
        if place.work_dir is not None:
            run = site.folder.check(release(), settings, chosen.examples.fingerprint())
            workspace, n_found = site.folder.workspace(run)
            if n_found:
                place.say(f"Resuming from the work in {place.work_dir}.")
        job = Job(settings, workspace, site.threads, site.workers, progress)
        n_tasks = 0 if place.scheduler else site.n_threads
        tell = partial(foresee, workspace.folder, place.out, n_tasks, place.say)
        file, notes = learn(chosen.examples, job, site.n_threads, tell)
    placed = list(map(data.placed, chosen.notes + notes))
    return Trained(file, chosen.n_skipped, chosen.omissions, data.report.notes + placed)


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
