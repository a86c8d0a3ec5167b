"""From examples to a model: the trees, then the re-ranker on a trial model, then the sources."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from model_store.errors import OptionError
from model_store.inputs.features import Vocabulary
from model_store.inputs.rows import count_rows
from model_store.inputs.strings import Strings
from model_store.kernels.arrays import Indices, SparseRows, VectorRows
from model_store.model.forest import Weights
from model_store.model.model_file import ModelFile
from model_store.model.settings import FixedTrees, Settings, Source, choose_settings
from parabel.pipeline.calibration import Fitted, Searching, fit_reranker
from parabel.pipeline.compiling import compiling_search
from parabel.pipeline.sources import describe_gains, train_source, wanted_sources
from trainer.prepare.examples import Examples
from trainer.prepare.matrices import Matrices
from trainer.reranker.trial import FEWEST_ROWS, for_clustering, plan_trial
from trainer.runtime.job import Job
from trainer.solving.forest import order_labels, read_matrices, store_matrices, train_forest

_SAMPLE_ROWS = 10_000
# Up to `_FEW_LABELS`, three trees cost little. Beside other sources, two of them added less than a
# point on held-out rows, so a larger model gets one tree if its other sources add more than that.
_FEW_LABELS, _LEAST_GAIN = 2000, 0.01
_NO_RERANKER = "too little data to fit the re-ranker ({})"
UNCALIBRATED = ", so scores are not calibrated"
_NOTHING_FOR = {
    "words": "no label's text is used; labels that are ids need a label file",
    "embeddings": "the rows have too few words in common",
}


class Learnt(NamedTuple):
    file: ModelFile
    warnings: list[str]
    gains: list[str]  # what each source added on held-out rows


def learn(
    examples: Examples, job: Job, threads: int, report_needs: Callable[[Matrices, Settings], None]
) -> Learnt:
    """`report_needs` is called before the long stages."""
    may_rerank = job.settings.rerank is not False and count_rows(examples.rows) >= FEWEST_ROWS
    needs_search = isinstance(examples.rows, Strings) and may_rerank
    with compiling_search(needs_search and threads > 1) as wait:
        return _learn(examples, job, Searching(threads, wait), report_needs)


def _learn(
    examples: Examples,
    job: Job,
    searching: Searching,
    report_needs: Callable[[Matrices, Settings], None],
) -> Learnt:
    asked = (job.settings.sources or "trees").split(",")
    if len(asked) > 1 and not isinstance(examples.rows, Strings):
        raise OptionError("`sources` other than trees need rows of text, and these are vectors")
    store_matrices(examples, job)
    matrices, notes = read_matrices(job.disk), list[str]()
    if isinstance(matrices.space, Vocabulary):
        ngrams, rerank = matrices.space.ngrams, job.settings.rerank is not False
        job = job._replace(settings=replace(job.settings, ngrams=ngrams, rerank=rerank))
    counts = _tree_counts(examples, job.settings)
    report_needs(matrices, replace(job.settings, trees=counts[0]))
    job.progress("Features", 1.0)
    orders, fitted = _calibrate(examples, counts, job, searching, notes) or (None, None)
    if orders is None:
        orders = order_labels(matrices.label_rows, "all-rows", job)
    job = _with_trees(job, len(orders))
    used: list[Source] = fitted.sources if fitted else ["trees"]
    parts = {name: train_source(name, examples, orders, job, job.disk) for name in used[1:]}
    file = train_forest(examples, orders, fitted.reranker if fitted else None, job, **parts)
    for name in asked:
        if name not in used:
            reason = _NOTHING_FOR[name] if fitted else "it needs the re-ranker"
            notes.append(f"the source `{name}` is left out, since {reason}")
    usual = choose_settings({"loss": job.settings.loss})
    if file.info.dense and job.settings.prune not in (0, usual.prune):
        notes.append("prune has no effect on dense rows; for a smaller model, use fewer trees")
    if len(examples.numbers) > 1 and _share_weighted(matrices.rows, file) < 0.5:
        notes.append("most rows have no weight left and get one answer; raise cost or lower prune")
    return Learnt(file, notes, describe_gains(used, fitted.figures) if fitted else [])


def _tree_counts(examples: Examples, settings: Settings) -> list[int]:
    """The sizes of forest to try, in turn."""
    is_large = len(examples.numbers) > _FEW_LABELS
    may_have_one = wanted_sources(examples, settings) and settings.rerank and is_large
    return [1] * bool(may_have_one and not isinstance(settings, FixedTrees)) + [settings.trees]


def _with_trees(job: Job, n_trees: int) -> Job:
    return job._replace(settings=replace(job.settings, trees=n_trees))


def _calibrate(
    examples: Examples, tree_counts: list[int], job: Job, searching: Searching, notes: list[str]
) -> tuple[Indices, Fitted] | None:
    """The labels' orders and the re-ranker, if one is asked for and can be fitted."""
    if not job.settings.rerank:
        return None
    trial = plan_trial(examples, read_matrices(job.disk), job.settings.seed)
    if trial is None:
        notes.append(_NO_RERANKER.format(f"it takes {FEWEST_ROWS:,} distinct rows") + UNCALIBRATED)
        return None
    for n_trees in tree_counts:
        own, name = _with_trees(job, n_trees), f"kept-rows-{n_trees}"
        orders = order_labels(for_clustering(read_matrices(job.disk), trial), name, own)
        fitted = fit_reranker(examples, trial, orders, own, searching)
        if fitted is not None and fitted.gain >= _LEAST_GAIN:
            break
    if fitted is None:
        notes.append(
            _NO_RERANKER.format("held-out rows had too few hits, or too few misses") + UNCALIBRATED
        )
        return None
    return orders, fitted


def _share_weighted(rows: VectorRows, file: ModelFile) -> float:
    """The share of some of the rows that have a feature with a weight."""
    weights = file.contents.weights
    if not isinstance(rows, SparseRows) or not isinstance(weights, Weights):
        return 1.0
    offsets = rows.offsets[: min(_SAMPLE_ROWS, file.info.n_rows) + 1]
    is_weighted = np.diff(weights.feature_runs)[rows.indices[: offsets[-1]]] > 0
    return float(np.logical_or.reduceat(is_weighted, offsets[:-1]).mean())
