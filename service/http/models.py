"""The models that a worker serves, by name."""

from collections.abc import Sequence

from msgspec import Struct

from model_store.store.ledger import ListedVersion
from service.engine.eligibility.filters import NO_FILTER, Filter
from service.engine.predictor import Predictor
from service.http.errors import RefusalError
from service.http.metrics.meters import ModelMeter


class Served(Struct, eq=False):
    """A warm model. A request takes one and keeps it, so its reply is all from that model."""

    name: str
    model_id: str
    predictor: Predictor
    meter: ModelMeter
    versions: list[ListedVersion] | None = None  # of its store


class Models:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.draining = False
        self.blocklist: Filter = NO_FILTER  # for all of them; any thread may swap it
        self._served: dict[str, Served] = {}

    def put(self, served: Served) -> None:
        """Any thread may swap a model: it is one assignment."""
        self._served[served.name] = served

    def find(self, name: str | None, model_id: str | None = None) -> Served:
        """The first model if no name is given."""
        served = self._served.get(self.names[0] if name is None else name)
        if served is None:
            if name is None or name in self.names:
                raise RefusalError("not_ready", "the model is warming up")
            raise RefusalError("unknown_model", f"`model` must be one of: {', '.join(self.names)}")
        if model_id is not None and model_id != served.model_id:
            raise RefusalError("unknown_model", f"only version {served.model_id} is served")
        return served

    def warm(self) -> list[Served]:
        return [self._served[name] for name in self.names if name in self._served]

    def check_ready(self, names: Sequence[str], model_id: str | None = None) -> None:
        for name in names:
            self.find(name, model_id)
        if self.draining:
            raise RefusalError("not_ready", "the server is stopping")
