"""A store's ledger. Readers take no lock, since it is replaced whole."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from model_store.disk.checksum import Id
from model_store.errors import StoreError
from model_store.store.storage.contract import (
    CATALOGUES_NAME,
    LEDGER_NAME,
    MODELS_NAME,
    Stamped,
    Storage,
)
from model_store.store.storage.places import Place, storage_at

STORE_VERSION = 2  # the newest. A ledger has the oldest version that can hold it.


class Version(Struct, frozen=True):
    model_id: Id
    published_at: Annotated[datetime, Meta(tz=True)]
    n_bytes: int
    note: str


class ListedVersion(Version, frozen=True):
    current: bool


class CatalogueVersion(Struct, frozen=True):
    catalogue_id: Id
    changed_at: Annotated[datetime, Meta(tz=True)]
    n_ads: int
    files: Annotated[tuple[Id, ...], Meta(min_length=1, max_length=2)]  # a base and its delta


class CanaryInfo(Struct, frozen=True):
    model_id: Id
    percent: Annotated[float, Meta(ge=0, le=100, description="Its share of the requests.")]


class Canary(CanaryInfo, frozen=True, omit_defaults=True):
    seed: Id  # of the hash of keys
    # The store's catalogue, compiled for this model. If that failed, the canary cannot be served.
    catalogue_files: Annotated[tuple[Id, ...], Meta(max_length=2)] = ()

    @property
    def info(self) -> CanaryInfo:
        return CanaryInfo(self.model_id, self.percent)


class _Stamp(Struct, frozen=True):
    format_version: Annotated[int, Meta(ge=1)]


class Ledger(_Stamp, frozen=True, omit_defaults=True):
    current: Id
    earlier: list[Id]  # what was current before; a rollback takes the last
    versions: list[Version]  # oldest first
    catalogue: CatalogueVersion | None = None  # compiled for the current model
    earlier_catalogues: list[CatalogueVersion | None] = []  # an undo takes the last
    canary: Canary | None = None

    def __post_init__(self) -> None:
        if not {*self.served_ids, *self.earlier} <= {version.model_id for version in self.versions}:
            raise ValueError("it points at a model that it does not list")

    @property
    def served_ids(self) -> list[str]:
        """The current model's, and then any canary's."""
        return [self.current, self.canary.model_id] if self.canary else [self.current]

    @property
    def current_version(self) -> Version:
        return self.version_of(self.current)

    @property
    def catalogue_files(self) -> tuple[str, ...]:
        return self.catalogue.files if self.catalogue else ()

    @property
    def current_files(self) -> list[str]:
        return names_of(self.current, self.catalogue_files)

    @property
    def canary_files(self) -> list[str]:
        return names_of(self.canary.model_id, self.canary.catalogue_files) if self.canary else []

    @property
    def served_files(self) -> list[str]:
        return self.current_files + self.canary_files

    def version_of(self, model_id: str) -> Version:
        return next(version for version in self.versions if version.model_id == model_id)

    def listing(self) -> list[ListedVersion]:
        current = self.current_version
        return [
            ListedVersion(**msgspec.structs.asdict(version), current=version is current)
            for version in self.versions
        ]


def model_name(model_id: str) -> str:
    return f"{MODELS_NAME}/{model_id}.parabel"


def catalogue_name(file_id: str) -> str:
    return f"{CATALOGUES_NAME}/{file_id}.catalogue"


def names_of(model_id: str, catalogue_files: Iterable[str]) -> list[str]:
    """Of the files that serving this model needs, its own first."""
    return [model_name(model_id), *map(catalogue_name, catalogue_files)]


def encode_ledger(ledger: Ledger) -> bytes:
    return msgspec.json.format(msgspec.json.encode(ledger)) + b"\n"


def decode_ledger(store: Storage, text: Stamped | None) -> Ledger | None:
    if text is None:
        return None
    try:
        version = msgspec.json.decode(text.data, type=_Stamp).format_version
        if version > STORE_VERSION:
            raise StoreError(
                f"{store}: the store has format version {version}, and this Parabel reads up to "
                f"version {STORE_VERSION}; upgrade Parabel"
            )
        return msgspec.json.decode(text.data, type=Ledger)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StoreError(
            f"{store.place_of(LEDGER_NAME)}: it is damaged ({error}); restore it, or delete it and "
            "publish again"
        ) from None


def find_ledger(place: Place) -> Ledger | None:
    """None if nothing has been published there."""
    store = storage_at(place)
    return decode_ledger(store, store.read_ledger())


def read_ledger(place: Place) -> Ledger:
    store = storage_at(place)
    return published(store, find_ledger(store))


def published(store: Storage, ledger: Ledger | None) -> Ledger:
    if ledger is None:
        raise StoreError(
            f"{store}: not a local file, nor a store that holds a model; "
            "`parabel publish MODEL STORE` puts one there"
        )
    return ledger
