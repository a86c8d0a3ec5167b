"""A local copy of what a bucket's ledger serves. The supervisor keeps it, and workers follow it as
they would any folder. So each file is downloaded once, and a worker can start without the bucket.
"""

import contextlib
import logging
import math
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from model_store.disk.atomic import atomic_write
from model_store.disk.files import naming_model
from model_store.disk.temporary import remove_leftovers, temporary_path
from model_store.errors import ModelError, ParabelError, StoreError
from model_store.store.ledger import Ledger, encode_ledger, names_of, read_ledger
from model_store.store.storage.bucket import Bucket
from model_store.store.storage.contract import LEDGER_NAME
from service.http.metrics.table import Table
from service.logs import log, log_exception
from service.roster import Roster

_POLL_SECONDS = 1.0
_REST = 10  # a download that failed is tried again after so many times as long as it took


@contextlib.contextmanager
def open_mirror(name: str, url: Path) -> Iterator["Mirror"]:
    """A mirror that has been filled. It also removes the mirrors that killed servers left."""
    with contextlib.ExitStack() as stack:
        try:
            remove_leftovers(parent := Path(tempfile.gettempdir()))
            (folder := stack.enter_context(temporary_path(parent))).mkdir(0o700)
            mirror = Mirror(name, url, folder)
            stack.callback(mirror.stopping.set)
            mirror.fill()
        except OSError as error:
            raise StoreError(f"cannot copy the store to TMPDIR: {error.strerror}") from None
        yield mirror


class Mirror:
    def __init__(self, name: str, url: Path, folder: Path) -> None:
        self.name, self.folder, self._bucket = name, folder, Bucket(url, folder)
        self.stopping = threading.Event()
        self._seen: Ledger | None = None
        self._copied: Ledger | None = None
        self._failures: dict[str, tuple[float, str]] = {}  # when to try a file again, and why
        self._download: threading.Thread | None = None  # of a canary

    def fill(self) -> None:
        """A new server needs the current model. It also waits for the canary, so that no key meets
        another model than it did before the restart.
        """
        ledger = self._seen = read_ledger(self._bucket)
        try:
            for name in ledger.current_files:
                self._fetch(name)
        except ModelError:
            if read_ledger(self._bucket) == ledger:
                raise
            self.fill()  # a writer has just replaced that file
            return
        for name in ledger.canary_files:
            self._try(name)
        self._copy(ledger)

    def follow(self, table: Table, roster: Roster) -> None:
        problem = None
        while not self.stopping.wait(_POLL_SECONDS):
            old_problem, problem = problem, None
            try:
                self._catch_up(roster)
            except Exception as error:
                problem = str(error) if isinstance(error, ParabelError) else type(error).__name__
                if problem != old_problem and not isinstance(error, ParabelError):
                    log_exception("load_crashed", "Following a bucket failed")
            table.set_bucket(self.name, is_stale=problem is not None)
            if problem and problem != old_problem:
                message = f"Still serving the local copy of {self.name}: {problem}"
                log("bucket_failed", message, logging.ERROR, model=self.name)
            elif old_problem and not problem:
                log("bucket_back", f"Following {self._bucket} again", model=self.name)

    def _catch_up(self, roster: Roster) -> None:
        """A file that is missing or damaged does not hold the ledger back. The workers then report
        it, and keep what they have, just as they would with a folder.
        """
        ledger = read_ledger(self._bucket)
        if ledger != self._seen:
            self._seen, self._failures = ledger, {}
        for name in ledger.current_files:
            self._try(name, passes_on=StoreError)
        canary_files = ledger.canary_files
        if canary_files and not self._has_settled(canary_files[0]):
            self._copy(replace(ledger, canary=None))
        else:
            for name in canary_files[1:]:
                self._try(name)
            self._copy(ledger)
        served = (
            names_of(one.model_id, one.catalogue_files) for one in roster.fallbacks(self.name)
        )
        self._bucket.keep_copies(set(ledger.served_files).union(*served))

    def _has_settled(self, name: str) -> bool:
        """Whether a canary has come, or failed. Other changes do not wait for its download."""
        if not (self.folder / name).exists():
            if not (self._download and self._download.is_alive()):
                self._download = threading.Thread(target=self._try, args=[name], daemon=True)
                self._download.start()
            self._download.join(_POLL_SECONDS)
        return (self.folder / name).exists() or name in self._failures

    def _try(self, name: str, passes_on: type[ModelError] | tuple[()] = ()) -> None:
        started, (retry_at, problem) = time.monotonic(), self._failures.get(name, (-math.inf, ""))
        try:
            if started >= retry_at:
                self._fetch(name)
        except passes_on:
            raise
        except ModelError as error:
            rest = 0 if isinstance(error, StoreError) else _REST * (time.monotonic() - started)
            self._failures[name] = time.monotonic() + rest, str(error)
            if str(error) != problem:
                log("download_failed", str(error), logging.ERROR, model=self.name)

    def _fetch(self, name: str) -> None:
        if not (self.folder / name).exists():
            place = self._bucket.place_of(name)
            with naming_model(place):
                self._bucket.open(name).close()
            log("downloaded", f"Downloaded {place}", model=self.name, file=name)

    def _copy(self, ledger: Ledger) -> None:
        if ledger != self._copied or not (self.folder / LEDGER_NAME).exists():
            try:
                with atomic_write(self.folder / LEDGER_NAME, sync=False) as file:
                    file.write(encode_ledger(ledger))
            except OSError as error:
                raise StoreError(f"cannot write to {self.folder}: {error.strerror}") from None
            self._copied = ledger
