"""What a run is expected to need."""

from typing import NamedTuple

import numpy as np

from model_store.arrays import DenseRows
from model_store.features import count_features
from model_store.settings import Settings, choose_settings
from trainer.label_vectors import summed_entries
from trainer.problem import Problem


class Needs(NamedTuple):
    """In bytes."""

    model: int
    disk: int  # of the work folder at its fullest
    memory: int  # of this process, without its mapped files
    task: int  # the memory of the largest task, which solves a root


def expected_needs(problem: Problem, settings: Settings, n_threads: int) -> Needs:
    """The constants are fitted to runs on real and synthetic data."""
    n_rows, n_features = len(problem.rows.offsets) - 1, count_features(problem.space)
    entries = np.diff(summed_entries(problem))
    n_columns, n_roots = settings.trees * len(entries), min(n_threads, settings.trees)
    weights = n_columns * n_features
    if isinstance(problem.rows, DenseRows):
        rows, clustering = problem.rows.values.nbytes, 8 * len(entries) * n_features
    else:
        usual = choose_settings({"loss": settings.loss}).prune
        kept = 1.4 * usual / (settings.prune + 0.4 * usual)  # beside what the default keeps
        weights = min(weights, int(18 * settings.trees * kept * (entries**0.75).sum()))
        rows = 2 * problem.rows.values.nbytes
        clustering = 6 * int(np.minimum(entries, n_features).sum()) * (1 + (n_roots or 3))
    model, task = weights + 16 * n_columns, 110 * n_rows + 100 * n_features
    own = 200_000_000 + 50 * len(problem.label_rows.indices) + 60 * n_columns
    disk = (2 if settings.rerank else 1) * rows + max(clustering, int(2.3 * model))
    return Needs(model, disk, own + n_roots * task, task)
