"""What a worker checks before it opens a task: that it has this Parabel, and the work folder."""

import pickle
from collections.abc import Callable

from parabel.release import release

UNFIT = "unfit worker: "  # starts a `RuntimeError`, since the worker may lack our own errors

Guarded = Callable[[bytes | None], None]  # takes a pickled task, or None only to check


def guard(marker: str) -> Guarded:
    """Dask sends a nested function as code, so it runs where there is no Parabel, or another."""
    ours = f"Parabel {release()}"

    def parabel_task(task: bytes | None) -> None:
        import os
        import socket

        def unfit(problem: str) -> RuntimeError:
            return RuntimeError(f"{UNFIT}a worker on {socket.gethostname()} {problem}")

        try:
            from parabel.release import release as their_release

            theirs = f"Parabel {their_release()}"
        except ImportError:
            theirs = "no Parabel that takes tasks"
        if theirs != ours:
            raise unfit(
                f"has {theirs}, and this is {ours}; install this one there, in the same way, and "
                "restart it"
            )
        if not os.access(marker, os.W_OK):
            raise unfit(
                "cannot see or cannot write in the work folder; --work-dir must be on storage that "
                "all workers share, at the same path and as the same user"
            )
        if task is not None:
            pickle.loads(task)()

    return parabel_task
