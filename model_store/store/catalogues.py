"""A store's catalogues: their files, and the changes that leave its models as they are."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from model_store.catalogue.catalogue import Catalogue
from model_store.disk.atomic import atomic_write
from model_store.errors import StoreError
from model_store.model.model_file import ModelFile
from model_store.store.history import with_catalogue_version
from model_store.store.ledger import (
    CATALOGUES_NAME,
    MODELS_NAME,
    CatalogueVersion,
    Ledger,
    catalogue_path,
    open_catalogue,
    open_version,
    read_ledger,
)
from model_store.store.writing import write_ledger, writing

Recompile = Callable[[Catalogue, ModelFile], Catalogue]  # the same ads, for another model
# Given the current model, and a function that opens the current catalogue, if there is one.
Change = Callable[[ModelFile, Callable[[], Catalogue | None]], Catalogue | None]

_MOST_UNDOS = 5


def change_catalogue(
    store: Path, change: Change, on_wait: Callable[[], None] = lambda: None
) -> tuple[Ledger, Ledger]:
    """Gives the ledgers of before and after. No other writer runs between them."""
    read_ledger(store)
    with writing(store, on_wait):
        before, opened = read_ledger(store), list[Catalogue]()

        def current() -> Catalogue | None:
            if before.catalogue and not opened:
                opened.append(open_catalogue(store, before.catalogue.files))
            return opened[0] if opened else None

        catalogue = change(open_version(store, before.current, is_checked=True), current)
        version = save_catalogue(store, catalogue, *opened) if catalogue else None
        old_id, new_id = (one and one.catalogue_id for one in (before.catalogue, version))
        earlier = before.earlier_catalogues + [before.catalogue] * (old_id != new_id)
        after = with_catalogue_version(before, version, earlier[-_MOST_UNDOS:])
        _commit(store, after)
    return before, after


def undo_catalogue(
    store: Path, recompile: Recompile, on_wait: Callable[[], None] = lambda: None
) -> tuple[Ledger, Ledger]:
    read_ledger(store)
    with writing(store, on_wait):
        before = read_ledger(store)
        if not before.earlier_catalogues:
            raise StoreError(f"{store}: no earlier change of its catalogue is left to undo")
        *earlier, version = before.earlier_catalogues
        after = with_catalogue_version(before, version, earlier)
        if version is not None:
            open_catalogue(store, version.files)
            model = open_version(store, after.current, is_checked=True)
            after = follow_model(store, after, model, recompile)[0]
        _commit(store, after)
    return before, after


def follow_model(
    store: Path, ledger: Ledger, model: ModelFile, recompile: Recompile | None
) -> tuple[Ledger, Catalogue | None]:
    """Compile the ledger's catalogue for this model, if it has one that is for another."""
    if (version := ledger.catalogue) is None:
        return ledger, None
    catalogue = open_catalogue(store, version.files)
    if catalogue.facts.model_id != model.info.model_id:
        assert recompile is not None
        catalogue = recompile(catalogue, model)
        files = save_catalogue(store, catalogue).files
        version = msgspec.structs.replace(version, files=files)
    return with_catalogue_version(ledger, version, ledger.earlier_catalogues), catalogue


def save_catalogue(store: Path, catalogue: Catalogue, *stored: Catalogue) -> CatalogueVersion:
    """Sync those of its files that do not come from a `stored` one."""
    (store / CATALOGUES_NAME).mkdir(exist_ok=True)
    for segment in catalogue.files:
        if not any(segment in other.files for other in stored):
            path = catalogue_path(store, segment.file_id)
            with atomic_write(path, scratch=store / MODELS_NAME) as file:
                segment.copy_to(file)
                Path(file.name).chmod(Path(file.name).stat().st_mode & 0o444)
    files, info = tuple(segment.file_id for segment in catalogue.files), catalogue.info
    return CatalogueVersion(info.catalogue_id, datetime.now(UTC), info.n_ads, files)


def remove_unlisted_catalogues(store: Path, ledger: Ledger) -> None:
    """A server that has one of them mapped keeps it until it swaps."""
    versions = filter(None, [ledger.catalogue, *ledger.earlier_catalogues])
    listed = {catalogue_path(store, file_id) for version in versions for file_id in version.files}
    for path in {
        *(store / CATALOGUES_NAME).glob(catalogue_path(store, "[0-9a-f]" * 16).name)
    } - listed:
        path.unlink(missing_ok=True)


def _commit(store: Path, ledger: Ledger) -> None:
    write_ledger(store, ledger)
    remove_unlisted_catalogues(store, ledger)
