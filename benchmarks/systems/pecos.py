from pathlib import Path
from typing import Any

import numpy as np
from pecos.xmc import Indexer, LabelEmbeddingFactory
from pecos.xmc.xlinear.model import XLinearModel

from benchmarks.systems import BEAM, MAX_LEAF, TRAINING_THREADS, TREES, K, Searcher


def train(x: Any, y: Any, xc_file: Path, folder: Path) -> Any:
    threads = {"threads": TRAINING_THREADS}
    vectors = LabelEmbeddingFactory.create(y, x, method="pifa", **threads)
    indexes = (
        Indexer.gen(vectors, "hierarchicalkmeans", max_leaf_size=MAX_LEAF, seed=seed, **threads)
        for seed in range(TREES)
    )
    return [XLinearModel.train(x, y, C=index, **threads) for index in indexes]


def save(models: Any, folder: Path) -> None:
    for tree, model in enumerate(models):
        model.save(str(folder / f"model/{tree}"))
        XLinearModel.compile_mmap_model(
            str(folder / f"model/{tree}"), str(folder / f"mapped/{tree}")
        )


def load(folder: Path, mode: str) -> Searcher:
    name = "mapped" if mode == "mapped" else "model"
    options = {"lazy_load": True} if mode == "mapped" else {"weight_matrix_type": mode.upper()}
    models = [
        XLinearModel.load(str(folder / f"{name}/{tree}"), is_predict_only=True, **options)
        for tree in range(TREES)
    ]

    def summed(x: Any) -> Any:
        # Twice K from each tree, since a label's sum may rest on a tree where it is not in the top.
        first, *others = (
            model.predict(x, beam_size=BEAM, only_topk=2 * K, threads=1) for model in models
        )
        return sum(others, first)

    def best(row: Any) -> list[int]:
        return row.indices[np.argsort(-row.data, kind="stable")[:K]].tolist()

    return Searcher(
        prepare=lambda row: row.reshape(1, -1),
        one=lambda row: best(summed(row)),
        many=lambda x, _: summed(x),
        rankings=lambda scores: list(map(best, scores)),
    )
