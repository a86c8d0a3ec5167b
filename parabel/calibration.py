"""Fitting the re-ranker: the service describes a trial forest's candidates for the trainer."""

import shutil

import numpy as np

from model_store.arrays import Floats, Indices
from model_store.model_file import open_model
from model_store.reranker import NETWORK_SIZE
from model_store.rows import count_rows
from service.searcher import Searcher
from trainer.examples import Examples, take_rows
from trainer.holdout import Holdout, trial_examples
from trainer.network import fit_network
from trainer.problem import pose_problem
from trainer.randomness import derive_seed
from trainer.sparse import as_scipy
from trainer.training import Job, train_forest

_STAGE = "Re-ranker"


def fit_reranker(
    examples: Examples, holdout: Holdout, orders: Indices, job: Job, threads: int
) -> Floats | None:
    """Its network, or None if the held-out rows have too few hits or too few misses."""

    def progress(stage: str, share: float) -> None:
        if stage == "Solving":
            job.progress(_STAGE, 0.9 * share)

    job.progress(_STAGE, 0.0)
    trial = job._replace(folder=job.folder / "trial", progress=progress)
    trial.folder.mkdir()
    searcher = _train_trial(trial_examples(examples, holdout), orders, trial)
    shutil.rmtree(trial.folder)
    rows, labels, inputs = searcher.describe_pools(
        take_rows(examples.rows, holdout.sample), threads
    )
    places = examples.label_counts.places(labels)
    truth = as_scipy(examples.label_rows, count_rows(examples.rows))
    is_shown = ~holdout.is_hidden[places]
    network = None
    if is_shown.any():
        weights = truth[places[is_shown], holdout.sample[rows[is_shown]]].A1
        network = fit_network(inputs[is_shown], weights, derive_seed(job.settings.seed, "rerank"))
    job.progress(_STAGE, 1.0)
    return network


def _train_trial(examples: Examples, orders: Indices, job: Job) -> Searcher:
    """It has its own vocabulary, since a term that held-out rows keep in would flatter them."""
    problem = pose_problem(examples, job.settings.ngrams, job.executor)
    blank = np.zeros(NETWORK_SIZE, np.float32)
    return Searcher(open_model(train_forest(examples, problem, orders, blank, job)).contents)
