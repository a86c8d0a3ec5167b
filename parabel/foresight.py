"""Telling the user what a long run will need, while there is time to act on it."""

import contextlib
import os
import shutil
import warnings
from collections.abc import Callable
from pathlib import Path

from model_store.errors import TrainingWarning
from model_store.settings import Settings
from trainer.needs import expected_needs
from trainer.problem import Problem

_LONG_RUN = 10**9  # bytes of disk; such a run takes about a minute on two cores
_MEMORY_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def foresee(
    folder: Path,
    out: Path | None,
    n_threads: int,
    say: Callable[[str], None],
    problem: Problem,
    settings: Settings,
) -> None:
    """`n_threads` run tasks on this machine, and are none where a cluster does that."""
    needs = expected_needs(problem, settings, n_threads)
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
    if (memory := _memory()) < needs.memory:
        _warn("memory", memory, needs.memory, "use fewer --threads, or --min-label-count")


def _finished_files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("[!.]*") if path.is_file()]


def _memory() -> int:
    """The machine's, or the container's limit."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in map(Path, _MEMORY_LIMITS):
        with contextlib.suppress(OSError, ValueError):
            sizes.append(int(path.read_text()))
    return min(sizes)


def _warn(what: str, room: int, need: int, cure: str) -> None:
    message = f"{what} has room for {_size(room)}, and this may need {_size(need)}; {cure}"
    warnings.warn(message, TrainingWarning, stacklevel=2)


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 10**8 else f"{n_bytes / 1e6:.1f} MB"
