"""Changing a store's model.

A file is synced before the ledger names it, and removed only after the ledger has dropped it. So a
writer that stops at any point leaves the store whole.
"""

import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from model_store.catalogue.live_model import with_catalogue
from model_store.disk.atomic import atomic_write
from model_store.disk.files import naming_model
from model_store.errors import ModelError, StoreError
from model_store.model.model_file import ModelFile, open_model
from model_store.store.catalogues import Recompile, follow_model, remove_unlisted_catalogues
from model_store.store.history import keeping, pointing_at, stepped_back, with_version
from model_store.store.ledger import (
    CATALOGUES_NAME,
    LEDGER_NAME,
    MODELS_NAME,
    Ledger,
    Version,
    find_ledger,
    model_path,
    open_version,
    read_ledger,
)
from model_store.store.writing import write_ledger, writing

_SHORTEST_PREFIX = 4
_FOUND_NOTE = "found without a ledger"


def publish(
    source: Path,
    store: Path,
    *,
    note: str | None = None,
    keep: int | None = None,
    approve: Callable[[Ledger | None, ModelFile], None] = lambda *_: None,
    on_wait: Callable[[], None] = lambda: None,
    recompile: Recompile | None = None,
) -> tuple[Ledger | None, Ledger]:
    """Make a model current, and give the ledgers of before and after.

    `approve` raises to turn the model down. No other writer runs between it and the change. A store
    that has a catalogue needs `recompile`.
    """
    info = open_model(source).info
    find_ledger(store)  # so that nothing is made in what cannot be a store
    with writing(store, on_wait):
        before = find_ledger(store)
        target = model_path(store, info.model_id)
        is_new_file = not target.exists()
        moved = before

        def prepare(model: ModelFile) -> None:
            nonlocal moved
            moved, catalogue = (
                follow_model(store, before, model, recompile) if before else (None, None)
            )
            approve(before, with_catalogue(model, catalogue))

        try:
            _copy_in(source, target, prepare)
            note = (note or "").encode(errors="replace").decode()  # a shell may pass any bytes
            version = Version(info.model_id, datetime.now(UTC), info.n_bytes, note)
            after = with_version(moved, version) if moved else _first_ledger(store, version)
            after = keeping(after, keep)
            write_ledger(store, after)
        except BaseException:
            if find_ledger(store) == before:
                if is_new_file:
                    target.unlink(missing_ok=True)
                if before:
                    remove_unlisted_catalogues(store, before)
            raise
        if before:
            remove_unlisted_catalogues(store, after)
        if keep is not None:
            _remove_unlisted(store, after)
    return before, after


def rollback(
    store: Path,
    to: str | None = None,
    on_wait: Callable[[], None] = lambda: None,
    recompile: Recompile | None = None,
) -> tuple[Ledger, Ledger]:
    """Undo the last move of the pointer, or move it to the model whose id starts with `to`."""
    read_ledger(store)
    with writing(store, on_wait):
        before = read_ledger(store)
        if to is not None:
            after = pointing_at(before, _resolve(store, before, to))
        elif before.earlier:
            after = stepped_back(before)
        else:
            raise StoreError(
                f"{store}: no earlier model is left to go back to; `parabel inspect` lists the "
                "versions that --to can name"
            )
        after, _ = follow_model(store, after, open_version(store, after.current), recompile)
        write_ledger(store, after)
        remove_unlisted_catalogues(store, after)
    return before, after


def _copy_in(source: Path, target: Path, approve: Callable[[ModelFile], None]) -> None:
    """It is the copy that is checked and approved, since the source may be changing."""
    with atomic_write(target) as file, source.open("rb") as original:
        shutil.copyfileobj(original, file)
        file.flush()
        copy = Path(file.name)
        copy.chmod(copy.stat().st_mode & 0o444)
        with copy.open("rb") as written, naming_model(source):
            model = ModelFile(written)
            if model.info.model_id != target.stem:
                raise ModelError("it changed while it was being copied; publish it again")
        approve(model)


def _first_ledger(store: Path, version: Version) -> Ledger:
    """It also lists any models that are left from a ledger that was lost."""
    if any((store / CATALOGUES_NAME).glob("*.catalogue")):
        raise StoreError(
            f"{store}: it has a catalogue's files but no ledger, and a new one would serve ads "
            f"that were withdrawn; restore {LEDGER_NAME}, or delete {CATALOGUES_NAME}/ and --set "
            "the catalogue again after publishing"
        )
    files = {
        path.stem: path.stat() for path in _model_files(store) if path.stem != version.model_id
    }
    found = [
        Version(model_id, datetime.fromtimestamp(file.st_mtime, UTC), file.st_size, _FOUND_NOTE)
        for model_id, file in sorted(files.items(), key=lambda item: item[1].st_mtime)
    ]
    return Ledger(1, version.model_id, [], [*found, version])


def _resolve(store: Path, ledger: Ledger, prefix: str) -> str:
    found = [v.model_id for v in ledger.versions if v.model_id.startswith(prefix.strip().lower())]
    if len(found) != 1 or len(prefix.strip()) < _SHORTEST_PREFIX:
        raise StoreError(
            f"{store}: --to {prefix} does not name one of its models; `parabel inspect` lists them"
        )
    return found[0]


def _remove_unlisted(store: Path, ledger: Ledger) -> None:
    """A server that has one of them mapped keeps it until it swaps."""
    listed = {version.model_id for version in ledger.versions}
    for path in _model_files(store):
        if path.stem not in listed:
            path.unlink(missing_ok=True)


def _model_files(store: Path) -> list[Path]:
    return list((store / MODELS_NAME).glob("[0-9a-f]" * 16 + ".parabel"))
