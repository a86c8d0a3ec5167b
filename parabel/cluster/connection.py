"""Reaching a scheduler, and finding what is wrong with its workers before any data is read."""

import contextlib
import importlib.util
import logging
import platform
import secrets
from collections.abc import Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from model_store.errors import ClusterError, OptionError
from parabel.cluster.executor import ClusterExecutor, explained, scheduler_gone
from parabel.cluster.guard import Guarded, guard
from trainer.runtime.scratch import writing_scratch

_CONNECT_SECONDS, _WORKER_SECONDS, _CHECK_SECONDS = 10, 15, 15
_PYTHON = platform.python_version().rpartition(".")[0]


@contextlib.contextmanager
def cluster_workers(address: str, folder: Path) -> Iterator[Executor]:
    """Every worker must have this Parabel, and see `folder` at the same path."""
    if importlib.util.find_spec("distributed") is None:
        raise OptionError("--scheduler needs Dask; install Parabel's `dask` extra")
    marker = folder / secrets.token_hex(8)
    with writing_scratch(folder):
        marker.touch()
    guarded = guard(str(marker))
    with _quietly(), _connect(address) as client:
        _check_workers(client, address, guarded)
        yield ClusterExecutor(client, address, guarded)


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


def _check_workers(client: Any, address: str, guarded: Guarded) -> None:
    try:
        client.sync(client.wait_for_workers, 1, callback_timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise ClusterError(
            f"{address}: the scheduler has no workers; start `dask worker {address}`"
        ) from None
    except OSError:
        raise scheduler_gone(address) from None
    try:
        _check_pythons(client, address)
        client.run(guarded, None, callback_timeout=_CHECK_SECONDS)
    except OSError:
        raise ClusterError(f"{address}: a worker does not answer; restart it") from None
    except RuntimeError as error:
        raise explained(error, address) from None


def _check_pythons(client: Any, address: str) -> None:
    """The guard travels as byte code, which another Python cannot run."""
    versions = client.run(platform.python_version, callback_timeout=_CHECK_SECONDS)
    for worker, theirs in versions.items():
        if not theirs.startswith(f"{_PYTHON}."):
            raise ClusterError(
                f"{address}: worker {worker} has Python {theirs}; start it with Python {_PYTHON}"
            )


def _reason(error: BaseException) -> str:
    """Dask's words for the first cause, without the object that it names before them."""
    words = str(error.__cause__ or error).partition("\n")[0]
    return words.rpartition(">: ")[2][-120:] or "it timed out"
