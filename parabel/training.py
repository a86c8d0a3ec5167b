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
from model_store.settings import Settings, choose_settings
from parabel.choosing import Chosen, choose_examples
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
from trainer.dataset import join_chunks
from trainer.job import Job
from trainer.progress import Progress, silent
from trainer.readers.label_file import Listed, read_label_file
from trainer.readers.options import ReadOptions
from trainer.scratch import scratch_folder, writing_scratch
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


class _Site(NamedTuple):
    place: Place
    scratch: Path
    kept: WorkFolder | None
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
        data, listed = read_training(source, label_file, threads, progress, site.scratch)
        progress("Features", 0.0)
        if share is not None:
            with data.naming():
                rest, held = split_data(data.dataset, share, settings.seed, site.threads)
            data = data._replace(dataset=rest)
            del rest
        chosen = choose_examples(data, listed, settings, site.threads, site.scratch)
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
        chosen = choose_examples(data, listed, settings, site.threads, site.scratch)
        return _train_chosen(chosen, data, settings, site, silent)


def _path(name: str, given: object) -> Path | None:
    if not isinstance(given, str | os.PathLike | None):
        raise OptionError(f"`{name}` must be a path, not {type(given).__name__}")
    return None if given is None else Path(given)


def _open_site(stack: contextlib.ExitStack, place: Place, settings: Settings, n: int) -> _Site:
    """Whatever is wrong with the place is found before any data is read."""
    if place.scheduler is not None and place.work_dir is None:
        raise OptionError("--scheduler needs --work-dir, on storage that all workers share")
    if place.work_dir is None:
        scratch, kept = stack.enter_context(scratch_folder()), None
    else:
        kept = stack.enter_context(work_folder(place.work_dir, release(), settings))
        scratch = kept.scratch
    threads = workers = stack.enter_context(thread_pool(n))
    if place.scheduler is not None:
        from parabel.cluster.connection import cluster_workers  # asyncio alone takes 3 MB

        workers = stack.enter_context(cluster_workers(place.scheduler, scratch))
    return _Site(place, scratch, kept, n, threads, workers)


def _train_chosen(
    chosen: Chosen, data: Data, settings: Settings, site: _Site, progress: Progress
) -> Trained:
    """The model stays mapped after its folder is gone."""
    place, workspace = site.place, Workspace(site.scratch)
    with writing_scratch(place.work_dir or site.scratch):
        if site.kept is not None:
            workspace, n_found = site.kept.workspace(chosen.examples.fingerprint())
            if n_found:
                place.say(f"Resuming from the work in {place.work_dir}.")
        job = Job(settings, workspace, site.threads, site.workers, progress)
        n_tasks = 0 if place.scheduler else site.n_threads
        tell = partial(foresee, workspace.folder, place.out, n_tasks, place.say)
        file, notes = learn(chosen.examples, job, site.n_threads, tell)
    placed = list(map(data.placed, chosen.notes + notes))
    return Trained(file, chosen.n_skipped, chosen.omissions, data.report.notes + placed)
