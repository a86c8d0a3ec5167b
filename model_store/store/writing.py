"""The one way in which a store changes.

A file is stored before the ledger names it, and removed only after the ledger has dropped it. So a
writer that stops at any point leaves the store whole.
"""

import contextlib
import re
import warnings
from collections.abc import Callable, Set

from model_store.disk.checksum import ID_PATTERN
from model_store.errors import DataWarning, StoreError
from model_store.store.history import with_format_version
from model_store.store.ledger import (
    Ledger,
    catalogue_name,
    decode_ledger,
    encode_ledger,
    find_ledger,
    model_name,
    published,
    read_ledger,
)
from model_store.store.storage.contract import (
    CATALOGUES_NAME,
    MODELS_NAME,
    Entry,
    OvertakenError,
    Storage,
)

_MODEL, _CATALOGUE = (re.compile(name(f"({ID_PATTERN})")) for name in (model_name, catalogue_name))
_MOST_TRIES = 5


def change_ledger(
    store: Storage, change: Callable[[Ledger], Ledger], on_wait: Callable[[], None]
) -> tuple[Ledger, Ledger]:
    """`change_store`, for one that must hold a model already."""
    read_ledger(store)  # raises before taking the lock would make a folder
    before, after = change_store(store, lambda ledger: change(published(store, ledger)), on_wait)
    return published(store, before), after


def change_store(
    store: Storage,
    change: Callable[[Ledger | None], Ledger],
    on_wait: Callable[[], None],
    removes_models: bool = False,
) -> tuple[Ledger | None, Ledger]:
    """Gives the ledgers of before and after. No other writer's change comes between them.

    `change` stores the files that its ledger names. It runs again if this writer was so slow that
    another took its turn. Only with `removes_models` are the models that it drops deleted.
    """
    for _ in range(_MOST_TRIES):
        try:
            with contextlib.suppress(OvertakenError), store.writing(on_wait):
                return _try_change(store, change, removes_models)
        except OSError as error:
            raise StoreError(f"{store}: cannot write to the store: {error.strerror}") from None
    raise StoreError(f"{store}: other writers keep changing it, so this change was not made")


def stored_models(store: Storage) -> dict[str, Entry]:
    """By id, whether the ledger lists them or not."""
    entries = store.list(MODELS_NAME).items()
    return {found[1]: entry for name, entry in entries if (found := _MODEL.fullmatch(name))}


def stored_catalogues(store: Storage) -> set[str]:
    return set(filter(_CATALOGUE.fullmatch, store.list(CATALOGUES_NAME)))


def _try_change(
    store: Storage, change: Callable[[Ledger | None], Ledger], removes_models: bool
) -> tuple[Ledger | None, Ledger]:
    text = store.read_ledger()
    before, old_models = decode_ledger(store, text), stored_models(store)
    try:
        after = with_format_version(change(before))
        store.replace_ledger(encode_ledger(after), text)
    except BaseException:
        with contextlib.suppress(StoreError, OSError):
            if find_ledger(store) == before:
                _remove_unlisted(store, before, stored_models(store).keys() - old_models.keys())
        raise
    try:
        _remove_unlisted(store, after, old_models.keys() if removes_models else set())
    except (StoreError, OSError) as error:
        warnings.warn(f"the change is made, but old files stay: {error}", DataWarning, stacklevel=2)
    return before, after


def _remove_unlisted(store: Storage, ledger: Ledger | None, model_ids: Set[str]) -> None:
    """Remove those of these models, and of all catalogue files, that the ledger does not name.

    With no ledger the catalogue files stay, as the only sign that some ads were withdrawn.
    """
    listed = {version.model_id for version in ledger.versions} if ledger else set()
    names = set(map(model_name, model_ids - listed))
    served = ledger.served_files if ledger else []
    if ledger:
        earlier = (one for old in ledger.earlier_catalogues if old for one in old.files)
        names |= stored_catalogues(store) - {*served, *map(catalogue_name, earlier)}
    store.remove(names)
    store.keep_copies(served)
