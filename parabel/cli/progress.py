"""What a person sees on standard error while they wait."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from typing import Any

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from trainer.progress import Progress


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


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        _say_compiling()

    def on_end(self, _: Any) -> None:
        pass


@functools.cache
def _say_compiling() -> None:
    print("Compiling for this CPU. Later runs skip this.", file=sys.stderr, flush=True)


def announce_compiling() -> None:
    """Say so, once, if a kernel turns out not to be in the cache."""
    event.register("numba:compile", _CompileNotice())
