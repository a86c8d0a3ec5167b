"""A changed catalogue file with a right checksum is refused, or else is safe to search and change.

The first byte picks the base or the delta. The rest are edits, as for a model's arrays.
"""

import json
import tempfile
import warnings
from pathlib import Path

import parabel
from model_store.catalogue.catalogue import Catalogue
from model_store.catalogue.live_model import LiveModel, without_catalogue
from model_store.catalogue.segment_file import SegmentFile
from model_store.model.container import write_container
from parabel.catalogues import recompiler
from tests.fuzz.models import STORE, stored_model
from tests.fuzz.targets.model_arrays import EDIT, KINDS, apply_edits
from tests.released.reader import read_file

QUICK_RUNS = 50

_IDS = json.loads((STORE / "store.json").read_bytes())["catalogue"]["files"]
_PATHS = [STORE / "catalogues" / f"{file_id}.catalogue" for file_id in _IDS]
_TEXTS = ["frostvane snowthrowr", "zorblat saw", "used drill", ""]
_OPTIONS = [
    {"k": 1000, "negative_keywords": ["snow"]},
    {"where": {"markets": {"$in": ["us", "z1"]}, "bid": {"$gt": 0.1}}, "boost_by": "bid"},
    {"where": {"$or": [{"tier": None}, {"in_stock": False}]}, "max_per": {"advertiser": 2}},
    {"where": {"advertiser": {"$gte": "a3"}, "margin": 1}, "fields": ["markets", "bid", "tier"]},
]


def seeds():
    return [
        bytes([segment]) + EDIT.pack(kind, array, array + kind, 1009 * array)
        for segment, path in enumerate(_PATHS)
        for kind in range(len(KINDS))
        for array in range((segment + kind) % 4, len(read_file(path)[1]), 4)
    ]


def check(data):
    """Says whether it loaded."""
    plain, files = without_catalogue(stored_model()._file), []
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="error"):
        try:
            for segment, path in enumerate(_PATHS):
                facts, arrays = read_file(path)
                if files:
                    facts["base"] = files[0].file_id
                if segment == sum(data[:1]) % 2:
                    apply_edits(data[1:], facts, arrays)
                write_container(Path(folder, path.name), arrays, facts, 2)
                with Path(folder, path.name).open("rb") as file:
                    files.append(SegmentFile(file))
            live = LiveModel(plain, Catalogue(*files))
            _search(parabel.Model(live))
            _search(parabel.Model(LiveModel(plain, recompiler(1)(live.catalogue, plain))))
        except parabel.ModelError:
            return False
    return True


def _search(model):
    json.dumps(model.info, allow_nan=False)
    for options in _OPTIONS:
        try:
            indices, scores = model.predict_many(_TEXTS, threads=1, **options)
            model.predict(_TEXTS[0], explain=True, **options)
        except parabel.OptionError:  # a column's type was changed
            continue
        assert ((indices >= -1) & (indices < len(model.labels))).all()
        assert ((scores >= 0) & (scores <= 1)).all()
