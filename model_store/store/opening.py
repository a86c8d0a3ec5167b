"""Opening the models and catalogues that a ledger names."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from model_store.catalogue.catalogue import Catalogue
from model_store.catalogue.live_model import catalogue_of, with_catalogue
from model_store.catalogue.segment_file import SegmentFile, damaged_catalogue
from model_store.disk.files import is_store, naming_model
from model_store.errors import CatalogueError, DataWarning, ModelError, StoreError
from model_store.model.model_file import ModelFile, open_model
from model_store.store.ledger import Canary, Ledger, catalogue_name, model_name, read_ledger
from model_store.store.split import Split
from model_store.store.storage.contract import Storage
from model_store.store.storage.places import Place, storage_at


def open_version(place: Place, model_id: str, *, is_checked: bool = False) -> ModelFile:
    """With `is_checked`, only its checksum is checked. The rest was when it was published."""
    store, name = storage_at(place), model_name(model_id)
    with naming_model(store.place_of(name)), store.open(name) as file:
        model = ModelFile(file, model_id if is_checked else None)
        if model.info.model_id != model_id:
            raise ModelError(f"it holds model {model.info.model_id}; publish the right one")
    return model


def open_catalogue(
    store: Storage, files: Sequence[str], other: Catalogue | None = None
) -> Catalogue:
    """It shares the files that the `other` has mapped."""
    mapped = {file.file_id: file for file in other.files} if other else {}
    return Catalogue(*(mapped.get(file_id) or _open_segment(store, file_id) for file_id in files))


def _open_segment(store: Storage, file_id: str) -> SegmentFile:
    name = catalogue_name(file_id)
    try:
        with store.open(name) as file:
            segment = SegmentFile(file)
        if segment.file_id == file_id:
            return segment
        problem = str(damaged_catalogue("the file holds another"))
    except FileNotFoundError:
        problem = str(damaged_catalogue("the file is missing"))
    except OSError as error:
        problem = f"cannot open the catalogue: {error.strerror}"
    except StoreError:
        raise
    except CatalogueError as error:
        problem = str(error)
    except ModelError:
        problem = str(damaged_catalogue("it is not the file that was written"))
    raise CatalogueError(f"{store.place_of(name)}: {problem}")


def open_live(
    store: Storage,
    model_id: str,
    files: Sequence[str],
    mapped: Sequence[ModelFile] = (),
    *,
    is_checked: bool = False,
) -> ModelFile:
    """A model, with the catalogue of these files. What is `mapped` already is not read again."""
    same = next((model for model in mapped if model.info.model_id == model_id), None)
    old = catalogue_of(same) if same else None
    catalogue = open_catalogue(store, files, old) if files else None
    return with_catalogue(same or open_version(store, model_id, is_checked=is_checked), catalogue)


def open_served(store: Storage, ledger: Ledger, *, is_checked: bool = False) -> ModelFile:
    """The ledger's current model, with its catalogue if it has one."""
    return open_live(store, ledger.current, ledger.catalogue_files, is_checked=is_checked)


def open_canary(store: Storage, ledger: Ledger, mapped: Sequence[ModelFile] = ()) -> ModelFile:
    """The ledger must have a canary. It is refused unless it has the current model's ads."""
    assert ledger.canary is not None
    model = open_live(store, ledger.canary.model_id, ledger.canary.catalogue_files, mapped)
    own = catalogue_of(model)
    if (own and own.info.catalogue_id) != (ledger.catalogue and ledger.catalogue.catalogue_id):
        raise CatalogueError(
            f"{store}: its catalogue is not compiled for the canary; publish the canary again"
        )
    return model


def open_current(place: Place, *, is_checked: bool = False) -> tuple[Ledger, ModelFile]:
    store = storage_at(place)
    return _open_latest(store, lambda ledger: open_served(store, ledger, is_checked=is_checked))


def _open_latest(
    store: Storage, open_from: Callable[[Ledger], ModelFile]
) -> tuple[Ledger, ModelFile]:
    ledger = read_ledger(store)
    while True:
        store.keep_copies(ledger.served_files)
        try:
            return ledger, open_from(ledger)
        except ModelError:
            tried, ledger = ledger, read_ledger(store)
            if ledger == tried:  # else a writer has just replaced a file, and removed it
                raise


def open_both(place: Place) -> tuple[ModelFile, tuple[Canary, ModelFile] | None]:
    """The current model, and any canary. As in a server, one that is broken gets no keys."""
    store = storage_at(place)
    while True:
        ledger, current = open_current(store)
        try:
            return current, (ledger.canary, open_canary(store, ledger)) if ledger.canary else None
        except StoreError:
            raise
        except ModelError as error:
            if read_ledger(store) == ledger:
                message = f"every key meets the current model, since the canary is broken: {error}"
                warnings.warn(message, DataWarning, stacklevel=3)
                return current, None


def open_plain(path: Path, *, copy: bool = False, key: str | None = None) -> ModelFile:
    """As `open_model_or_store`, without a store's catalogue."""
    if not is_store(path):
        return open_model(path, copy=copy)
    store = storage_at(path)

    def open_from(ledger: Ledger) -> ModelFile:
        if ledger.canary and key is not None and Split(ledger.canary).takes(key):
            return open_version(store, ledger.canary.model_id)
        return open_version(store, ledger.current)

    return _open_latest(store, open_from)[1]


def open_model_or_store(path: Path, *, copy: bool = False, key: str | None = None) -> ModelFile:
    """As `open_model`. A store's files never change, so they need no copy.

    A store gives its current model, unless there is a `key` and that meets the canary.
    """
    if not is_store(path):
        return open_model(path, copy=copy)
    if key is None:
        return open_current(path)[1]
    current, canary = open_both(path)
    return canary[1] if canary and Split(canary[0]).takes(key) else current
