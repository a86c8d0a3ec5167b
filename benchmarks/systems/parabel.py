from pathlib import Path
from typing import Any

import numpy as np

import parabel
from benchmarks.systems import BEAM, MAX_LEAF, TRAINING_THREADS, TREES, K, Searcher


def train(x: Any, y: Any, xc_file: Path, folder: Path) -> Any:
    return parabel.train(x, y, trees=TREES, max_leaf=MAX_LEAF, threads=TRAINING_THREADS)


def save(model: Any, folder: Path) -> None:
    model.save(folder / "model")


def load(folder: Path, mode: str) -> Searcher:
    model = parabel.load(folder / "model")
    return Searcher(
        prepare=lambda row: row if isinstance(row, np.ndarray) else (row.indices, row.data),
        one=lambda row: model.predict(row, K, beam=BEAM),
        many=lambda x, _: model.predict_many(x, K, beam=BEAM, threads=1),
        rankings=lambda ranking: ranking.indices.tolist(),
        many_on_two=lambda x: model.predict_many(x, K, beam=BEAM, threads=2),
    )
