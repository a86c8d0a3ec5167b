"""What each change makes of a ledger. Nothing here touches the disk."""

import itertools

import msgspec

from model_store.store.ledger import (
    STORE_VERSION,
    Ledger,
    Version,
)


def with_version(ledger: Ledger, version: Version) -> Ledger:
    """The current model keeps its time, so that publishing it again does not hide its age."""
    if version.model_id == ledger.current:
        version = msgspec.structs.replace(version, published_at=ledger.current_version.published_at)
    others = {old.model_id: old for old in ledger.versions}
    if (same := others.pop(version.model_id, None)) and not version.note:
        version = msgspec.structs.replace(version, note=same.note)
    earlier = _earlier([*ledger.earlier, ledger.current], version.model_id)
    versions = sorted([*others.values(), version], key=lambda listed: listed.published_at)
    return Ledger(STORE_VERSION, version.model_id, earlier, versions)


def pointing_at(ledger: Ledger, model_id: str) -> Ledger:
    earlier = _earlier([*ledger.earlier, ledger.current], model_id)
    return Ledger(STORE_VERSION, model_id, earlier, ledger.versions)


def stepped_back(ledger: Ledger) -> Ledger:
    """It has an earlier model."""
    return Ledger(STORE_VERSION, ledger.earlier[-1], ledger.earlier[:-1], ledger.versions)


def keeping(ledger: Ledger, keep: int | None) -> Ledger:
    """A model that was rolled back goes before those that a rollback would reach."""
    newest_first = [version.model_id for version in reversed(ledger.versions)]
    kept = list(dict.fromkeys([ledger.current, *reversed(ledger.earlier), *newest_first]))[:keep]
    earlier = _earlier([model_id for model_id in ledger.earlier if model_id in kept], kept[0])
    versions = [version for version in ledger.versions if version.model_id in kept]
    return Ledger(STORE_VERSION, ledger.current, earlier, versions)


def _earlier(history: list[str], current: str) -> list[str]:
    """Without repeats that would make a rollback go nowhere."""
    return [model_id for model_id, _ in itertools.groupby([*history, current])][:-1]
