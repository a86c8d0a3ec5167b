"""Running the trainer's tasks on a Dask cluster, which does the scheduling and the retries."""

import contextlib
import importlib.util
import logging
import pickle
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from model_store.errors import ClusterError, OptionError
from parabel.release import release
from trainer.scratch import writing_scratch

_CONNECT_SECONDS, _WORKER_SECONDS, _CHECK_SECONDS = 10, 15, 15
_RETRIES = 2  # of a task that raises; Dask counts the deaths of workers apart
_UNFIT = "unfit worker: "

Result = TypeVar("Result")


@contextlib.contextmanager
def cluster_workers(address: str, folder: Path) -> Iterator[Executor]:
    """Every worker must have this Parabel, and see `folder` at the same path."""
    if importlib.util.find_spec("distributed") is None:
        raise OptionError("--scheduler needs Dask; install Parabel's `dask` extra")
    marker = folder / secrets.token_hex(8)
    with writing_scratch(folder):
        marker.touch()
    guarded = _guard(release(), str(marker))
    with _quietly(), _connect(address) as client, _explaining(address):
        _check_workers(client, address, guarded)
        yield _Guarded(client, guarded)


class _Guarded(Executor):
    """Tasks travel as bytes, which a worker opens only once it is known to be fit."""

    def __init__(self, client: Any, guarded: Callable[[bytes], Any]) -> None:
        self._client, self._guarded = client, guarded
        self._executor: Executor = client.get_executor(pure=False, retries=_RETRIES)

    def submit(self, task: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        if self._client.status != "running":  # the scheduler went while no task was out
            raise CancelledError
        return self._executor.submit(self._guarded, pickle.dumps(partial(task, *args, **kwargs)))


def _guard(ours: str, marker: str) -> Callable[[bytes | None], Any]:
    """Dask sends a nested function as code, so it runs where there is no Parabel, or another."""

    def parabel_task(task: bytes | None) -> Any:
        import os
        import socket

        def unfit(problem: str) -> RuntimeError:
            return RuntimeError(f"{_UNFIT}a worker on {socket.gethostname()} {problem}")

        try:
            from parabel.release import release as their_release

            theirs = f"Parabel {their_release()}"
        except ImportError:
            theirs = "no Parabel that takes tasks"
        if theirs != f"Parabel {ours}":
            raise unfit(f"has {theirs}, and this is {ours}; install this one there and restart it")
        if not os.access(marker, os.W_OK):
            raise unfit(
                "cannot see or cannot write in the work folder; --work-dir must be on storage that "
                "all workers share, at the same path and as the same user"
            )
        return task and pickle.loads(task)()

    return parabel_task


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Dask logs pages about a failure that it also raises."""
    importlib.import_module("distributed")  # which sets the levels
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client", "tornado")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.CRITICAL + 1)
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _connect(address: str) -> Any:
    import distributed

    class Client(distributed.Client):  # type: ignore[misc]
        def start(self, **options: Any) -> None:
            """Dask's own timeout leaves out the handshake, which a frozen scheduler never ends."""
            try:
                super().start(callback_timeout=_CONNECT_SECONDS + 1, **options)
            except BaseException:
                self.close(timeout=1)
                raise

    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # an address, a socket, a handshake and TLS each fail their own way
        raise ClusterError(
            f"{address}: no Dask scheduler answers ({_reason(error)}); start `dask scheduler`, and "
            "give its address as tcp://HOST:PORT or tls://HOST:PORT"
        ) from None


def _check_workers(client: Any, address: str, guarded: Callable[[None], Any]) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise ClusterError(
            f"{address}: the scheduler has no workers; start `dask worker {address}`"
        ) from None
    try:
        client.run(guarded, None, callback_timeout=_CHECK_SECONDS)
    except TimeoutError:
        raise ClusterError(f"{address}: a worker does not answer; restart it") from None


@contextlib.contextmanager
def _explaining(address: str) -> Iterator[None]:
    import distributed
    from distributed.comm import CommClosedError

    try:
        yield
    except distributed.KilledWorker:
        raise ClusterError(
            f"{address}: every worker that took one task died; give workers more memory and "
            "`--memory-limit 0`, then run this again to resume"
        ) from None
    except (CancelledError, CommClosedError):
        raise ClusterError(
            f"{address}: the scheduler has gone; start it, then run this again to resume"
        ) from None
    except RuntimeError as error:
        if not str(error).startswith(_UNFIT):
            raise
        raise ClusterError(f"{address}: {str(error).removeprefix(_UNFIT)}") from None


def _reason(error: BaseException) -> str:
    """Dask's words for the first cause, without the object that it names before them."""
    words = str(error.__cause__ or error).partition("\n")[0]
    return words.rpartition(">: ")[2][-120:] or "it timed out"
