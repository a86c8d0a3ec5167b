"""What each change makes of a ledger. Nothing here touches the disk."""

import itertools

from msgspec.structs import replace

from model_store.store.ledger import Canary, Ledger, Version


def with_version(ledger: Ledger, version: Version) -> Ledger:
    """A model that is being served keeps its time, so that publishing it again hides no age."""
    if version.model_id in ledger.served_ids:
        version = replace(version, published_at=ledger.version_of(version.model_id).published_at)
    others = {old.model_id: old for old in ledger.versions}
    if (same := others.pop(version.model_id, None)) and not version.note:
        version = replace(version, note=same.note)
    versions = sorted([*others.values(), version], key=lambda listed: listed.published_at)
    return replace(ledger, versions=versions)


def pointing_at(ledger: Ledger, model_id: str) -> Ledger:
    """If that is the canary, it is promoted, and brings its own compiled catalogue."""
    if (canary := ledger.canary) and canary.model_id == model_id:
        catalogue = ledger.catalogue
        if catalogue and canary.catalogue_files:
            catalogue = replace(catalogue, files=canary.catalogue_files)
        ledger = replace(ledger, canary=None, catalogue=catalogue)
    earlier = _earlier([*ledger.earlier, ledger.current], model_id)
    return replace(ledger, current=model_id, earlier=earlier)


def with_canary(ledger: Ledger, model_id: str, percent: float) -> Ledger:
    """A canary that replaces another keeps its seed, and so its keys. Else its id is the seed."""
    old = ledger.canary
    files = old.catalogue_files if old and old.model_id == model_id else ()
    return replace(ledger, canary=Canary(model_id, percent, old.seed if old else model_id, files))


def stepped_back(ledger: Ledger) -> Ledger:
    """The ledger must have an earlier model."""
    return replace(ledger, current=ledger.earlier[-1], earlier=ledger.earlier[:-1])


def keeping(ledger: Ledger, keep: int | None) -> Ledger:
    """Drop all but `keep` models: first those that no rollback would reach, then the oldest."""
    newest_first = [version.model_id for version in reversed(ledger.versions)]
    served = ledger.served_ids
    kept = list(dict.fromkeys([*served, *reversed(ledger.earlier), *newest_first]))
    kept = kept[: keep and max(keep, len(served))]
    earlier = _earlier([model_id for model_id in ledger.earlier if model_id in kept], kept[0])
    versions = [version for version in ledger.versions if version.model_id in kept]
    return replace(ledger, earlier=earlier, versions=versions)


def with_format_version(ledger: Ledger) -> Ledger:
    """Parabel 1 refuses format 2. That is right only while it would serve withdrawn ads, or give
    a key another model than its fellow servers do.
    """
    return replace(ledger, format_version=2 if ledger.catalogue or ledger.canary else 1)


def _earlier(history: list[str], current: str) -> list[str]:
    """Without repeats that would make a rollback go nowhere."""
    return [model_id for model_id, _ in itertools.groupby([*history, current])][:-1]
