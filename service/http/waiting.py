"""The order in which waiting requests get their turn, and what those that get none are told."""

import time
from collections import OrderedDict
from typing import Generic, NamedTuple, TypeVar

from service.http.errors import RefusalError, overloaded, too_late

Waiter = TypeVar("Waiter")


class Patience(NamedTuple):
    """How long a request will wait, as times of `time.perf_counter`."""

    stale_at: float  # halfway to its deadline
    ends_at: float
    is_deadline: bool  # else it ends at the server's own limit

    def refusal(self) -> RefusalError:
        return too_late() if self.is_deadline else overloaded()


def find_patience(deadline: float, max_wait: float) -> Patience:
    now = time.perf_counter()
    return Patience((now + deadline) / 2, min(deadline, now + max_wait), deadline <= now + max_wait)


class WaitQueue(Generic[Waiter]):
    """First come, first served, except that those halfway to their deadlines go last.

    Otherwise, under overload, every turn would go to a request that is about to expire, and every
    answer would come just too late.
    """

    def __init__(self) -> None:
        self._fresh: OrderedDict[Waiter, float] = OrderedDict()
        self._stale: dict[Waiter, float] = {}

    def __len__(self) -> int:
        return len(self._fresh) + len(self._stale)

    def join(self, waiter: Waiter, patience: Patience) -> None:
        self._fresh[waiter] = patience.stale_at

    def leave(self, waiter: Waiter) -> bool:
        """Whether it was still waiting."""
        return (
            self._fresh.pop(waiter, None) is not None or self._stale.pop(waiter, None) is not None
        )

    def take(self, now: float) -> Waiter:
        """The next to be served. The queue must not be empty."""
        while self._fresh:
            waiter, stale_at = self._fresh.popitem(last=False)
            if now < stale_at:
                return waiter
            self._stale[waiter] = stale_at
        return self._stale.popitem()[0]
