"""From examples to a model: the trees, then the re-ranker on a trial forest, then the forest."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from model_store.inputs.features import Vocabulary
from model_store.kernels.arrays import Floats, Indices, SparseRows, VectorRows
from model_store.model.forest import Weights
from model_store.model.model_file import ModelFile
from model_store.model.settings import Settings, choose_settings
from parabel.pipeline.calibration import fit_reranker
from trainer.prepare.examples import Examples
from trainer.prepare.matrices import Problem
from trainer.reranker.trial import FEWEST_ROWS, for_clustering, hold_out
from trainer.runtime.job import Job
from trainer.solving.forest import order_labels, read_problem, store_problem, train_forest

_SAMPLE_ROWS = 10_000
_NOT_CALIBRATED = "too little data to fit the re-ranker ({}), so scores are not calibrated"


def learn(
    examples: Examples, job: Job, threads: int, foresee: Callable[[Problem, Settings], None]
) -> tuple[ModelFile, list[str]]:
    """Also gives warnings. `foresee` is called before the long stages."""
    store_problem(examples, job)
    problem, notes = read_problem(job.workspace), list[str]()
    if isinstance(problem.space, Vocabulary):
        ngrams, rerank = problem.space.ngrams, job.settings.rerank is not False
        job = job._replace(settings=replace(job.settings, ngrams=ngrams, rerank=rerank))
    foresee(problem, job.settings)
    job.progress("Features", 1.0)
    orders, network = _calibrate(examples, job, threads, notes) or (
        order_labels(problem.label_rows, "all-rows", job),
        None,
    )
    file = train_forest(examples, orders, network, job)
    usual = choose_settings({"loss": job.settings.loss})
    if file.info.dense and job.settings.prune not in (0, usual.prune):
        notes.append("prune has no effect on dense rows; for a smaller model, use fewer trees")
    if len(examples.numbers) > 1 and _share_weighted(problem.rows, file) < 0.5:
        notes.append("most rows have no weight left and get one answer; raise cost or lower prune")
    return file, notes


def _calibrate(
    examples: Examples, job: Job, threads: int, notes: list[str]
) -> tuple[Indices, Floats] | None:
    """The labels' orders and the re-ranker's network, if one is asked for and can be fitted."""
    if not job.settings.rerank:
        return None
    holdout = hold_out(examples, read_problem(job.workspace), job.settings.seed)
    if holdout is None:
        notes.append(_NOT_CALIBRATED.format(f"it takes {FEWEST_ROWS:,} distinct rows"))
        return None
    orders = order_labels(for_clustering(read_problem(job.workspace), holdout), "kept-rows", job)
    network = fit_reranker(examples, holdout, orders, job, threads)
    if network is None:
        notes.append(_NOT_CALIBRATED.format("held-out rows had too few hits, or too few misses"))
        return None
    return orders, network


def _share_weighted(rows: VectorRows, file: ModelFile) -> float:
    """The share of some of the rows that have a feature with a weight."""
    weights = file.contents.weights
    if not isinstance(rows, SparseRows) or not isinstance(weights, Weights):
        return 1.0
    offsets = rows.offsets[: min(_SAMPLE_ROWS, file.info.n_rows) + 1]
    is_weighted = np.diff(weights.feature_runs)[rows.indices[: offsets[-1]]] > 0
    return float(np.logical_or.reduceat(is_weighted, offsets[:-1]).mean())
