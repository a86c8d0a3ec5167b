"""Handing tasks to a cluster, and hearing how each ended."""

import asyncio
import pickle
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any

from model_store.errors import ClusterError
from parabel.cluster.guard import UNFIT, Guarded

_RETRIES = 2  # of a task that raises; Dask counts the deaths of workers separately
# How long to wait for a task before asking if the scheduler is alive, and then for its answer.
_PATIENCE_SECONDS = 60


class ClusterExecutor(Executor):
    """For tasks that write a file and return nothing.

    Dask's own executor fetches each result, and its future never ends if that fetch fails. Nor does
    Dask notice a frozen scheduler, whose machine keeps the connection alive.
    """

    def __init__(self, client: Any, address: str, guarded: Guarded) -> None:
        self._client, self._address, self._guarded = client, address, guarded
        self._question: asyncio.Future[object] | None = None

    def submit(self, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if self._client.status != "running":  # the scheduler went while no task was out
            raise scheduler_gone(self._address)
        packed = pickle.dumps(partial(task, *args, **kwargs))
        remote = self._client.submit(self._guarded, packed, pure=False, retries=_RETRIES)
        return asyncio.run_coroutine_threadsafe(
            self._follow(remote), self._client.loop.asyncio_loop
        )

    async def _follow(self, remote: Any) -> None:
        while True:
            try:
                error = await remote.exception(timeout=_PATIENCE_SECONDS)
                break
            except TimeoutError:
                await self._ask_scheduler()
        if remote.cancelled():  # as Dask does to every task when the connection is lost
            raise scheduler_gone(self._address)
        if error is not None:
            raise explained(error, self._address)

    async def _ask_scheduler(self) -> None:
        """All the tasks that are waiting share one question."""
        if self._question is None or self._question.done():
            asking = self._client.nthreads(callback_timeout=_PATIENCE_SECONDS)
            self._question = asyncio.ensure_future(asking)
        try:
            await self._question
        except OSError:
            raise scheduler_gone(self._address) from None


def scheduler_gone(address: str) -> ClusterError:
    return ClusterError(
        f"{address}: the scheduler has gone, or does not answer; restart it, then run this again "
        "to resume"
    )


def explained(error: BaseException, address: str) -> BaseException:
    """A worker's failure as a `ClusterError`, if it is the cluster's fault."""
    import distributed

    if isinstance(error, distributed.KilledWorker):
        return ClusterError(
            f"{address}: every worker that took one task died; give workers more memory and "
            "`--memory-limit 0`, then run this again to resume"
        )
    if str(error).startswith(UNFIT):
        return ClusterError(f"{address}: {str(error).removeprefix(UNFIT)}")
    return error
