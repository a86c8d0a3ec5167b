from pathlib import Path
from typing import Any

import numpy as np
import omikuji

from benchmarks.systems import BEAM, MAX_LEAF, TRAINING_THREADS, TREES, K, Searcher


def train(x: Any, y: Any, xc_file: Path, folder: Path) -> Any:
    settings = omikuji.Model.default_hyper_param()
    settings.n_trees, settings.min_branch_size = TREES, MAX_LEAF
    return omikuji.Model.train_on_data(str(xc_file), settings, n_threads=TRAINING_THREADS)


def save(model: Any, folder: Path) -> None:
    model.save(str(folder / "model"))


def load(folder: Path, mode: str) -> Searcher:
    model = omikuji.Model.load(str(folder / "model"))
    if mode == "densified":
        model.densify_weights(0.05)
    model.init_prediction_thread_pool(1)

    def one(pairs: Any) -> Any:
        return model.predict(pairs, beam_size=BEAM, top_k=K)

    def prepare(row: Any) -> list[tuple[int, float]]:
        if isinstance(row, np.ndarray):
            return list(enumerate(row.tolist()))
        return list(zip(row.indices.tolist(), row.data.tolist(), strict=True))

    return Searcher(
        prepare=prepare,
        one=one,
        many=lambda _, rows: list(map(one, rows)),
        rankings=lambda answers: [[label for label, _ in answer] for answer in answers],
    )
