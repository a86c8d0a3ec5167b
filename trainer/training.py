"""Algorithm 1, from a posed problem to a model file."""

from concurrent.futures import Executor, as_completed
from pathlib import Path

from msgspec.structs import replace

from model_store.contents import Contents, edge_cost, write_contents
from model_store.features import Vocabulary, count_features
from model_store.settings import Settings
from trainer import shards
from trainer.clustering import cluster_labels
from trainer.label_vectors import label_vectors
from trainer.packing import pack_forest, pack_weights
from trainer.problem import Problem
from trainer.progress import Progress, silent
from trainer.shape import tree_shape
from trainer.workspace import LABEL_ROWS, LABEL_VECTORS, ORDERS, ROWS, SHAPE, Workspace


def train_forest(
    problem: Problem,
    settings: Settings,
    folder: Path,
    executor: Executor,
    progress: Progress = silent,
) -> Path:
    """Train with `folder` for scratch files, and give the path of the model in it."""
    workspace, n_features = Workspace(folder), count_features(problem.space)
    numbers, counts = problem.label_counts
    progress("Clustering", 0.0)
    workspace.write(ROWS, problem.rows)
    workspace.write(LABEL_ROWS, problem.label_rows)
    workspace.write(LABEL_VECTORS, label_vectors(workspace, n_features, executor))
    orders = cluster_labels(workspace, n_features, settings, executor, progress)

    shape = tree_shape(len(numbers), settings.max_leaf, settings.arity)
    workspace.write(SHAPE, shape)
    workspace.write(ORDERS, shards.Orders(orders.ravel()))
    plan = shards.plan_shards(shape, orders, counts)
    trained = _train_shards(workspace, n_features, settings, plan, executor, progress)

    # The header holds what was used, so that asking for it and arriving at it give one model.
    ngrams = problem.space.ngrams if isinstance(problem.space, Vocabulary) else 0
    contents = Contents(
        replace(settings, ngrams=ngrams),
        len(problem.rows.offsets) - 1,
        problem.space,
        problem.labels,
        problem.label_counts,
        pack_forest(shape, numbers[orders], trained, edge_cost(settings)),
        pack_weights(trained, n_features, folder / "runs", progress),
    )
    write_contents(folder / "model", contents)
    return folder / "model"


def _train_shards(
    workspace: Workspace,
    n_features: int,
    settings: Settings,
    plan: dict[range, int],
    executor: Executor,
    progress: Progress,
) -> list[shards.Shard]:
    progress("Solving", 0.0)
    tasks = {
        executor.submit(shards.train_shard, workspace, n_features, settings, blocks): work
        for blocks, work in sorted(plan.items(), key=lambda item: -item[1])
    }
    done, total = 0, sum(plan.values())
    for task in as_completed(tasks):
        task.result()
        done += tasks[task]
        progress("Solving", done / total)
    return [workspace.read(shards.shard_name(blocks), shards.Shard) for blocks in plan]
