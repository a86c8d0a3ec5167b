"""Loading a worker's models, and following its blocklist. None of it is on the event loop."""

import os
import time
from typing import Any, NamedTuple, NoReturn

from model_store.catalogue.catalogue import Catalogue
from model_store.catalogue.live_model import LiveModel, catalogue_of
from model_store.catalogue.segment_file import SegmentFile
from model_store.disk.files import naming_model
from model_store.model.model_file import ModelFile
from service.engine.eligibility.filters import make_filter
from service.engine.keywords import parse_blocklist
from service.engine.predictor import Predictor
from service.http.metrics.meters import Meters
from service.http.models import Models, Served
from service.logs import log, log_exception
from service.roster import Roster, Serving, canary_name
from service.workers.blocklist import SharedCopy
from service.workers.launch import Origin

POLL_SECONDS = 0.25


class ModelSlot(NamedTuple):
    """A name under which a worker serves a model, and the records that must follow each swap."""

    name: str
    worker: int
    models: Models
    roster: Roster
    meters: Meters

    def warm(self, model: ModelFile) -> Predictor:
        """Opening the model has read all of it, so its pages are in memory."""
        predictor = Predictor(model)
        predictor.warm_up()
        predictor.prepare(self.models.blocklist)
        return predictor

    def served(self, predictor: Predictor, is_canary: bool = False) -> Served:
        meter = self.meters.of_model(self.name, is_canary)
        return Served(self.name, predictor.model.info.model_id, predictor, meter)

    def serve(self, served: Served, published_at: float, old: Served | None = None) -> None:
        self.models.put(served)
        self.roster.set_serving(self.worker, self.name, _serving(served, published_at))
        if old is None or old.predictor is not served.predictor:
            self._log("model_loaded", f"Serving {describe(served)} as {self.name}", served)
        self._record_canary(served, old)

    def _record_canary(self, served: Served, old: Served | None) -> None:
        before = old.canary if old else None
        if served.canary is None:
            self.roster.end_serving(self.worker, canary_name(self.name))
            if before:
                self._log("canary_ended", f"{self.name} no longer has a canary", before.served)
            return
        canary, split = served.canary
        self.roster.set_serving(self.worker, canary_name(self.name), _serving(canary, 0.0))
        if before is None or before.split.info != split.info:
            message = f"Serving {canary.model_id} for {split.info.percent:g}% of {self.name}"
            self._log("canary_loaded", message, canary, percent=split.info.percent)

    def _log(self, event: str, message: str, served: Served, **facts: Any) -> None:
        if served.predictor.catalogue_id:
            facts["catalogue_id"] = served.predictor.catalogue_id
        log(event, message, model=self.name, model_id=served.model_id, **facts)


def describe(served: Served) -> str:
    catalogue_id = served.predictor.catalogue_id
    return served.model_id + (f" with catalogue {catalogue_id}" if catalogue_id else "")


def _serving(served: Served, published_at: float) -> Serving:
    if (catalogue := catalogue_of(served.predictor.model)) is None:
        return Serving(served.model_id, published_at)
    info = catalogue.info
    return Serving(served.model_id, published_at, info.catalogue_id, info.n_ads, catalogue.file_ids)


def load_copy(origin: Origin, slot: ModelSlot) -> None:
    assert origin.copy is not None
    with naming_model(origin.path), os.fdopen(origin.copy, "rb") as file:
        model = ModelFile(file)
    if origin.catalogue is not None:
        with os.fdopen(origin.catalogue, "rb") as file:
            model = LiveModel(model, Catalogue(SegmentFile(file)))
    slot.serve(slot.served(slot.warm(model)), origin.written_at)


def load_blocklist(copy: SharedCopy, models: Models) -> int:
    """Gives the version that it read."""
    version, text = copy.read()
    labels, keywords = parse_blocklist(text)
    blocklist = make_filter(labels, keywords)
    for served in models.warm():
        for variant in served.variants:
            variant.predictor.prepare(blocklist)
    models.blocklist = blocklist
    return version


def follow_blocklist(copy: SharedCopy, version: int, models: Models) -> NoReturn:
    """A worker that cannot follow it ends, and so is replaced."""
    try:
        while True:
            while copy.version() != version:  # asking again says that it is in force
                version = load_blocklist(copy, models)
            time.sleep(POLL_SECONDS)
    except Exception:
        log_exception("load_crashed", "Loading the blocklist failed")
        os._exit(1)
