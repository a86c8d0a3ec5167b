"""One run of training: its folders and threads, and its steps from data to a model."""

import contextlib
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from model_store.errors import OptionError
from model_store.model.labels import Labels
from model_store.model.model_file import ModelFile
from model_store.model.settings import Settings
from parabel.pipeline.clicks import ClickPlan, add_clicks
from parabel.pipeline.learning import UNCALIBRATED, learn
from parabel.pipeline.notes import note_left_out, note_unused_clicks
from parabel.release import release
from trainer.prepare.choosing import Chosen, choose_examples
from trainer.prepare.estimate import report_needs
from trainer.readers.data import Data, GivenData, read_data, read_options
from trainer.readers.label_file import Listed, read_label_file
from trainer.readers.reading import Reading, Report
from trainer.runtime.arrays_on_disk import ArraysOnDisk
from trainer.runtime.job import Job
from trainer.runtime.progress import Progress, silent
from trainer.runtime.resume import WorkFolder, work_folder
from trainer.runtime.scratch import scratch_folder, writing_scratch
from trainer.runtime.threads import thread_pool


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
    gains: list[str]  # what each source added on held-out rows
    holdout_metrics: dict[str, Any] | None = None
    half_life: str | None = None  # with a click memory: its value, and how that was chosen


class Site(NamedTuple):
    """A `Place` once it is open: its folders, and what runs its tasks."""

    place: Place
    scratch: Path
    kept: WorkFolder | None
    n_threads: int
    threads: Executor
    workers: Executor  # the same threads, unless the caller puts a cluster here


def read_training(
    given_data: GivenData,
    label_file: Path | None,
    threads: int,
    progress: Progress = silent,
    folder: Path | None = None,
) -> tuple[Data, Listed | None]:
    data = read_data(given_data, threads, progress, [label_file] if label_file else [], folder)
    return data, read_listed(label_file, given_data, data.dataset.label_lists.labels, data.report)


def read_listed(
    label_file: Path | None, given_data: GivenData, labels: Labels, report: Report
) -> Listed | None:
    if label_file is None:
        return None
    return read_label_file(label_file, Reading(read_options(given_data.reading), report), labels)


def train_data(data: Data, listed: Listed | None, settings: Settings, threads: int) -> Trained:
    """Train on data that has been read, and leave it as it is."""
    with contextlib.ExitStack() as stack:
        site = open_site(stack, Place(), settings, threads)
        chosen = choose_examples(data, listed, settings, site.threads, site.scratch)
        return train_chosen(chosen, data, settings, site, silent)


def open_site(
    stack: contextlib.ExitStack, place: Place, settings: Settings, n_threads: int
) -> Site:
    """Call it before any data is read, so that a wrong place fails at once."""
    if place.scheduler is not None and place.work_dir is None:
        raise OptionError("--scheduler needs --work-dir, on storage that all workers share")
    if place.work_dir is None:
        scratch, kept = stack.enter_context(scratch_folder()), None
    else:
        kept = stack.enter_context(work_folder(place.work_dir, release(), settings))
        scratch = kept.scratch
    threads = stack.enter_context(thread_pool(n_threads))
    return Site(place, scratch, kept, n_threads, threads, threads)


def train_chosen(
    chosen: Chosen,
    data: Data,
    settings: Settings,
    site: Site,
    progress: Progress,
    clicks: ClickPlan | None = None,
) -> Trained:
    """Train on the chosen examples. The model stays mapped after the site's folder is removed."""
    place, disk = site.place, ArraysOnDisk(site.scratch)
    with writing_scratch(place.work_dir or site.scratch):
        if site.kept is not None:
            disk, n_found = site.kept.disk(chosen.examples.fingerprint())
            if n_found:
                place.say(f"Resuming from the work in {place.work_dir}.")
        job = Job(settings, disk, site.threads, site.workers, progress)
        n_tasks = 0 if place.scheduler else site.n_threads
        tell = partial(report_needs, disk.folder, place.out, n_tasks, place.say)
        file, notes, gains = learn(chosen.examples, job, site.n_threads, tell)
        half_life = None
        if clicks is not None:
            file, more, half_life = add_clicks(file.contents, clicks, job, site.n_threads)
            notes = [note.removesuffix(UNCALIBRATED) for note in notes] + more
    unused = note_left_out(data.report) if clicks else note_unused_clicks(data.report)
    warnings = data.report.notes + list(map(data.placed, unused + chosen.notes + notes))
    return Trained(file, chosen.n_skipped, chosen.omissions, warnings, gains, None, half_life)
