"""Compiling a catalogue for a model, and changing a store's."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from model_store.catalogue.catalogue import Catalogue
from model_store.catalogue.live_model import LiveModel
from model_store.errors import CatalogueError, DataWarning, ParabelError, StoreError
from model_store.inputs.strings import take_strings
from model_store.model.model_file import ModelFile
from model_store.options import parse_options
from model_store.store.catalogues import Recompile, change_catalogue
from model_store.store.ledger import read_ledger
from model_store.store.storage.places import Place, storage_at
from model_store.wording import counted
from parabel.options import count_threads
from trainer.catalogue import changes
from trainer.catalogue.ads import read_ads
from trainer.catalogue.doubts import (
    note_bare_ads,
    note_lost_columns,
    note_new_ads,
    note_possible_names,
    note_unfindable,
)
from trainer.catalogue.inference import parse_types
from trainer.catalogue.options import CatalogueOptions
from trainer.catalogue.reading import open_sheet, read_labels
from trainer.readers.reading import Report


class TooManyGoneError(ParabelError):
    """A change that would take away more than half of the ads."""


class Outcome(NamedTuple):
    """What a change did to a store's catalogue."""

    catalogue: Catalogue
    n_added: int
    n_removed: int
    new_columns: list[str]
    n_unlisted: int  # the model's labels that the catalogue lacks
    n_updated: int = 0  # the ads of an upsert that were there already


def catalogue_options(given: Mapping[str, Any]) -> CatalogueOptions:
    plain = dict(given)
    if isinstance(types := plain.get("types"), Mapping):
        plain["types"] = ",".join(f"{name}={kind}" for name, kind in types.items())
    if isinstance(plain.get("name_column"), str):
        plain["name_column"] = [plain["name_column"]]
    return parse_options(plain, CatalogueOptions)


def attach_catalogue(
    model: ModelFile, given: Any, options: CatalogueOptions, threads: int | None = None
) -> LiveModel:
    """`given` is a file's path, a data frame or a list of dicts."""
    report = Report()
    with open_sheet(given, options, report) as sheet:
        table = read_ads(sheet, parse_types(options.types), {})
    catalogue = changes.set_ads(model, table, count_threads(threads))
    note_new_ads(model, table, sheet.title, report)
    if table.n_ads == 0:
        report.note(sheet.title, "it has no ads, so nothing will be served")
    _warn(report)
    return LiveModel(model, catalogue)


def recompiler(threads: int | None) -> Recompile:
    def recompile(catalogue: Catalogue, model: ModelFile) -> Catalogue:
        compiled, report = changes.recompile(catalogue, model, count_threads(threads)), Report()
        note_unfindable(model, compiled.info.n_new, "the catalogue", report)
        _warn(report)
        return compiled

    return recompile


