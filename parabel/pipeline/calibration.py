"""Fitting the re-ranker: the service describes a trial forest's candidates for the trainer."""

from model_store.inputs.rows import count_rows
from model_store.kernels.arrays import Indices
from model_store.model.reranker import FORMAT_1_INPUTS, Reranker, make_reranker
from service.engine.searcher import Searcher
from trainer.prepare.examples import Examples, take_rows
from trainer.reranker.network import fit_network
from trainer.reranker.trial import Trial, trial_examples
from trainer.runtime.job import Job
from trainer.runtime.randomness import derive_seed
from trainer.runtime.sparse import as_scipy
from trainer.solving.forest import store_matrices, train_forest

_STAGE, _FITTED = "Re-ranker", "network"
_INPUTS = FORMAT_1_INPUTS


def fit_reranker(
    examples: Examples, trial: Trial, orders: Indices, job: Job, threads: int
) -> Reranker | None:
    """None if the held-out rows have too few hits or too few misses."""

    def progress(stage: str, share: float) -> None:
        if stage == "Solving":
            job.progress(_STAGE, 0.9 * share)

    job.progress(_STAGE, 0.0)
    inner = job._replace(disk=job.disk.inside("trial"), progress=progress)
    if _FITTED not in job.disk.names():
        job.disk.write(_FITTED, _fit(examples, trial, orders, inner, threads) or make_reranker([]))
    inner.disk.discard()
    job.progress(_STAGE, 1.0)
    reranker = job.disk.read(_FITTED, Reranker)
    return reranker if len(reranker.inputs) else None


def _fit(
    examples: Examples, trial: Trial, orders: Indices, job: Job, threads: int
) -> Reranker | None:
    searcher = _train_trial(trial_examples(examples, trial).spilled(job.disk.folder), orders, job)
    rows, labels, inputs = searcher.describe_candidates(
        take_rows(examples.rows, trial.sample), threads
    )
    places = searcher.contents.labels.places(labels)
    truth = as_scipy(examples.label_rows, count_rows(examples.rows))
    is_shown = ~trial.is_hidden[places]
    if not is_shown.any():
        return None
    weights = truth[places[is_shown], trial.sample[rows[is_shown]]].A1
    return fit_network(_INPUTS, inputs[is_shown], weights, derive_seed(job.settings.seed, "rerank"))


def _train_trial(examples: Examples, orders: Indices, job: Job) -> Searcher:
    """It has its own vocabulary, since a term that held-out rows keep in would flatter them."""
    store_matrices(examples, job)
    file = train_forest(examples, orders, make_reranker(_INPUTS), job)
    return Searcher(file.contents)
