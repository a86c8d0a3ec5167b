"""Giving a model its click memory.

The knobs that blend the memory with the model's scores are fitted in a *rehearsal*: a second model,
the understudy, learns from the log without its latest part, and predicts that part. The real model
cannot be used for that, since it has learnt those very clicks.
"""

import math
from typing import NamedTuple

from msgspec.structs import replace

from model_store.errors import DataError
from model_store.inputs.strings import take_strings
from model_store.model.click_settings import MAX_PAIRS, ClickSettings, read_duration, spell_duration
from model_store.model.clicks import ClickFacts
from model_store.model.contents import Contents, write_contents
from model_store.model.model_file import ModelFile, open_model
from parabel.pipeline.notes import note_crowding
from parabel.pipeline.sources import train_source
from service.engine.searcher import Searcher
from trainer.clicks import fitting
from trainer.clicks.labels import number_labels
from trainer.clicks.memory import start_memory
from trainer.clicks.rows import group_lines, split_for_fit
from trainer.clicks.updating import with_digest
from trainer.prepare.choosing import choose_examples
from trainer.readers.click_lines import Log
from trainer.readers.label_file import Listed
from trainer.runtime.job import Job
from trainer.runtime.randomness import derive_seed
from trainer.solving.forest import order_labels, read_matrices, store_matrices, train_forest

_STAGE = "Clicks"
_UNFITTED = (
    f"too few clicks to fit the scores (it takes {fitting.FEWEST_CLICKS} in the log's latest "
    "part), so they are not calibrated"
)


class ClickPlan(NamedTuple):
    log: Log
    listed: Listed | None
    settings: ClickSettings


class Clicked(NamedTuple):
    file: ModelFile
    warnings: list[str]
    half_life: str  # for the summary: its value, and how that was chosen


def add_clicks(model: Contents, plan: ClickPlan, job: Job, threads: int) -> Clicked:
    """Give a click memory to a model that has just been trained on the plan's log."""
    job.progress(_STAGE, 0.0)
    log, asked, times = plan.log, plan.settings.half_life, plan.log.lines.times
    has_times = times is not None
    half_life = fitting.USUAL_HALF_LIFE if asked is None else read_duration(asked)
    facts = ClickFacts(
        half_life=half_life if has_times and math.isfinite(half_life) else None, latest=None,
        max_pairs=plan.settings.max_pairs or MAX_PAIRS, has_counts=log.has_counts,
        has_impressions=log.lines.impressions is not None, has_zones=log.has_zones, is_fitted=False,
        is_day_first=log.is_day_first,
    )  # fmt: skip
    knobs, why = fitting.usual_knobs(log.lines), "the usual one"
    if rehearsal := _rehearse(model, plan, facts, job, threads):
        is_timed = times is not None and bool(times.min() < times.max())
        knobs, chosen = fitting.fit_knobs(rehearsal, facts.half_life, asked is None and is_timed)
        facts = replace(facts, half_life=chosen, is_fitted=True)
        why = "chosen on the log's latest part" if is_timed else why
    del rehearsal
    remembered = start_memory(model, log, facts, knobs)
    write_contents(job.disk.folder / "with-clicks", with_digest(remembered.model, log))
    file = job.threads.submit(open_model, job.disk.folder / "with-clicks").result()
    job.progress(_STAGE, 1.0)
    if asked is not None:
        why = "as given"
    elif not has_times:
        why = "since no times were read"
    warnings = [_UNFITTED] * (not facts.is_fitted) + note_crowding(remembered)
    return Clicked(file, warnings, f"{spell_duration(facts.half_life)}, {why}")


def _rehearse(
    model: Contents, plan: ClickPlan, facts: ClickFacts, job: Job, threads: int
) -> fitting.Rehearsal | None:
    """None if either part of the log is too small."""
    seed = derive_seed(job.settings.seed, "clicks")
    early, late = split_for_fit(plan.log, seed)
    if min(early.lines.clicks.sum(), late.lines.clicks.sum()) < fitting.FEWEST_CLICKS:
        return None
    if (understudy := _learn_again(model, early, plan.listed, job)) is None:
        return None
    knobs = fitting.usual_knobs(early.lines)
    understudy = start_memory(understudy, early, facts, knobs).model
    assert understudy.clicks is not None
    sample = fitting.sample_texts(late.lines, seed)
    numbering = number_labels(understudy, early.labels)
    labels, chances = Searcher(understudy).score_unblended(
        take_strings(early.texts, sample.texts), threads
    )
    first = understudy.labels.n_trained
    is_added = labels >= first
    labels[is_added], chances[is_added] = numbering.of_model[labels[is_added] - first], 0
    before, after = (
        part.lines._replace(labels=numbering.of_log[part.lines.labels]) for part in (early, late)
    )
    return fitting.Rehearsal(
        before, after, sample, labels, chances, understudy.clicks.history.learnt_clicks
    )


def _learn_again(model: Contents, log: Log, listed: Listed | None, job: Job) -> Contents | None:
    """The understudy, with the model's sources and re-ranker. None if the log is too small."""

    def progress(stage: str, share: float) -> None:
        start, stop = {"Embeddings": (0.1, 0.5), "Solving": (0.5, 0.9)}.get(stage, (0, 0))
        if stop:
            job.progress(_STAGE, start + (stop - start) * share)

    settings = replace(job.settings, ngrams=model.settings.ngrams, rerank=model.settings.rerank)
    try:
        examples = choose_examples(
            group_lines(log), listed, settings, job.threads, job.disk.folder
        ).examples
    except DataError:
        return None
    run = job.disk.inside(f"rehearsal-{examples.fingerprint()}")
    job = job._replace(settings=settings, disk=run.inside("model"), progress=progress)
    store_matrices(examples, job)
    orders = order_labels(read_matrices(job.disk).label_rows, "all-rows", job)
    parts = {name: train_source(name, examples, orders, job, run) for name in model.sources[1:]}
    if not all(parts.values()):
        return None
    return train_forest(examples, orders, model.reranker, job, **parts).contents
