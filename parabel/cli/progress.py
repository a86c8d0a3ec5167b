"""What a person sees on standard error while they wait."""

import contextlib
import functools
import sys
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from model_store.kernels.jit import announce_first_compile
from trainer.runtime.progress import Progress


@contextlib.contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage, if standard error is a terminal."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    stages: dict[str, TaskID] = {}

    def advance(stage: str, share: float) -> None:
        if stage not in stages:
            stages[stage] = bars.add_task(stage, total=1.0)
        bars.update(stages[stage], completed=share)

    with Bars(*columns, console=console, disable=not console.is_terminal) as bars:
        yield advance


@functools.cache
def announce_compiling() -> None:
    announce_first_compile(lambda notice: print(notice, file=sys.stderr, flush=True))
