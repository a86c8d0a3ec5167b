"""Algorithm 1, from examples to a model file. Each step is skipped if its files are there."""

from functools import partial

import numpy as np
from msgspec.structs import replace

from model_store.inputs.features import InputColumns, Vocabulary, count_features
from model_store.inputs.rows import count_rows
from model_store.kernels.arrays import DenseRows, Floats, Indices, SparseRows
from model_store.model.contents import Contents, edge_cost, write_contents
from model_store.model.forest import AnyWeights
from model_store.model.model_file import ModelFile, open_model
from trainer.prepare.examples import Examples
from trainer.prepare.matrices import Problem, pose_problem
from trainer.runtime.arrays_on_disk import (
    LABEL_ROWS,
    LABEL_VECTORS,
    MODEL,
    ORDERS,
    ROWS,
    SHAPE,
    SPACE,
    Workspace,
)
from trainer.runtime.job import Job, Task
from trainer.runtime.spill import return_free_memory
from trainer.solving.merging import Columns, join_dense_shards, merge_shards, read_merged
from trainer.solving.packing import pack_forest, pack_reranker, trace_paths
from trainer.solving.shards import plan_shards, shard_name, train_shard
from trainer.tree.clustering import cluster_labels, shuffle_labels
from trainer.tree.label_vectors import label_vectors
from trainer.tree.shape import Order, Shape, tree_shape


def store_problem(examples: Examples, job: Job) -> None:
    workspace, parts = job.workspace, (SPACE, ROWS, LABEL_ROWS)
    if not workspace.names().issuperset(parts):
        return_free_memory()
        problem = pose_problem(examples, job.settings.ngrams, job.threads, workspace.folder)
        for name, part in zip(parts, problem, strict=True):
            workspace.write(name, part)


def read_problem(workspace: Workspace) -> Problem:
    spaces: tuple[type[Vocabulary | InputColumns], ...] = Vocabulary, InputColumns
    space = workspace.read(SPACE, *spaces)
    return Problem(space, workspace.read_rows(ROWS), workspace.read(LABEL_ROWS, SparseRows))


def order_labels(label_rows: SparseRows, name: str, job: Job) -> Indices:
    """Trees by labels: each tree's labels, by their places, in the order of its leaves.

    They are clustered by these rows of the stored problem, and the result is stored as `name`.
    """
    workspace, n_labels = job.workspace, len(label_rows.offsets) - 1
    if job.settings.split == "random":
        return shuffle_labels(n_labels, job.settings)
    own = workspace.inside(f"{name}-splits")
    if name not in workspace.names():
        job.progress("Clustering", 0.0)
        if LABEL_VECTORS not in own.names():
            problem = read_problem(workspace)._replace(label_rows=label_rows)
            own.write(LABEL_VECTORS, label_vectors(problem, job.threads, own.folder))
            del problem
        return_free_memory()
        n_features = count_features(read_problem(workspace).space)
        orders = cluster_labels(n_labels, n_features, job._replace(workspace=own))
        workspace.write(name, Order(orders.ravel()))
    own.discard()
    job.progress("Clustering", 1.0)
    return workspace.read(name, Order).labels.reshape(-1, n_labels)


def train_forest(
    examples: Examples, orders: Indices, network: Floats | None, job: Job
) -> ModelFile:
    """`network` is its re-ranker's."""
    if MODEL not in job.workspace.names():
        _write_model(examples, orders, network, job)
    # On a thread, so that Ctrl-C need not wait for its checks.
    return job.threads.submit(open_model, job.workspace.folder / MODEL).result()


def _write_model(examples: Examples, orders: Indices, network: Floats | None, job: Job) -> None:
    workspace = job.workspace
    problem = read_problem(workspace)
    if isinstance(problem.rows, DenseRows):  # where a zero takes as much room and time
        job = job._replace(settings=replace(job.settings, prune=0.0))
    settings = job.settings
    shape = tree_shape(len(examples.numbers), settings.max_leaf, settings.arity)
    columns, weights = read_merged(workspace) or _train_weights(problem, shape, orders, job)
    forest = pack_forest(shape, examples.numbers[orders], columns, edge_cost(settings))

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
    write_contents(workspace.folder / MODEL, contents)
    workspace.remove(name for name in workspace.names() if name.startswith(("shard-", "window-")))


def _train_weights(
    problem: Problem, shape: Shape, orders: Indices, job: Job
) -> tuple[Columns, AnyWeights]:
    workspace, n_features = job.workspace, count_features(problem.space)
    workspace.write(SHAPE, shape)
    workspace.write(ORDERS, Order(orders.ravel()))
    solve = partial(train_shard, workspace, n_features, job.settings)
    plan = plan_shards(shape, orders, np.diff(problem.label_rows.offsets))
    tasks = [Task(shard_name(span), work, partial(solve, span)) for span, work in plan.items()]
    job.run("Solving", tasks)
    names = [task.name for task in tasks]
    if isinstance(problem.rows, DenseRows):
        return join_dense_shards(workspace, names)
    return merge_shards(names, n_features, job)
