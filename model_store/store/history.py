"""What each change makes of a ledger. Nothing here touches the disk."""

import itertools

from msgspec.structs import replace

from model_store.store.ledger import CatalogueVersion, Ledger, Version


def with_version(ledger: Ledger, version: Version) -> Ledger:
    """The current model keeps its time, so that publishing it again does not hide its age."""
    if version.model_id == ledger.current:
        version = replace(version, published_at=ledger.current_version.published_at)
    others = {old.model_id: old for old in ledger.versions}
    if (same := others.pop(version.model_id, None)) and not version.note:
        version = replace(version, note=same.note)
    earlier = _earlier([*ledger.earlier, ledger.current], version.model_id)
    versions = sorted([*others.values(), version], key=lambda listed: listed.published_at)
    return replace(ledger, current=version.model_id, earlier=earlier, versions=versions)


def pointing_at(ledger: Ledger, model_id: str) -> Ledger:
    earlier = _earlier([*ledger.earlier, ledger.current], model_id)
    return replace(ledger, current=model_id, earlier=earlier)


def stepped_back(ledger: Ledger) -> Ledger:
    """It has an earlier model."""
    return replace(ledger, current=ledger.earlier[-1], earlier=ledger.earlier[:-1])


def keeping(ledger: Ledger, keep: int | None) -> Ledger:
    """A model that was rolled back goes before those that a rollback would reach."""
    newest_first = [version.model_id for version in reversed(ledger.versions)]
    kept = list(dict.fromkeys([ledger.current, *reversed(ledger.earlier), *newest_first]))[:keep]
    earlier = _earlier([model_id for model_id in ledger.earlier if model_id in kept], kept[0])
    versions = [version for version in ledger.versions if version.model_id in kept]
    return replace(ledger, earlier=earlier, versions=versions)


def with_catalogue_version(
    ledger: Ledger, version: CatalogueVersion | None, earlier: list[CatalogueVersion | None]
) -> Ledger:
    """Parabel 1 refuses format 2, which is right only while it would serve withdrawn ads."""
    format_version = 2 if version else 1
    return replace(
        ledger, format_version=format_version, catalogue=version, earlier_catalogues=earlier
    )


def _earlier(history: list[str], current: str) -> list[str]:
    """Without repeats that would make a rollback go nowhere."""
    return [model_id for model_id, _ in itertools.groupby([*history, current])][:-1]
