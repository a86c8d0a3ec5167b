"""Algorithm 1, from a posed problem to a model file."""

from collections.abc import Sequence
from concurrent.futures import Executor, as_completed
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from model_store.arrays import DenseRows, Floats, Indices
from model_store.contents import Contents, edge_cost, write_contents
from model_store.features import Vocabulary, count_features
from model_store.forest import AnyWeights
from model_store.rows import count_rows
from model_store.settings import Settings
from trainer import shards
from trainer.clustering import cluster_labels, shuffle_labels
from trainer.examples import Examples
from trainer.label_vectors import label_vectors
from trainer.packing import (
    pack_dense_weights,
    pack_forest,
    pack_reranker,
    pack_weights,
    trace_paths,
)
from trainer.problem import Problem
from trainer.progress import Progress, silent
from trainer.shape import tree_shape
from trainer.workspace import LABEL_ROWS, LABEL_VECTORS, ORDERS, ROWS, SHAPE, Workspace


class Job(NamedTuple):
    settings: Settings
    folder: Path  # for scratch files
    executor: Executor
    progress: Progress = silent


def order_labels(problem: Problem, job: Job) -> Indices:
    """Trees by labels: each tree's labels, by their places, in the order of its leaves."""
    if job.settings.split == "random":
        return shuffle_labels(len(problem.label_rows.offsets) - 1, job.settings)
    job.progress("Clustering", 0.0)
    workspace, n_features = _write_problem(problem, job), count_features(problem.space)
    workspace.write(LABEL_VECTORS, label_vectors(workspace, n_features, job.executor))
    return cluster_labels(workspace, n_features, job.settings, job.executor, job.progress)


def train_forest(
    examples: Examples, problem: Problem, orders: Indices, network: Floats | None, job: Job
) -> Path:
    """Gives the path of the model, in the job's folder. `network` is its re-ranker's."""
    job.progress("Solving", 0.0)
    workspace, n_features = _write_problem(problem, job), count_features(problem.space)
    if is_dense := isinstance(problem.rows, DenseRows):  # where a zero takes as much room and time
        job = job._replace(settings=replace(job.settings, prune=0.0))
    settings = job.settings
    shape = tree_shape(len(examples.numbers), settings.max_leaf, settings.arity)
    workspace.write(SHAPE, shape)
    workspace.write(ORDERS, shards.Orders(orders.ravel()))
    plan = shards.plan_shards(shape, orders, np.diff(problem.label_rows.offsets))
    _train_shards(workspace, n_features, plan, job)
    trained, weights = _pack_shards(workspace, n_features, list(plan), is_dense, job)
    forest = pack_forest(shape, examples.numbers[orders], trained, edge_cost(settings))

    # The header holds what was used, so that asking for it and arriving at it give one model.
    used = replace(
        settings,
        ngrams=problem.space.ngrams if isinstance(problem.space, Vocabulary) else 0,
        label_text=examples.texts is not None,
        rerank=network is not None,
    )
    contents = Contents(
        used,
        count_rows(examples.rows),
        problem.space,
        examples.labels,
        examples.label_counts,
        examples.names,
        forest,
        trace_paths(forest),
        weights,
        None if network is None else pack_reranker(examples, problem, network),
    )
    write_contents(job.folder / "model", contents)
    return job.folder / "model"


def _write_problem(problem: Problem, job: Job) -> Workspace:
    workspace = Workspace(job.folder)
    workspace.write(ROWS, problem.rows)
    workspace.write(LABEL_ROWS, problem.label_rows)
    return workspace


def _train_shards(workspace: Workspace, n_features: int, plan: dict[range, int], job: Job) -> None:
    tasks = {
        job.executor.submit(shards.train_shard, workspace, n_features, job.settings, blocks): work
        for blocks, work in sorted(plan.items(), key=lambda item: -item[1])
    }
    done, total = 0, sum(plan.values())
    for task in as_completed(tasks):
        task.result()
        done += tasks[task]
        job.progress("Solving", done / total)


def _pack_shards(
    workspace: Workspace, n_features: int, spans: list[range], is_dense: bool, job: Job
) -> tuple[Sequence[shards.Shard | shards.DenseShard], AnyWeights]:
    names, spill = map(shards.shard_name, spans), job.folder / "weights"
    if is_dense:
        dense = [workspace.read(name, shards.DenseShard) for name in names]
        return dense, pack_dense_weights(dense, spill, job.progress)
    sparse = [workspace.read(name, shards.Shard) for name in names]
    return sparse, pack_weights(sparse, n_features, spill, job.progress)
