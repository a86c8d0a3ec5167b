"""`parabel.train`."""

import contextlib
import os
import warnings
from pathlib import Path
from typing import Any

from model_store.errors import OptionError, TrainingWarning
from model_store.model.settings import choose_settings
from model_store.options import parse_options
from parabel.judging.cases import find_cases
from parabel.judging.judge import Judge
from parabel.judging.measuring import measure
from parabel.judging.test_split import split_data
from parabel.model import Model
from parabel.options import HoldoutOptions, MetricOptions, count_threads
from parabel.pipeline.run import Place, Trained, open_site, read_training, train_chosen
from service.engine.options import SearchOptions
from trainer.prepare.choosing import choose_examples
from trainer.readers.data import Source
from trainer.readers.dataset import join_chunks
from trainer.readers.options import ReadOptions
from trainer.runtime.progress import Progress, silent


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
        site = open_site(stack, place, settings, threads)
        if place.scheduler is not None:
            from parabel.cluster.connection import cluster_workers  # asyncio alone takes 3 MB

            workers = stack.enter_context(cluster_workers(place.scheduler, site.scratch))
            site = site._replace(workers=workers)
        data, listed = read_training(source, label_file, threads, progress, site.scratch)
        progress("Features", 0.0)
        if share is not None:
            with data.naming():
                rest, held = split_data(data.dataset, share, settings.seed, site.threads)
            data = data._replace(dataset=rest)
            del rest
        chosen = choose_examples(data, listed, settings, site.threads, site.scratch)
        data = data._replace(dataset=join_chunks([]))  # so that the rows as read are freed
        trained = train_chosen(chosen, data, settings, site, progress)
        if held is not None:
            judge = Judge(trained.file, find_cases(data._replace(dataset=held)), threads)
            metrics = measure(judge, MetricOptions(), SearchOptions())
            trained = trained._replace(holdout_metrics=metrics)
        if place.out is not None:
            trained.file.save(place.out)
    return trained


def _path(name: str, given: object) -> Path | None:
    if not isinstance(given, str | os.PathLike | None):
        raise OptionError(f"`{name}` must be a path, not {type(given).__name__}")
    return None if given is None else Path(given)
