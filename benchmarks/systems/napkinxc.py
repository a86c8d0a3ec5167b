from pathlib import Path
from typing import Any

from napkinxc.models import PLT

from benchmarks.systems import MAX_LEAF, TRAINING_THREADS, TREES, K, Searcher

BULK_ONLY = True  # it reloads its ensemble on every call


def _model(folder: Path, threads: int) -> Any:
    return PLT(str(folder / "model"), ensemble=TREES, max_leaves=MAX_LEAF, threads=threads, seed=0)


def train(x: Any, y: Any, xc_file: Path, folder: Path) -> Any:
    _model(folder, TRAINING_THREADS).fit(x, y)


def save(model: Any, folder: Path) -> None:
    """Training wrote it."""


def load(folder: Path, mode: str) -> Searcher:
    return Searcher(
        prepare=lambda row: row,
        one=lambda row: _model(folder, 1).predict(row, top_k=K),
        many=lambda x, _: _model(folder, 1).predict(x, top_k=K),
        rankings=lambda rankings: rankings,
    )
