"""Loading a worker's models and blocklist, and following them. None of it is on the event loop."""

import contextlib
import gc
import logging
import math
import os
import time
import weakref
from pathlib import Path
from typing import NamedTuple, NoReturn

from model_store.disk.files import naming_model
from model_store.errors import ParabelError
from model_store.model.model_file import ModelFile
from model_store.store.ledger import Ledger, model_path, open_current, open_version, read_ledger
from service.engine.eligibility.filters import make_filter
from service.engine.keywords import parse_blocklist
from service.engine.predictor import Predictor
from service.http.metrics.meters import ModelMeter
from service.http.models import Models, Served
from service.logs import log, log_exception
from service.roster import Roster, Serving
from service.workers.blocklist import SharedCopy
from service.workers.launch import Source

_POLL_SECONDS = 0.25
_LONGEST_PAUSE = 30.0  # between tries of a model that will not load


class Post(NamedTuple):
    """One of the names that a worker answers to, and all who are told what it serves under that."""

    name: str
    worker: int
    models: Models
    roster: Roster
    meter: ModelMeter

    def serve(self, model: ModelFile, published_at: float) -> Served:
        """Opening the model has read all of it, so its pages are in memory."""
        predictor, name, model_id = Predictor(model), self.name, model.info.model_id
        predictor.warm_up()
        served = Served(name, model_id, predictor, self.meter)
        self.models.put(served)
        self.record(Serving(model_id, published_at))
        log("model_loaded", f"Serving {model_id} as {name}", model=name, model_id=model_id)
        return served

    def record(self, serving: Serving) -> None:
        self.roster.set_serving(self.worker, self.name, serving)


def load_copy(source: Source, post: Post) -> None:
    assert source.copy is not None
    with naming_model(source.path), os.fdopen(source.copy, "rb") as file:
        model = ModelFile(file)
    post.serve(model, source.written_at)


def load_blocklist(copy: SharedCopy, models: Models) -> int:
    """Gives the version that it read."""
    version, text = copy.read()
    labels, keywords = parse_blocklist(text)
    models.blocklist = make_filter(labels, keywords)
    return version


def follow_blocklist(copy: SharedCopy, version: int, models: Models) -> NoReturn:
    """A worker that cannot follow it ends, and so is replaced."""
    try:
        while True:
            time.sleep(_POLL_SECONDS)
            if copy.version() != version:
                version = load_blocklist(copy, models)
    except Exception:
        log_exception("load_crashed", "Loading the blocklist failed")
        os._exit(1)


class StoreFollower:
    """Serves a store's current model or, while that cannot be loaded, the last one that could."""

    def __init__(self, store: Path, post: Post) -> None:
        self._store, self._post, self._name, self._meter = store, post, post.name, post.meter
        self._seen: tuple[Ledger, int | None] | None = None  # with its current file's time
        self._problem: str | None = None
        self._retry_at, self._pause = math.inf, _POLL_SECONDS
        self._retired: list[Served] = []
        self._lingering: weakref.WeakSet[ModelFile] = weakref.WeakSet()
        self._served: Served | None = None

    def load_first(self) -> None:
        """A new server must have the current model. A worker that joins one takes what that has
        served or, if that has gone too, waits for the store to be mended.
        """
        last = self._post.roster.last_served(self._post.worker, self._name)
        if last is None:
            ledger, model = open_current(self._store)
            self._swap(model, ledger.current_version.published_at.timestamp())
        self._catch_up()
        if last is not None and self._served is None:
            with contextlib.suppress(ParabelError):
                self._swap(open_version(self._store, last.model_id), last.published_at)

    def follow(self) -> NoReturn:
        while True:
            time.sleep(_POLL_SECONDS)
            self._unmap_retired()
            self._catch_up()

    def _catch_up(self) -> None:
        seen = None
        try:
            ledger = read_ledger(self._store)
            seen = ledger, _changed_at(model_path(self._store, ledger.current))
            if seen != self._seen or time.monotonic() >= self._retry_at:
                self._adopt(ledger)
        except Exception as error:  # whatever it is, the old model keeps serving
            self._fail(error, has_changed=seen != self._seen)
        self._seen = seen

    def _adopt(self, ledger: Ledger) -> None:
        served, published_at = self._served, ledger.current_version.published_at.timestamp()
        if served is not None and served.model_id == ledger.current:
            self._post.record(Serving(ledger.current, published_at))
        else:
            served = self._swap(open_version(self._store, ledger.current), published_at)
        served.versions = ledger.listing()
        self._problem, self._retry_at = None, math.inf
        self._meter.set_stale(False)

    def _swap(self, model: ModelFile, published_at: float) -> Served:
        old = self._served
        self._served = self._post.serve(model, published_at)
        if old is not None:
            self._retired.append(old)
            self._meter.count_reload()
        return self._served

    def _fail(self, error: Exception, has_changed: bool) -> None:
        """It is tried again even if nothing changes, since the cause may be a lack of memory."""
        is_ours = isinstance(error, ParabelError)
        problem = str(error) if is_ours else type(error).__name__
        if has_changed or problem != self._problem:
            self._problem, self._pause = problem, _POLL_SECONDS
            self._meter.count_failure()
            self._meter.set_stale(True)
            kept = f"Still serving {self._served.model_id} as" if self._served else "Cannot load"
            message = f"{kept} {self._name}: {problem}"
            log("reload_failed", message, logging.ERROR, model=self._name)
            if not is_ours:
                log_exception("load_crashed", "Loading a model failed")
        self._retry_at = time.monotonic() + self._pause
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    def _unmap_retired(self) -> None:
        """Unmapping takes milliseconds, so this thread drops the last reference, a poll later."""
        if self._lingering:  # a long request has it, or a failed one's traceback
            gc.collect()
        self._lingering.update(served.predictor.model for served in self._retired)
        self._retired.clear()


def _changed_at(path: Path) -> int | None:
    try:
        return path.stat().st_ctime_ns
    except OSError:
        return None
