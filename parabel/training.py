"""`parabel.train`."""

import contextlib
import math
import os
import warnings
from pathlib import Path
from typing import Any

from model_store.errors import DataError, OptionError, TrainingWarning
from model_store.model.click_settings import ClickSettings, choose_click_settings, read_duration
from model_store.model.settings import Settings, choose_settings
from model_store.options import parse_options
from parabel.judging.cases import find_cases
from parabel.judging.clicks import measure_clicks
from parabel.judging.holdout import split_clicks, split_data
from parabel.judging.judge import Judge
from parabel.judging.measuring import measure
from parabel.model import Model
from parabel.options import HoldoutOptions, MetricOptions, count_threads
from parabel.pipeline.clicks import ClickPlan
from parabel.pipeline.run import (
    Place,
    Site,
    Trained,
    open_site,
    read_listed,
    read_training,
    train_chosen,
)
from service.engine.options import SearchOptions
from trainer.clicks.rows import group_lines
from trainer.prepare.choosing import choose_examples
from trainer.readers.click_lines import read_log
from trainer.readers.data import Data, GivenData
from trainer.readers.dataset import join_chunks
from trainer.readers.options import ReadOptions
from trainer.runtime.progress import Progress, silent


def train(
    data: Any,
    labels: Any = None,
    *,
    weights: Any = None,
    times: Any = None,
    impressions: Any = None,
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
    on. Rows with no label or no feature are left out, with a `TrainingWarning`. `holdout` keeps a
    share of the distinct rows out of training, and the model's `holdout_metrics` are measured on
    them. With `work_dir`, a run that was cut short resumes, and `scheduler` may name a Dask
    cluster.

    With `score="clicks"`, each row is a line of a click log. Texts in memory may then have `times`
    and `impressions`, an item for each, and `holdout` is the latest share of the lines.
    """
    if not isinstance(scheduler, str | None):
        raise OptionError(f"`scheduler` must be an address, not {type(scheduler).__name__}")
    names, place = _path("label_file", label_file), Place(_path("work_dir", work_dir), scheduler)
    reading = {name: options.pop(name, None) for name in ReadOptions.__struct_fields__}
    given_data = GivenData(data, labels, weights, reading, times, impressions)
    trained = train_file(given_data, names, options, threads, silent, holdout, place)
    for warning in trained.warnings:
        warnings.warn(warning, TrainingWarning, stacklevel=2)
    return Model(trained.file, trained.holdout_metrics)


def train_file(
    given_data: GivenData,
    label_file: Path | None,
    given_settings: dict[str, Any],
    threads: int | None,
    progress: Progress,
    holdout: float | None = None,
    place: Place = Place(),  # noqa: B008
) -> Trained:
    of_clicks = {name: given_settings.get(name) for name in ClickSettings.__struct_fields__}
    settings = choose_settings({n: v for n, v in given_settings.items() if n not in of_clicks})
    clicks, threads = choose_click_settings(of_clicks), count_threads(threads)
    share = parse_options({"holdout": holdout}, HoldoutOptions).holdout
    if clicks.score != "clicks" and not (given_data.times is given_data.impressions is None):
        raise OptionError('`times` and `impressions` do nothing without score="clicks"')
    with contextlib.ExitStack() as stack:
        site = open_site(stack, place, settings, threads)
        if place.scheduler is not None:
            from parabel.cluster.connection import cluster_workers  # late: asyncio takes 3 MB

            workers = stack.enter_context(cluster_workers(place.scheduler, site.scratch))
            site = site._replace(workers=workers)
        if clicks.score == "clicks":
            trained = _train_clicks(given_data, label_file, settings, clicks, share, site, progress)
        else:
            trained = _train_relevance(given_data, label_file, settings, share, site, progress)
        if place.out is not None:
            trained.file.save(place.out)
    return trained


def _train_relevance(
    given_data: GivenData,
    label_file: Path | None,
    settings: Settings,
    share: float | None,
    site: Site,
    progress: Progress,
) -> Trained:
    data, listed = read_training(given_data, label_file, site.n_threads, progress, site.scratch)
    progress("Features", 0.0)
    held = None
    if share is not None:
        with data.naming():
            rest, held = split_data(data.dataset, share, settings.seed, site.threads)
        data = data._replace(dataset=rest)
        del rest
    chosen = choose_examples(data, listed, settings, site.threads, site.scratch)
    data = data._replace(dataset=join_chunks([]))  # so that the rows as read are freed
    trained = train_chosen(chosen, data, settings, site, progress)
    if held is None:
        return trained
    return trained._replace(holdout_metrics=_measure(trained, data._replace(dataset=held), site))


def _train_clicks(
    given_data: GivenData,
    label_file: Path | None,
    settings: Settings,
    clicks: ClickSettings,
    share: float | None,
    site: Site,
    progress: Progress,
) -> Trained:
    others = [label_file] if label_file else []
    log = read_log(given_data, site.n_threads, progress, others, site.scratch)
    listed = read_listed(label_file, given_data, log.labels, log.origin.report)
    progress("Features", 0.0)
    held = None
    with log.origin.naming():
        if log.lines.times is None and math.isfinite(read_duration(clicks.half_life or "none")):
            raise DataError(
                "--half-life needs times, and it has none; name them with --time-column"
            )
        if share is not None:
            log, held = split_clicks(log, share, settings.seed)
        if not log.lines.clicks.any():
            raise DataError("no line has a click, so there is nothing to learn from")
    chosen = choose_examples(group_lines(log), listed, settings, site.threads, site.scratch)
    plan = ClickPlan(log, listed, clicks)
    trained = train_chosen(chosen, log.origin, settings, site, progress, plan)
    if held is None:
        return trained
    per_click = measure_clicks(trained.file, held, SearchOptions(), site.n_threads)
    metrics = _measure(trained, group_lines(held), site) | {"clicks": per_click}
    return trained._replace(holdout_metrics=metrics)


def _measure(trained: Trained, held: Data, site: Site) -> dict[str, Any]:
    judge = Judge(trained.file, find_cases(held), site.n_threads)
    return measure(judge, MetricOptions(), SearchOptions())


def _path(name: str, given: object) -> Path | None:
    if not isinstance(given, str | os.PathLike | None):
        raise OptionError(f"`{name}` must be a path, not {type(given).__name__}")
    return None if given is None else Path(given)
