"""Choosing the sources and fitting the re-ranker, on rows that a trial model has not seen.

The service describes that model's candidates for the trainer, just as it will in search.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from model_store.inputs.rows import Rows, count_rows
from model_store.inputs.strings import Strings
from model_store.kernels.arrays import Indices, Longs, Mask, Reals
from model_store.model.contents import Contents
from model_store.model.reranker import FORMAT_1_INPUTS, Reranker, make_reranker
from model_store.model.settings import SOURCES, Source
from parabel.pipeline.sources import choose_inputs, train_source, wanted_sources, with_source
from service.engine.searcher import Searcher
from trainer.prepare.examples import Examples, take_rows
from trainer.reranker.judging import Candidates, judge
from trainer.reranker.network import PLAIN, CandidateInputs, fit_network, fit_wide_network
from trainer.reranker.noise import JUNK, Noisy, add_noise
from trainer.reranker.ramp import add_ramp, find_knee
from trainer.reranker.trial import Trial, spare_labels, trial_examples
from trainer.runtime.job import Job
from trainer.runtime.randomness import derive_seed
from trainer.runtime.sparse import as_scipy
from trainer.solving.forest import store_matrices, train_forest

_STAGE = "Re-ranker"


class Searching(NamedTuple):
    """What training needs in order to search with its trial model."""

    threads: int
    wait: Callable[[], object]  # until the kernel is compiled


class Fitted(NamedTuple):
    reranker: Reranker
    # For each of `SOURCES`: whether it is used, and P@1 and R@10 on the held-out rows with it and
    # those before it that are used. Both are NaN for a source that was not judged.
    is_used: Indices
    figures: Reals

    @property
    def sources(self) -> list[Source]:
        return [name for name, is_used in zip(SOURCES, self.is_used, strict=True) if is_used]

    @property
    def gain(self) -> float:
        """What the other sources add to the trees: the mean of that in P@1 and that in R@10."""
        used = self.figures.reshape(-1, 2)[self.is_used > 0]
        return float((used[-1] - used[0]).mean())


def fit_reranker(
    examples: Examples, trial: Trial, orders: Indices, job: Job, searching: Searching
) -> Fitted | None:
    """None if the held-out rows have too few hits or too few misses."""

    def progress(stage: str, share: float) -> None:
        start, stop = {"Solving": (0, 0.5), "Embeddings": (0.6, 0.9)}.get(stage, (0, 0))
        if stop:
            job.progress(_STAGE, start + (stop - start) * share)

    job.progress(_STAGE, 0.0)
    inner = job._replace(disk=job.disk.inside(f"trial-{len(orders)}"), progress=progress)
    if (name := f"network-{len(orders)}") not in job.disk.names():
        job.disk.write(name, _fit(examples, trial, orders, job, inner, searching))
    inner.disk.discard()
    job.progress(_STAGE, 1.0)
    fitted = job.disk.read(name, Fitted)
    return fitted if len(fitted.reranker.inputs) else None


def _fit(
    examples: Examples, trial: Trial, orders: Indices, job: Job, inner: Job, searching: Searching
) -> Fitted:
    # The trial has its own vocabulary, since a term that held-out rows keep in would flatter them.
    rest = trial_examples(examples, trial).spilled(inner.disk.folder)
    store_matrices(rest, inner)
    trees = train_forest(rest, orders, make_reranker(FORMAT_1_INPUTS), inner).contents
    asked, seed = job.settings.sources, derive_seed(job.settings.seed, "rerank")
    wanted = wanted_sources(examples, job.settings)
    parts = {name: train_source(name, rest, orders, inner, job.disk) for name in wanted}
    searching.wait()
    held = _Held(examples, trial, seed, searching.threads)
    figures = np.full((len(SOURCES), 2), np.nan)
    model, reranker, knee = trees, None, None
    if wanted:
        candidates = held.describe(model)
        best = held.judge(candidates, job, figures[0])
        for i, name in enumerate(SOURCES[1:], 1):
            if (part := parts.get(name)) is not None:
                more = with_source(model, part)
                its = held.describe(more)
                score = held.judge(its, job, figures[i])
                if asked is not None or score > best:
                    model, candidates, best = more, its, score
        if not model.has_only_trees:
            names, _, lines, weights = candidates
            n_pairs, knee = len(examples.label_rows.indices), held.find_knee(candidates)
            reranker = fit_wide_network(
                names, lines, weights, seed, n_pairs, job.threads, knee is not None
            )
    if reranker is None:
        model, candidates = trees, held.describe_plainly(trees)
        (names, _, lines, weights), knee = candidates, held.find_knee(candidates)
        effort = PLAIN._replace(has_spare=knee is not None)
        reranker = fit_network(names, lines, weights, seed, effort)
    if reranker is not None and knee is not None:
        add_ramp(reranker, knee)
    is_used = np.array([name in model.sources for name in SOURCES], np.uint32)
    return Fitted(reranker or make_reranker([]), is_used, figures.ravel())


class _Held:
    """The rows that are held out, and their labels."""

    def __init__(self, examples: Examples, trial: Trial, seed: int, threads: int) -> None:
        self._examples, self._trial, self._seed, self._threads = examples, trial, seed, threads
        self._rows = take_rows(examples.rows, trial.sample)
        truth = as_scipy(examples.label_rows, count_rows(examples.rows))
        self._truth = truth[:, trial.sample].tocsc()

    def describe_plainly(self, model: Contents) -> Candidates:
        """The candidates of the real rows alone, which is what a model of only trees takes."""
        origins = np.arange(len(self._trial.sample))
        return self._describe(model, self._rows, origins, self._trial.is_hidden)

    def describe(self, model: Contents) -> Candidates:
        """The candidates of the real rows, of misspelt copies of them, and of some junk."""
        is_left_out = self._trial.is_hidden | spare_labels(self._examples, self._trial, self._seed)
        return self._describe(model, *self._noisy, is_left_out)

    def find_knee(self, candidates: Candidates) -> float | None:
        return find_knee(candidates, len(self._trial.sample), self._examples.label_rows.values)

    def judge(self, candidates: Candidates, job: Job, figures: Reals) -> float:
        """One figure for all the rows. It writes the real rows' P@1 and R@10 to `figures`."""
        origins = self._noisy.origins
        n_true = np.diff(self._truth.indptr)[origins]
        folds = np.where(origins == JUNK, np.arange(len(origins)), origins)
        by_row = judge(candidates, folds, n_true, self._seed, job.threads)
        if by_row is None:
            return 0.0
        figures[:] = by_row[: len(self._trial.sample)].mean(axis=0)
        return float(by_row.mean())

    @functools.cached_property
    def _noisy(self) -> Noisy:
        assert isinstance(self._rows, Strings)
        return add_noise(self._rows, self._seed)

    def _describe(self, model: Contents, rows: Rows, origins: Longs, left_out: Mask) -> Candidates:
        names = choose_inputs(model)
        searcher = Searcher(model._replace(reranker=make_reranker(names)))
        labels, inputs = searcher.describe_candidates(rows, self._threads)
        places = model.labels.places(labels.ravel())
        lines = CandidateInputs(inputs, np.flatnonzero((places >= 0) & ~left_out[places]))
        which, places = lines.which // labels.shape[1], places[lines.which]
        weights = np.zeros(len(which), np.float32)
        if len(which):
            weights[:] = self._truth[places, origins[which]].A1 * (origins[which] != JUNK)
        return Candidates(names, which, lines, weights)
