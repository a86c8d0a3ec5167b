"""Changing which of a store's models are served. Each function gives the ledgers of before and
after, and needs `recompile` if the store has a catalogue.
"""

import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from model_store.catalogue.live_model import with_catalogue
from model_store.disk.files import naming_model
from model_store.errors import ModelError, StoreError
from model_store.model.model_file import ModelFile, open_model
from model_store.store.catalogues import Recompile, follow_model
from model_store.store.history import keeping, pointing_at, stepped_back, with_canary, with_version
from model_store.store.ledger import Ledger, Version, find_ledger, model_name
from model_store.store.opening import open_version
from model_store.store.storage.contract import CATALOGUES_NAME, LEDGER_NAME, Storage
from model_store.store.storage.places import Place, storage_at
from model_store.store.writing import change_ledger, change_store, stored_catalogues, stored_models

_SHORTEST_PREFIX = 4
_FOUND_NOTE = "found without a ledger"


def publish(
    source: Path,
    place: Place,
    *,
    note: str | None = None,
    keep: int | None = None,
    canary: float | None = None,
    approve: Callable[[Ledger | None, ModelFile], None] = lambda *_: None,
    on_wait: Callable[[], None] = lambda: None,
    recompile: Recompile | None = None,
) -> tuple[Ledger | None, Ledger]:
    """Make a model current or, with `canary`, give it that percentage of the requests.

    `approve` raises to turn the model down. No other writer runs between it and the change.
    """
    store, info = storage_at(place), open_model(source).info
    note = (note or "").encode(errors="replace").decode()  # a shell may pass any bytes

    def planned(before: Ledger | None) -> Ledger:
        version = Version(info.model_id, datetime.now(UTC), info.n_bytes, note)
        if canary is not None:
            listed = with_version(_fit_for_canary(store, before, info.model_id), version)
            return with_canary(listed, info.model_id, canary)
        if before is None:
            return _first_ledger(store, version)
        return pointing_at(with_version(before, version), info.model_id)

    def change(before: Ledger | None) -> Ledger:
        after = planned(before)
        with store.adding(model_name(info.model_id)) as file, source.open("rb") as original:
            shutil.copyfileobj(original, file)
            file.flush()
            model = _open_copy(Path(file.name), source, info.model_id)
            after, catalogue = follow_model(store, after, model, recompile)
            approve(before, with_catalogue(model, catalogue))
        return keeping(after, keep)

    planned(find_ledger(store))  # raises before a refused change would make a folder or a lock
    return change_store(store, change, on_wait, removes_models=keep is not None)


def promote(
    place: Place, on_wait: Callable[[], None] = lambda: None, recompile: Recompile | None = None
) -> tuple[Ledger, Ledger]:
    """Make the canary current."""
    store = storage_at(place)

    def change(before: Ledger) -> Ledger:
        if before.canary is None:
            raise StoreError(
                f"{store}: it has no canary; `parabel publish MODEL STORE --canary 5` starts one"
            )
        return _made_ready(store, pointing_at(before, before.canary.model_id), recompile)

    return change_ledger(store, change, on_wait)


def rollback(
    place: Place,
    to: str | None = None,
    on_wait: Callable[[], None] = lambda: None,
    recompile: Recompile | None = None,
) -> tuple[Ledger, Ledger]:
    """Drop the canary or, if there is none, undo the last move of the pointer.

    With `to`, drop any canary and also move to the model whose id starts with that.
    """
    store = storage_at(place)

    def change(before: Ledger) -> Ledger:
        if to is not None:
            after = replace(pointing_at(before, _resolve(store, before, to)), canary=None)
        elif before.canary:
            return replace(before, canary=None)
        elif before.earlier:
            after = stepped_back(before)
        else:
            raise StoreError(
                f"{store}: no earlier model is left to go back to; `parabel inspect` lists the "
                "versions that --to can name"
            )
        return _made_ready(store, after, recompile)

    return change_ledger(store, change, on_wait)


def _made_ready(store: Storage, ledger: Ledger, recompile: Recompile | None) -> Ledger:
    """Check its current model, and compile the catalogue for that."""
    return follow_model(store, ledger, open_version(store, ledger.current), recompile)[0]


def _fit_for_canary(store: Storage, ledger: Ledger | None, model_id: str) -> Ledger:
    if ledger is None:
        raise StoreError(f"{store}: a canary needs a current model; publish one without --canary")
    if ledger.current == model_id:
        raise StoreError(f"{store}: model {model_id} is current, so it cannot be the canary too")
    return ledger


def _open_copy(copy: Path, source: Path, model_id: str) -> ModelFile:
    """It is the copy that is checked and approved, since the source may be changing."""
    with copy.open("rb") as file, naming_model(source):
        model = ModelFile(file)
        if model.info.model_id != model_id:
            raise ModelError("it changed while it was being copied; publish it again")
    return model


def _first_ledger(store: Storage, version: Version) -> Ledger:
    """It also lists any models that are left from a ledger that was lost."""
    if stored_catalogues(store) and find_ledger(store) is None:
        raise StoreError(
            f"{store}: it has a catalogue's files but no ledger, and a new one would serve ads "
            f"that were withdrawn; restore {LEDGER_NAME}, or delete {CATALOGUES_NAME}/ and --set "
            "the catalogue again after publishing"
        )
    found = [
        Version(model_id, entry.written_at, entry.n_bytes, _FOUND_NOTE)
        for model_id, entry in stored_models(store).items()
        if model_id != version.model_id
    ]
    return Ledger(1, version.model_id, [], [*sorted(found, key=lambda v: v.published_at), version])


def _resolve(store: Storage, ledger: Ledger, prefix: str) -> str:
    found = [v.model_id for v in ledger.versions if v.model_id.startswith(prefix.strip().lower())]
    if len(found) != 1 or len(prefix.strip()) < _SHORTEST_PREFIX:
        raise StoreError(
            f"{store}: --to {prefix} does not name one of its models; `parabel inspect` lists them"
        )
    return found[0]
