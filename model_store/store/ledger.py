"""Reading a store. Readers take no lock: every file in it is replaced whole, by a rename."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from model_store.disk.files import is_store
from model_store.errors import ModelError, StoreError
from model_store.model.model_file import ModelFile, open_model

STORE_VERSION = 1
LEDGER_NAME, MODELS_NAME = "store.json", "models"

ModelId = Annotated[str, Meta(pattern="^[0-9a-f]{16}$", max_length=16)]


class Version(Struct, frozen=True):
    model_id: ModelId
    published_at: Annotated[datetime, Meta(tz=True)]
    n_bytes: int
    note: str


class ListedVersion(Version, frozen=True):
    current: bool


class _Stamp(Struct, frozen=True):
    format_version: Annotated[int, Meta(ge=1)]


class Ledger(_Stamp, frozen=True):
    current: ModelId
    earlier: list[ModelId]  # what was current before; a rollback takes the last
    versions: list[Version]  # oldest first

    def __post_init__(self) -> None:
        if not {self.current, *self.earlier} <= {version.model_id for version in self.versions}:
            raise ValueError("it points at a model that it does not list")

    @property
    def current_version(self) -> Version:
        return next(version for version in self.versions if version.model_id == self.current)

    def listing(self) -> list[ListedVersion]:
        current = self.current_version
        return [
            ListedVersion(**msgspec.structs.asdict(version), current=version is current)
            for version in self.versions
        ]


def find_ledger(store: Path) -> Ledger | None:
    """None if nothing has been published there."""
    path = store / LEDGER_NAME
    try:
        text = path.read_bytes()
        version = msgspec.json.decode(text, type=_Stamp).format_version
        if version > STORE_VERSION:
            raise StoreError(
                f"{store}: the store has format version {version}, and this Parabel reads "
                f"version {STORE_VERSION}; upgrade Parabel"
            )
        return msgspec.json.decode(text, type=Ledger)
    except FileNotFoundError:
        return None
    except NotADirectoryError:
        raise StoreError(f"{store}: not a store; a store is a folder") from None
    except OSError as error:
        raise StoreError(f"{path}: cannot read it: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StoreError(
            f"{path}: it is damaged ({error}); restore it, or delete it and publish again"
        ) from None


def read_ledger(store: Path) -> Ledger:
    ledger = find_ledger(store)
    if ledger is None:
        raise StoreError(
            f"{store}: not a file, nor a store that holds a model; "
            "`parabel publish MODEL STORE` puts one there"
        )
    return ledger


def model_path(store: Path, model_id: str) -> Path:
    return store / MODELS_NAME / f"{model_id}.parabel"


def open_version(store: Path, model_id: str) -> ModelFile:
    path = model_path(store, model_id)
    model = open_model(path)
    if model.info.model_id != model_id:
        raise ModelError(f"{path}: it holds model {model.info.model_id}; publish the right one")
    return model


def open_current(store: Path) -> tuple[Ledger, ModelFile]:
    ledger = read_ledger(store)
    while True:
        try:
            return ledger, open_version(store, ledger.current)
        except ModelError:
            tried, ledger = ledger, read_ledger(store)
            if ledger == tried:  # else a publisher has just replaced the model, and removed it
                raise


def open_model_or_store(path: Path, *, copy: bool = False) -> ModelFile:
    """As `open_model`. A store's files never change, so they need no copy."""
    return open_current(path)[1] if is_store(path) else open_model(path, copy=copy)
