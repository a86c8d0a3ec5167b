"""Algorithm 1, from examples to a model file. Each step is skipped if its files are there.

1. `store_matrices` turns the rows into features of unit length.
2. `order_labels` makes a vector for each label (`tree/label_vectors`), and clusters those by
   Algorithm 2 (`tree/clustering`).
3. `train_forest` trains each node's classifiers on the rows that are active in it (`shards`), and
   lays out their weights for search (`merging`, `packing`).
"""

from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from model_store.inputs.features import InputColumns, Vocabulary, count_features
from model_store.inputs.rows import count_rows
from model_store.kernels.arrays import DenseRows, Indices, SparseRows
from model_store.model.contents import Contents, edge_cost, write_contents
from model_store.model.forest import AnyWeights
from model_store.model.model_file import ModelFile, open_model
from model_store.model.reranker import Reranker
from trainer.prepare.examples import Examples
from trainer.prepare.matrices import Matrices, make_matrices
from trainer.runtime.arrays_on_disk import (
    LABEL_ROWS,
    LABEL_VECTORS,
    MODEL,
    ORDERS,
    ROWS,
    SHAPE,
    SPACE,
    ArraysOnDisk,
)
from trainer.runtime.job import Job, Task
from trainer.runtime.spill import return_free_memory
from trainer.solving.merging import Columns, join_dense_shards, merge_shards, read_merged
from trainer.solving.packing import pack_forest, pack_labels, trace_paths
from trainer.solving.shards import plan_shards, shard_name, train_shard
from trainer.tree.clustering import cluster_labels, shuffle_labels
from trainer.tree.label_vectors import label_vectors
from trainer.tree.shape import Order, Shape, tree_shape


def store_matrices(examples: Examples, job: Job) -> None:
    disk, parts = job.disk, (SPACE, ROWS, LABEL_ROWS)
    if not disk.names().issuperset(parts):
        return_free_memory()
        matrices = make_matrices(examples, job.settings.ngrams, job.threads, disk.folder)
        for name, part in zip(parts, matrices, strict=True):
            disk.write(name, part)


def read_matrices(disk: ArraysOnDisk) -> Matrices:
    spaces: tuple[type[Vocabulary | InputColumns], ...] = Vocabulary, InputColumns
    space = disk.read(SPACE, *spaces)
    return Matrices(space, disk.read_rows(ROWS), disk.read(LABEL_ROWS, SparseRows))


def order_labels(label_rows: SparseRows, name: str, job: Job) -> Indices:
    """A matrix with a line for each tree: the places of the labels, in the order of its leaves.

    `label_rows` says which of the stored rows make up each label's vector. The result is stored as
    `name`.
    """
    disk, n_labels = job.disk, len(label_rows.offsets) - 1
    if job.settings.split == "random":
        return shuffle_labels(n_labels, job.settings)
    own = disk.inside(f"{name}-splits")
    if name not in disk.names():
        job.progress("Clustering", 0.0)
        if LABEL_VECTORS not in own.names():
            matrices = read_matrices(disk)._replace(label_rows=label_rows)
            own.write(LABEL_VECTORS, label_vectors(matrices, job.threads, own.folder))
            del matrices
        return_free_memory()
        n_features = count_features(read_matrices(disk).space)
        orders = cluster_labels(n_labels, n_features, job._replace(disk=own))
        disk.write(name, Order(orders.ravel()))
    own.discard()
    job.progress("Clustering", 1.0)
    return disk.read(name, Order).labels.reshape(-1, n_labels)


def train_forest(
    examples: Examples, orders: Indices, reranker: Reranker | None, job: Job, **sources: Any
) -> ModelFile:
    """`orders` come from `order_labels`. `sources` are the words and the embeddings, if any."""
    if MODEL not in job.disk.names():
        _write_model(examples, orders, reranker, job, sources)
    # On a thread, so that Ctrl-C need not wait for its checks.
    return job.threads.submit(open_model, job.disk.folder / MODEL).result()


def _write_model(
    examples: Examples,
    orders: Indices,
    reranker: Reranker | None,
    job: Job,
    sources: dict[str, Any],
) -> None:
    disk = job.disk
    matrices = read_matrices(disk)
    settings = replace(job.settings, rerank=reranker is not None)
    if isinstance(matrices.rows, DenseRows):  # a dense matrix gains nothing from zeros
        settings = replace(settings, prune=0.0)
    job = job._replace(settings=settings)
    shape = tree_shape(len(examples.numbers), settings.max_leaf, settings.arity)
    columns, weights = read_merged(disk) or _train_weights(matrices, shape, orders, job)
    forest = pack_forest(shape, examples.numbers[orders], columns, edge_cost(settings))

    # The header holds what was used, so that asking for it and arriving at it give one model.
    used = replace(
        settings,
        ngrams=matrices.space.ngrams if isinstance(matrices.space, Vocabulary) else 0,
        label_text=examples.texts is not None,
    )
    contents = Contents(
        used,
        count_rows(examples.rows),
        matrices.space,
        pack_labels(examples, matrices, reranker),
        forest,
        trace_paths(forest),
        weights,
        reranker,
        **sources,
    )
    write_contents(disk.folder / MODEL, contents)
    disk.remove(name for name in disk.names() if name.startswith(("shard-", "window-")))


def _train_weights(
    matrices: Matrices, shape: Shape, orders: Indices, job: Job
) -> tuple[Columns, AnyWeights]:
    disk, n_features = job.disk, count_features(matrices.space)
    disk.write(SHAPE, shape)
    disk.write(ORDERS, Order(orders.ravel()))
    solve = partial(train_shard, disk, n_features, job.settings)
    plan = plan_shards(shape, orders, np.diff(matrices.label_rows.offsets))
    tasks = [Task(shard_name(span), work, partial(solve, span)) for span, work in plan.items()]
    job.run("Solving", tasks)
    names = [task.name for task in tasks]
    if isinstance(matrices.rows, DenseRows):
        return join_dense_shards(disk, names)
    return merge_shards(names, n_features, job)
