"""From examples to a model: the trees, then the re-ranker on a trial forest, then the forest."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from model_store.inputs.features import Vocabulary
from model_store.kernels.arrays import Indices, SparseRows, VectorRows
from model_store.model.forest import Weights
from model_store.model.model_file import ModelFile
from model_store.model.reranker import Reranker
from model_store.model.settings import Settings, choose_settings
from parabel.pipeline.calibration import fit_reranker
from trainer.prepare.examples import Examples
from trainer.prepare.matrices import Matrices
from trainer.reranker.trial import FEWEST_ROWS, for_clustering, plan_trial
from trainer.runtime.job import Job
from trainer.solving.forest import order_labels, read_matrices, store_matrices, train_forest

_SAMPLE_ROWS = 10_000
_NOT_CALIBRATED = "too little data to fit the re-ranker ({}), so scores are not calibrated"


def learn(
    examples: Examples, job: Job, threads: int, report_needs: Callable[[Matrices, Settings], None]
) -> tuple[ModelFile, list[str]]:
    """Also gives warnings. `report_needs` is called before the long stages."""
    store_matrices(examples, job)
    matrices, notes = read_matrices(job.disk), list[str]()
    if isinstance(matrices.space, Vocabulary):
        ngrams, rerank = matrices.space.ngrams, job.settings.rerank is not False
        job = job._replace(settings=replace(job.settings, ngrams=ngrams, rerank=rerank))
    report_needs(matrices, job.settings)
    job.progress("Features", 1.0)
    orders, reranker = _calibrate(examples, job, threads, notes) or (
        order_labels(matrices.label_rows, "all-rows", job),
        None,
    )
    file = train_forest(examples, orders, reranker, job)
    usual = choose_settings({"loss": job.settings.loss})
    if file.info.dense and job.settings.prune not in (0, usual.prune):
        notes.append("prune has no effect on dense rows; for a smaller model, use fewer trees")
    if len(examples.numbers) > 1 and _share_weighted(matrices.rows, file) < 0.5:
        notes.append("most rows have no weight left and get one answer; raise cost or lower prune")
    return file, notes


def _calibrate(
    examples: Examples, job: Job, threads: int, notes: list[str]
) -> tuple[Indices, Reranker] | None:
    """The labels' orders and the re-ranker, if one is asked for and can be fitted."""
    if not job.settings.rerank:
        return None
    trial = plan_trial(examples, read_matrices(job.disk), job.settings.seed)
    if trial is None:
        notes.append(_NOT_CALIBRATED.format(f"it takes {FEWEST_ROWS:,} distinct rows"))
        return None
    orders = order_labels(for_clustering(read_matrices(job.disk), trial), "kept-rows", job)
    reranker = fit_reranker(examples, trial, orders, job, threads)
    if reranker is None:
        notes.append(_NOT_CALIBRATED.format("held-out rows had too few hits, or too few misses"))
        return None
    return orders, reranker


def _share_weighted(rows: VectorRows, file: ModelFile) -> float:
    """The share of some of the rows that have a feature with a weight."""
    weights = file.contents.weights
    if not isinstance(rows, SparseRows) or not isinstance(weights, Weights):
        return 1.0
    offsets = rows.offsets[: min(_SAMPLE_ROWS, file.info.n_rows) + 1]
    is_weighted = np.diff(weights.feature_runs)[rows.indices[: offsets[-1]]] > 0
    return float(np.logical_or.reduceat(is_weighted, offsets[:-1]).mean())