class StoreEditor:
    """Changes a store's catalogue. Each change reads its file before it takes the store's lock."""

    def __init__(
        self,
        place: Place,
        options: CatalogueOptions,
        threads: int | None,
        force: bool,
        on_wait: Callable[[], None],
    ) -> None:
        store = storage_at(place)
        read_ledger(store)  # so that a wrong place fails before a long file is read
        self._store, self._options, self._force, self._on_wait = store, options, force, on_wait
        self._threads, self._types = count_threads(threads), parse_types(options.types)
        self._report = Report()

    def set(self, path: Path) -> Outcome:
        with open_sheet(path, self._options, self._report) as sheet:
            table = read_ads(sheet, self._types, {})

        def change(model: ModelFile, current: Callable[[], Catalogue | None]) -> Outcome:
            try:
                old = current()
                n_old = old.info.n_ads if old else 0
                n_gone = changes.count_dropped(old, table) if old else 0
            except CatalogueError:  # a damaged one is to be replaced, and only its size is known
                old, version = None, read_ledger(self._store).catalogue
                n_old = version.n_ads if version else 0
                n_gone = max(n_old - table.n_ads, 0)
            self._refuse_if_most_go(path, n_gone, n_old)
            if table.n_ads == 0 and not self._force:
                raise TooManyGoneError(f"{path}: it has no ads; --force sets it all the same")
            new = changes.set_ads(model, table, self._threads)
            note_new_ads(model, table, str(path), self._report)
            if old:
                note_lost_columns(old, table, str(path), self._report)
            return _outcome(model, new, table.n_ads - n_old + n_gone, n_gone, [])

        return self._apply(change)

    def upsert(self, path: Path) -> Outcome:
        with open_sheet(path, self._options, self._report) as sheet:

            def change(model: ModelFile, current: Callable[[], Catalogue | None]) -> Outcome:
                old = self._needed(current())
                table = read_ads(sheet, self._types, changes.kept_types(old))
                new = changes.upsert_ads(model, old, table, self._threads)
                added = table.take(np.flatnonzero(changes.find_live(model, old, table.labels) < 0))
                note_new_ads(model, added, str(path), self._report)
                columns = [name for name in table.columns if old.column(name) is None]
                note_bare_ads(old, added, str(path), self._report)
                if not table.has_name.any():
                    note_possible_names(columns, str(path), self._report)
                outcome = _outcome(model, new, added.n_ads, 0, columns)
                return outcome._replace(n_updated=table.n_ads - added.n_ads)

            return self._apply(change)

    def remove(self, path: Path) -> Outcome:
        labels = read_labels(path, self._options, self._report)

        def change(model: ModelFile, current: Callable[[], Catalogue | None]) -> Outcome:
            old = self._needed(current())
            found = changes.find_live(model, old, labels)
            if len(unknown := np.flatnonzero(found < 0)):
                first = take_strings(labels, unknown[:1]).data.tobytes().decode()[:60]
                note = f"labels that are not in the catalogue: {len(unknown):,}, such as {first!r}"
                self._report.note(path, note)
            numbers = np.unique(found[found >= 0])
            self._refuse_if_most_go(path, len(numbers), old.info.n_ads)
            new = changes.remove_ads(model, old, numbers, self._threads)
            return _outcome(model, new, 0, len(numbers), [])

        return self._apply(change)

    def _apply(
        self, change: Callable[[ModelFile, Callable[[], Catalogue | None]], Outcome]
    ) -> Outcome:
        outcomes = {}  # by model id, since the change is made for a canary too
        notes_on_current: list[str] = []

        def change_and_record(
            model: ModelFile, current: Callable[[], Catalogue | None]
        ) -> Catalogue:
            outcome = outcomes[model.info.model_id] = change(model, current)
            if len(outcomes) == 1:
                notes_on_current.extend(self._report.notes)
            return outcome.catalogue

        _, after = change_catalogue(
            self._store, change_and_record, self._on_wait, recompiler(self._threads)
        )
        for note in self._report.notes:
            whose = "" if note in notes_on_current else "for the canary, "
            warnings.warn(whose + note, DataWarning, stacklevel=3)
        return outcomes[after.current]

    def _needed(self, catalogue: Catalogue | None) -> Catalogue:
        if catalogue is None:
            raise StoreError(f"{self._store}: it has no catalogue; give it one with --set FILE")
        return catalogue

    def _refuse_if_most_go(self, path: Path, n_gone: int, n_ads: int) -> None:
        if 2 * n_gone > n_ads and not self._force:
            raise TooManyGoneError(
                f"{path}: not applied: it would take away {n_gone:,} of {counted(n_ads, 'ad')}, "
                "which is more than half; if that is meant, give --force"
            )


def _outcome(
    model: ModelFile, new: Catalogue, n_added: int, n_removed: int, columns: list[str]
) -> Outcome:
    n_unlisted = len(model.contents.labels.numbers) - (new.info.n_ads - new.info.n_new)
    return Outcome(new, n_added, n_removed, columns, n_unlisted)


def _warn(report: Report) -> None:
    for note in report.notes:
        warnings.warn(note, DataWarning, stacklevel=4)
