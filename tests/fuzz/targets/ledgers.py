"""A store with any ledger is refused, or else serves what that names.

A change to it is refused and leaves the ledger alone, or else leaves a store that loads if it did.
The first byte picks the change, and the rest is the ledger.
"""

import json
import shutil
import tempfile
import warnings
from pathlib import Path

import parabel
from model_store.catalogue.live_model import catalogue_of
from model_store.store.catalogues import undo_catalogue
from model_store.store.changes import promote, publish, rollback
from parabel.catalogues import recompiler
from tests.fuzz.models import STORE

QUICK_RUNS = 100

_CHANGES = [
    lambda store: rollback(store, recompile=recompiler(1)),
    lambda store: promote(store, recompile=recompiler(1)),
    lambda store: undo_catalogue(store, recompiler(1)),
    lambda store: publish(STORE.with_name("rates.parabel"), store, keep=1, recompile=recompiler(1)),
]


def seeds():
    ledger = json.loads((STORE / "store.json").read_bytes())
    plain = {name: ledger[name] for name in ("current", "earlier", "versions")}
    texts = (json.dumps(one).encode() for one in (ledger, plain | {"format_version": 1}))
    return [bytes([change]) + text for text in texts for change in range(len(_CHANGES))]


def check(data):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", parabel.DataWarning)
        store = shutil.copytree(STORE, Path(folder, "store"))
        (store / "store.json").write_bytes(data[1:])
        loaded = _load(store)
        try:
            _CHANGES[sum(data[:1]) % len(_CHANGES)](store)
        except parabel.ModelError:
            assert (store / "store.json").read_bytes() == data[1:]
        else:
            assert _load(store) >= loaded


def _load(store):
    try:
        model = parabel.load(store)
    except parabel.ModelError:
        return False
    ledger = json.loads((store / "store.json").read_bytes().decode(errors="replace"))
    assert model.model_id == ledger["current"]
    catalogue = catalogue_of(model._file)  # its id is read from its files, not from the ledger
    named = (ledger.get("catalogue") or {}).get("files", [])
    assert list(catalogue.file_ids if catalogue else []) == named
    json.dumps(model.info, allow_nan=False)
    assert model.for_key("a").catalogue_id == model.catalogue_id
    return True
