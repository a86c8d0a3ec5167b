"""Estimating what a run will need, and telling the user while there is time to act on it."""

import shutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from model_store.errors import TrainingWarning
from model_store.inputs.features import Vocabulary, count_features
from model_store.kernels.arrays import DenseRows
from model_store.model.settings import Settings, choose_settings
from trainer.prepare.matrices import Matrices, summed_entries
from trainer.runtime.allowance import count_memory

_LONG_RUN = 10**9  # bytes of disk; such a run takes about a minute on two cores


class Needs(NamedTuple):
    """In bytes."""

    model: int
    disk: int  # of the work folder at its fullest
    memory: int  # of this process, without its mapped files
    task: int  # the memory of the largest task, which solves a root


def _expected_needs(matrices: Matrices, settings: Settings, n_threads: int) -> Needs:
    """The constants are fitted to runs on real and synthetic data."""
    n_rows, n_features = len(matrices.rows.offsets) - 1, count_features(matrices.space)
    entries = np.diff(summed_entries(matrices))
    n_columns, n_roots = settings.trees * len(entries), min(n_threads, settings.trees)
    weights = n_columns * n_features
    if isinstance(matrices.rows, DenseRows):
        rows, clustering = matrices.rows.values.nbytes, 8 * len(entries) * n_features
    else:
        usual = choose_settings({"loss": settings.loss}).prune
        kept = 1.4 * usual / (settings.prune + 0.4 * usual)  # 1 at the default `prune`
        weights = min(weights, int(18 * settings.trees * kept * (entries**0.75).sum()))
        rows = 2 * matrices.rows.values.nbytes
        clustering = 6 * int(np.minimum(entries, n_features).sum()) * (1 + (n_roots or 3))
    model, task = weights + 16 * n_columns, 110 * n_rows + 100 * n_features
    own = 200_000_000 + 50 * len(matrices.label_rows.indices) + 60 * n_columns
    disk = (2 if settings.rerank else 1) * rows + max(clustering, int(2.3 * model))
    if isinstance(matrices.space, Vocabulary) and settings.rerank and settings.sources != "trees":
        n_pieces = min(n_features, 2**18)  # of the embeddings, which may yet be left out
        model += 200 * len(entries) + 140 * n_pieces
        disk, own = disk + 700 * len(entries) + 1000 * n_pieces, own + 1000 * n_pieces
    return Needs(model, disk, own + n_roots * task, task)


def report_needs(
    folder: Path,
    out: Path | None,
    n_threads: int,
    say: Callable[[str], None],
    matrices: Matrices,
    settings: Settings,
) -> None:
    """`n_threads` is how many threads run tasks on this machine, which is 0 with a cluster."""
    needs = _expected_needs(matrices, settings, n_threads)
    if needs.disk >= _LONG_RUN:
        on_workers = f" and {_size(needs.task)} for each worker's thread" * (n_threads == 0)
        say(
            f"Expect a model of about {_size(needs.model)}. Training needs about "
            f"{_size(needs.disk)} of disk, and {_size(needs.memory)} of memory{on_workers}."
        )
    held = sum(path.stat().st_size for path in _finished_files(folder))
    if (room := shutil.disk_usage(folder).free + held) < needs.disk:
        _warn("the work folder's disk", room, needs.disk, "name a larger one with --work-dir")
    if out is not None and (room := shutil.disk_usage(out.resolve().parent).free) < needs.model:
        _warn(f"the disk of {out}", room, needs.model, "name another --out")
    if (memory := count_memory()) < needs.memory:
        _warn("memory", memory, needs.memory, "use fewer --threads, or --min-label-count")


def _finished_files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("[!.]*") if path.is_file()]


def _warn(what: str, room: int, need: int, cure: str) -> None:
    message = f"{what} has room for {_size(room)}, and this may need {_size(need)}; {cure}"
    warnings.warn(message, TrainingWarning, stacklevel=2)


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 10**8 else f"{n_bytes / 1e6:.1f} MB"
