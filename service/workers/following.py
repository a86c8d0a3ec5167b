"""A worker's watch on a store. It runs on a thread of its own."""

import contextlib
import gc
import logging
import math
import time
import weakref
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from model_store.catalogue.live_model import catalogue_of
from model_store.errors import CatalogueError, ParabelError
from model_store.model.model_file import ModelFile
from model_store.store.ledger import Ledger, read_ledger
from model_store.store.opening import open_canary, open_current, open_live
from model_store.store.split import Split
from model_store.store.storage.folder import Folder
from service.engine.predictor import Predictor
from service.http.models import Canary, Served
from service.logs import log, log_exception
from service.workers.loading import POLL_SECONDS, ModelSlot, describe

_LONGEST_PAUSE = 30.0  # between tries of a model that will not load


class _CanaryError(Exception):
    """Its cause is why the canary did not load. The current model is in place."""


class StoreFollower:
    """Serves a store's model and catalogue or, while those will not load, the last ones that did.

    They are swapped together with the canary, so a reply is from one model and one catalogue. A
    canary is served only while all that the ledger names has loaded.
    """

    def __init__(self, folder: Path, slot: ModelSlot) -> None:
        self._store, self._slot, self._name = Folder(folder), slot, slot.name
        self._meter = slot.meters.of_model(slot.name)
        self._seen: tuple[Ledger, list[int | None]] | None = None  # with its files' times
        self._problem: str | None = None
        self._retry_at, self._pause = math.inf, POLL_SECONDS
        self._retired: list[Predictor] = []
        self._lingering: weakref.WeakSet[ModelFile] = weakref.WeakSet()
        self._served: Served | None = None
        self._published_at = 0.0
        self._first: list[Predictor] = []  # warm, and waiting for the canary

    def load_first(self) -> None:
        """A new server must have the current model. A worker that joins one takes what that has
        served or, if that has gone too, waits for the store to be mended.
        """
        last = self._slot.roster.last_served(self._slot.worker, self._name)
        if last is None:
            self._first = [self._slot.warm(open_current(self._store)[1])]
        self._catch_up()
        if self._served is None:
            with contextlib.suppress(ParabelError):
                fallback = (
                    self._warm(last.model_id, last.catalogue_files) if last else self._first[0]
                )
                self._swap(self._slot.served(fallback), last.published_at if last else time.time())
        self._first = []

    def follow(self) -> NoReturn:
        while True:
            time.sleep(POLL_SECONDS)
            self._unmap_retired()
            self._catch_up()

    def _catch_up(self) -> None:
        seen = None
        try:
            ledger = read_ledger(self._store)
            paths = (self._store.path / name for name in ledger.served_files)
            seen = ledger, list(map(_changed_at, paths))
            if seen != self._seen or time.monotonic() >= self._retry_at:
                self._adopt(ledger)
        except Exception as error:  # whatever it is, the old model keeps serving
            if seen and self._has_moved_on(seen[0]):
                self._seen = None
                self._catch_up()
                return
            self._fail(error, has_changed=seen != self._seen, has_ledger=seen is not None)
        self._seen = seen

    def _has_moved_on(self, ledger: Ledger) -> bool:
        """If so, a file that this ledger names may be gone for good reason."""
        with contextlib.suppress(ParabelError):
            return read_ledger(self._store) != ledger
        return False

    def _adopt(self, ledger: Ledger) -> None:
        served = self._slot.served(self._warm(ledger.current, ledger.catalogue_files))
        served.versions = ledger.listing()
        published_at = ledger.current_version.published_at.timestamp()
        if canary := ledger.canary:
            if self._served and canary.model_id not in (m.info.model_id for m in self._mapped()):
                self._swap(served, published_at)  # so that a withdrawn ad does not wait for it
            try:
                model = open_canary(self._store, ledger, self._mapped())
                predictor = self._warm(canary.model_id, canary.catalogue_files, model)
            except Exception as error:
                if self._served or not self._has_moved_on(ledger):
                    self._swap(served, published_at)
                raise _CanaryError from error
            canary_served = self._slot.served(predictor, is_canary=True)
            served = replace(served, canary=Canary(canary_served, Split(canary)))
        self._swap(served, published_at)
        self._problem, self._retry_at = None, math.inf
        self._meter.set_stale(False, False, False)

    def _warm(
        self, model_id: str, files: tuple[str, ...], model: ModelFile | None = None
    ) -> Predictor:
        """What is warm or mapped is used again, so a small change or a promotion is quick."""
        for predictor in self._predictors():
            catalogue = catalogue_of(predictor.model)
            its_files = catalogue.file_ids if catalogue else ()
            if (predictor.model.info.model_id, its_files) == (model_id, files):
                return predictor
        return self._slot.warm(model or open_live(self._store, model_id, files, self._mapped()))

    def _predictors(self) -> list[Predictor]:
        return [one.predictor for one in self._served.variants] if self._served else self._first

    def _mapped(self) -> list[ModelFile]:
        return [predictor.model for predictor in self._predictors()]

    def _swap(self, served: Served, published_at: float) -> None:
        old, self._served, self._published_at = self._served, served, published_at
        self._meter.set_share(served.canary.split.info.percent / 100 if served.canary else 0)
        self._slot.serve(served, published_at, old)
        if old is not None:
            self._retired += {one.predictor for one in old.variants} - set(self._predictors())
            if old.predictor is not served.predictor:
                self._meter.count_reload(is_catalogue=old.model_id == served.model_id)

    def _fail(self, error: BaseException, has_changed: bool, has_ledger: bool) -> None:
        """It is tried again even if nothing changes, since the cause may be a lack of memory."""
        if has_ledger and self._served and self._served.canary:
            self._swap(replace(self._served, canary=None), self._published_at)
        is_canary, error = isinstance(error, _CanaryError), _cause_of(error)
        is_ours = isinstance(error, ParabelError)
        problem = str(error) if is_ours else type(error).__name__
        if has_changed or problem != self._problem:
            self._problem, self._pause = problem, POLL_SECONDS
            self._meter.count_failure()
            is_catalogue = isinstance(error, CatalogueError) and not is_canary
            self._meter.set_stale(not (is_catalogue or is_canary), is_catalogue, is_canary)
            kept = f"Still serving {describe(self._served)} as" if self._served else "Cannot load"
            kept = "Cannot load the canary of" if is_canary else kept
            event = "canary_failed" if is_canary else "reload_failed"
            log(event, f"{kept} {self._name}: {problem}", logging.ERROR, model=self._name)
            if not is_ours:
                log_exception("load_crashed", "Loading a model failed", error)
        self._retry_at = time.monotonic() + self._pause
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    def _unmap_retired(self) -> None:
        """Unmapping takes milliseconds, so this thread drops the last reference, a poll later."""
        if self._lingering:  # a long request has it, or a failed one's traceback
            gc.collect()
        self._lingering.update(predictor.model for predictor in self._retired)
        self._retired.clear()


def _cause_of(error: BaseException) -> BaseException:
    return (error.__cause__ or error) if isinstance(error, _CanaryError) else error


def _changed_at(path: Path) -> int | None:
    try:
        return path.stat().st_ctime_ns
    except OSError:
        return None
