"""`parabel.update`."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

from model_store.catalogue.live_model import LiveModel, catalogue_of
from model_store.errors import DataWarning, OptionError
from model_store.model.contents import write_contents
from model_store.model.model_file import ModelFile, open_model
from parabel.model import Model
from parabel.options import count_threads
from parabel.pipeline.notes import note_crowding, note_left_out
from trainer.clicks.memory import take_in
from trainer.clicks.updating import new_lines, with_digest
from trainer.readers.click_lines import read_log
from trainer.readers.data import GivenData
from trainer.runtime.progress import Progress, silent
from trainer.runtime.scratch import scratch_folder, writing_scratch


class Updated(NamedTuple):
    file: ModelFile  # without a catalogue
    n_lines: int  # that were taken in
    n_faded: int  # pairs that were forgotten
    omissions: list[str]
    warnings: list[str]


def update(
    model: Model,
    data: Any,
    labels: Any = None,
    *,
    weights: Any = None,
    times: Any = None,
    impressions: Any = None,
    threads: int | None = None,
    **reading: Any,
) -> Model:
    """A model that has also taken in these newer clicks, without training. `model` is unchanged.

    It must have been trained with `score="clicks"`. The data and its reading options are as for
    `train`. Lines that are no newer than the model's are left out, with a `DataWarning`. If the
    model has a catalogue, so has the result. A store's canary is not carried over.
    """
    if not isinstance(model, Model):
        raise OptionError("update takes a model first, as `train` and `load` give")
    given_data = GivenData(data, labels, weights, reading, times, impressions)
    file, *_, notes = update_file(model._file, given_data, count_threads(threads))
    for note in notes:
        warnings.warn(note, DataWarning, stacklevel=2)
    if catalogue := catalogue_of(model._file):
        from parabel.catalogues import recompiler

        file = LiveModel(file, recompiler(threads)(catalogue, file))
    return Model(file)


def update_file(
    file: ModelFile, given_data: GivenData, threads: int, progress: Progress = silent
) -> Updated:
    model, n_faded = file.contents, 0
    if model.clicks is None:
        raise OptionError("this model remembers no clicks to add to; train one with --score clicks")
    with scratch_folder() as folder:
        log = read_log(given_data, threads, progress, (), folder, model.clicks.facts)
        with log.origin.naming():
            log, notes = new_lines(model.clicks, log)
        progress("Counting", 0.0)
        if len(log.lines.texts):
            remembered = take_in(model, log)
            model, n_faded = with_digest(remembered.model, log), remembered.n_faded
            notes += note_crowding(remembered)
        with writing_scratch(folder):
            write_contents(path := Path(folder, "model"), model)
        updated = open_model(path)
        progress("Counting", 1.0)
    report = log.origin.report
    notes = report.notes + list(map(log.origin.placed, note_left_out(report) + notes))
    return Updated(updated, len(log.lines.texts), n_faded, report.omissions, notes)
