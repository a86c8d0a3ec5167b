"""The synthetic changes that the soak makes to a store."""

import itertools
import json
import random
import warnings
from collections import Counter
from pathlib import Path

import parabel
from benchmarks.soak.cases import Ids
from model_store.store.catalogues import undo_catalogue
from model_store.store.changes import promote, publish, rollback
from parabel.catalogues import StoreEditor, recompiler
from trainer.catalogue.options import CatalogueOptions

_CANARY_PERCENT, _N_REMEMBERED, _N_CLICKS = 30, 24, 300
_FIRST_CLICK, _HOUR = 1_772_323_200, 3600  # a Unix time, in seconds


def make_clicks(texts: list[str], labels: list[str], hour: int, n_clicks: int) -> dict[str, list]:
    """An hour of them, as the arguments of `train` and `update`."""
    chance = random.Random(hour)
    places = [chance.randrange(len(texts)) for _ in range(n_clicks)]
    return {
        "data": [texts[place] for place in places],
        "labels": [labels[(place + chance.choice([0, 0, 1])) % len(labels)] for place in places],
        "times": sorted(_FIRST_CLICK + _HOUR * (hour + chance.random()) for _ in places),
    }


class Changer:
    """`files` are models of `make_clicks`, from hours before `hour`."""

    def __init__(self, store: Path, files: list[Path], texts: list[str], hour: int) -> None:
        self._store, self._files, self._texts = store, itertools.cycle(files), texts
        self._hours, self._chance = itertools.count(hour), random.Random(1)
        self._model_steps, self._catalogue_steps = (itertools.cycle(range(5)) for _ in range(2))
        self.counts = Counter[str]()
        self.models: dict[Ids, parabel.Model] = {}  # those that were served lately

    def change(self) -> None:
        """The models once or twice, and the catalogue twice."""
        self._change_models(next(self._model_steps))
        for _ in range(2):
            self._change_catalogue(next(self._catalogue_steps))

    def _change_models(self, step: int) -> None:
        if step == 0:
            publish(next(self._files), self._store, keep=3, recompile=recompiler(1))
            self._note("publish")
        elif step in (1, 3):
            file = self._updated() if step == 1 else next(self._files)
            publish(file, self._store, canary=_CANARY_PERCENT, recompile=recompiler(1))
            self._note("canary")
        elif step == 2:
            promote(self._store, recompile=recompiler(1))
            self._note("promote")
        else:
            for _ in ("the canary", "the current model"):
                rollback(self._store, recompile=recompiler(1))
                self._note("rollback")

    def _updated(self) -> Path:
        model, file = parabel.load(self._store), self._store.with_name("updated.parabel")
        labels = self._chance.sample([*model.labels, "new1", "unlisted"], 20)
        clicks = make_clicks(self._texts, labels, next(self._hours), _N_CLICKS)
        with warnings.catch_warnings(action="ignore"):  # of new labels, and of a gap in time
            parabel.update(model, **clicks, threads=1).save(file)
        self.counts["update"] += 1
        return file

    def _change_catalogue(self, step: int) -> None:
        """A whole one, new bids and ads, a removal, more bids and ads, and an undo."""
        editor = StoreEditor(self._store, CatalogueOptions(), 1, True, lambda: None)
        model, chance = parabel.load(self._store), self._chance
        labels = [label for label in model.labels if not label.startswith("new")]
        some = chance.sample(labels, len(labels) if step == 0 else len(labels) // 10)
        ads = [{"label": label} for label in some]
        ads += ({"label": f"new{i}", "name": chance.choice(self._texts)} for i in range(20))
        more = ({"bid": chance.random(), "owner": f"o{chance.randrange(9)}"} for _ in ads)
        path = self._store.with_name("ads.jsonl")
        path.write_text("".join(json.dumps(ad | next(more)) + "\n" for ad in ads))
        with warnings.catch_warnings(action="ignore"):  # of labels that are gone already
            if step == 4:
                undo_catalogue(self._store, recompiler(1))
            else:
                (editor.set, editor.upsert, editor.remove, editor.upsert)[step](path)
        self._note("catalogue")

    def _note(self, change: str) -> None:
        self.counts[change] += 1
        current = parabel.load(self._store)
        for model in (current.for_key(str(key)) for key in range(100)):
            self.models.pop(ids := (model.model_id, model.catalogue_id), None)
            self.models[ids] = model
        for ids in list(self.models)[:-_N_REMEMBERED]:
            del self.models[ids]
