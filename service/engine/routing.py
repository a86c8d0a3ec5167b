"""The one definition of the options that say which model answers a request, and by when."""

import time
from typing import Annotated

from msgspec import Meta, Struct

from model_store.errors import DeadlineError

MAX_TIMEOUT_MS = 86_400_000

Key = Annotated[
    str | None,
    Meta(description="Any string, such as a user's id. With a canary, it always meets one model."),
]
Timeout = Annotated[
    Annotated[float, Meta(ge=0, le=MAX_TIMEOUT_MS)] | None,
    Meta(description="Give up if the search cannot start within so many milliseconds."),
]


class Routing(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    key: Key = None
    timeout_ms: Timeout = None

    def check_time(self, started: float) -> None:
        """Raise if the time is up. It is for Python and the commands, just before they search.

        `started` is a time of `time.perf_counter`.
        """
        if self.timeout_ms is None:
            return
        if 1000 * (time.perf_counter() - started) >= self.timeout_ms:
            raise DeadlineError(f"the search could not start within {self.timeout_ms:g} ms")
