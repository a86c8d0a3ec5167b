"""Whether a new model may take the place of a store's current one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from model_store.errors import DataError, ModelError, OptionError, StoreError
from model_store.model.click_settings import spell_time
from model_store.model.model_file import ModelFile
from model_store.store.ledger import Ledger
from model_store.store.opening import open_served, open_version
from model_store.store.storage.contract import Storage
from parabel.judging.cases import Cases, find_cases
from parabel.judging.clicks import measure_clicks, read_test, servable_lines
from parabel.judging.judge import Judge
from parabel.options import MetricOptions, count_threads
from service.engine.options import SearchOptions
from trainer.readers.click_lines import Log
from trainer.readers.data import GivenData

_METRICS, _PER_CLICK = ("P@1", "P@5"), ("hit@1", "hit@5")
_ROUNDING = 1e-9


class Check(NamedTuple):
    """The figures of `publish --check`."""

    old: dict[str, float] | None  # None in an empty store
    new: dict[str, float]
    n_unservable: int | None = None  # rows left out, if the store has a catalogue

    def table(self) -> list[list[str]]:
        models = {"current": self.old, "new": self.new}
        rows = ([name, *(f"{of[m]:.2f}" for m in self.new)] for name, of in models.items() if of)
        return [["", *self.new], *rows]

    def fault(self, max_drop: float) -> str | None:
        drops = {m: self.old[m] - self.new[m] for m in self.new} if self.old else {}
        falls = [f"{m} falls by {d:.2f}" for m, d in drops.items() if d > max_drop + _ROUNDING]
        return f"{' and '.join(falls)} points, past --max-drop {max_drop:g}" if falls else None


class Gate:
    """`publish --check`. It reads the data once, before the store is locked."""

    def __init__(
        self, data: Sequence[Path], reading: dict[str, Any], threads: int | None, per_click: bool
    ) -> None:
        self._threads = count_threads(threads)
        self._data, self._log = read_test(
            GivenData(data, None, None, reading), self._threads, per_click
        )

    def check(self, store: Storage, ledger: Ledger | None, new: ModelFile) -> Check:
        try:
            old = open_served(store, ledger) if ledger else None
        except StoreError:
            raise
        except ModelError as error:
            raise ModelError(f"{error}; or publish without --check") from None
        with self._data.naming():
            models = [*filter(None, [old, new])]
            cases = find_cases(self._data, *models)
            log = self._log and servable_lines(self._log, *models)
            figures = [self._measure(model, cases, log) for model in models]
            check = Check(figures[0] if old else None, figures[-1], cases.n_unservable)
            if not any(any(metrics.values()) for metrics in figures):
                raise DataError(
                    "no model gets any of its labels right, so it can check nothing; give data "
                    "with the labels that the model was trained on"
                )
        self._data.warn()
        return check

    def _measure(self, file: ModelFile, cases: Cases, log: Log | None) -> dict[str, float]:
        if log is not None:
            per_click = measure_clicks(file, log, SearchOptions(), self._threads)
            return {name: per_click[name] for name in _PER_CLICK}
        metrics = Judge(file, cases, self._threads).metrics(
            MetricOptions(k=(1, 5)), SearchOptions()
        )
        return {name: metrics[name] for name in _METRICS}


def change_for_clients(
    store: Storage, ledger: Ledger, new: ModelFile, is_canary: bool
) -> str | None:
    """A warning, if the requests that suit the current model may not suit the new one.

    It raises if the two would have to share the requests, and cannot.
    """
    try:
        old = open_version(store, ledger.current)
    except StoreError:
        raise
    except ModelError:  # a damaged model is one to replace
        return None
    if _input(old) != _input(new):
        inputs = f"the current model takes {_input(old)}, but the new one {_input(new)}"
        if is_canary:
            raise OptionError(f"not published: {inputs}, so the canary's requests would fail")
        if ledger.canary and ledger.canary.model_id != new.info.model_id:
            raise OptionError(f"not published: {inputs}; first drop the canary, with `rollback`")
        return inputs
    if old.info.score != new.info.score:
        scores = (
            f"the current model's score is `{old.info.score}`, but the new one's `{new.info.score}`"
        )
        return f"{scores}, so `min_score` and `boost_by` change their meaning"
    if old.info.calibrated != new.info.calibrated:
        which = "new" if new.info.calibrated else "current"
        return f"only the {which} model is calibrated, so `min_score` changes its meaning"
    return note_lost_clicks(old, new)


def note_lost_clicks(old: ModelFile, new: ModelFile) -> str | None:
    """A warning, if the new model's clicks end before the old one's."""
    theirs, own = (model.contents.clicks for model in (old, new))
    if not theirs or not own or theirs.facts.latest is None or own.facts.latest is None:
        return None
    if own.facts.latest >= theirs.facts.latest:
        return None
    ends = (
        spell_time(time, own.facts.has_zones) for time in (own.facts.latest, theirs.facts.latest)
    )
    return (
        f"model {new.info.model_id} lacks the clicks from {' to '.join(ends)}, which model "
        f"{old.info.model_id} has; `parabel update` adds them"
    )


def _input(model: ModelFile) -> str:
    return "text" if model.info.input == "text" else f"vectors of width {model.info.n_features}"
