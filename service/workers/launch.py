"""What a worker is told as it starts, and what it reports."""

import enum
import os
import sys
from pathlib import Path

from msgspec import Struct

from service.http.options import ServerOptions

FINISH_SECONDS = 10  # for the requests that are open when a worker is told to stop
# macOS can break a socket that its sender closes before the receiver has taken it. Python's
# multiprocessing and Node's cluster both wait for a receipt there.
NEEDS_RECEIPTS = sys.platform == "darwin"


class Origin(Struct, frozen=True):
    """Where a model comes from: a store's folder, or a file that the supervisor has copied."""

    name: str
    raw_path: bytes  # a path need not be Unicode
    copy: int | None = None  # the descriptor
    written_at: float = 0.0
    catalogue: int | None = None  # the descriptor of one that was compiled for the file

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(self.raw_path))


class Launch(Struct, frozen=True):
    options: ServerOptions
    origins: list[Origin]
    table: int  # the descriptor of the metrics
    roster: int  # that of the roster
    blocklist: int | None  # that of its last good copy
    prediction_log: bytes | None = None  # its folder's path
    worker: int = 0  # its number, in the metrics and the roster
    has_receipts: bool = False  # it reports each connection that it takes

    @property
    def names(self) -> list[str]:
        return [origin.name for origin in self.origins]

    @property
    def descriptors(self) -> list[int]:
        given = [self.table, self.roster, self.blocklist]
        given += (one for origin in self.origins for one in (origin.copy, origin.catalogue))
        return [descriptor for descriptor in given if descriptor is not None]


class Report(enum.StrEnum):
    """A line's first word. Some are followed by a JSON value."""

    CLOSED = "closed"  # how many connections it has finished with; also the sign of life
    TAKEN = "taken"  # how many it has received, if the launch asks for receipts
    READY = "ready"
    DRAINING = "draining"
    FAILED = "failed"  # why it cannot start
