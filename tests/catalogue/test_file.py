"""A changed catalogue file with a right checksum is refused, or else is safe to search."""

import random

import numpy as np
import pytest

import parabel
from model_store.catalogue.catalogue import Catalogue
from model_store.catalogue.live_model import LiveModel
from model_store.catalogue.segment_file import SegmentFile
from model_store.model.container import map_container, write_container
from tests.fuzz.targets.model_arrays import ARRAY_EDITS

pytestmark = pytest.mark.slow

ADS = [
    {"label": f"ad{i}" if i % 3 else f"new{i}", "name": f"Zorblat{'s' * (i % 2)} drill {i}"}
    | {"bid": i % 7, "tags": ["a", f"b{i % 9}"], "owner": f"é{i % 5}", "negative_keywords": "[x]|y"}
    for i in range(400)
]


def search(model):
    options = {"boost_by": "bid", "max_per": {"owner": 2}, "negative_keywords": ["7"]}
    for where in ({}, {"tags": {"$in": ["a", "b1"]}, "bid": {"$gt": 0}}, {"owner": "é1", "bid": 3}):
        indices, scores = model.predict_many(["zorblatt drill", "x"], where=where, **options)
        assert ((indices >= -1) & (indices < len(model.labels))).all()
        assert ((scores >= 0) & (scores <= 1)).all()
    model.predict("zorblat", explain=True, fields=["bid", "owner"])


def test_every_array_is_checked_before_a_kernel_follows_it(shop, tmp_path):
    path, rng, n_refused, n_tried = tmp_path / "catalogue", random.Random(0), 0, 0
    path.write_bytes(shop.with_catalogue(ADS)._file.catalogue.files[0].to_bytes())
    with path.open("rb") as file:
        facts, arrays, _ = map_container(file)
    for name, array in arrays.items():
        for edit in ARRAY_EDITS * bool(len(array)):
            with np.errstate(all="ignore"):
                edited = edit(array.copy(), rng.randrange(len(array)), rng.randrange(2**16))
            write_container(path, {**arrays, name: edited}, facts, 2)
            n_tried += 1
            try:
                with path.open("rb") as file:
                    live = LiveModel(shop._file, Catalogue(SegmentFile(file)))
            except parabel.ModelError:
                n_refused += 1
            else:
                search(parabel.Model(live))
    assert n_tried / 4 < n_refused < n_tried


@pytest.mark.parametrize("has_other_texts", [True, False])
def test_new_ad_without_a_text_is_refused(shop, tmp_path, has_other_texts):
    """A search would take it for a trained label, and read past the model's arrays."""
    path = tmp_path / "catalogue"
    path.write_bytes(shop.with_catalogue(ADS)._file.catalogue.files[0].to_bytes())
    with path.open("rb") as file:
        facts, arrays, _ = map_container(file)
    arrays = {name: array.copy() for name, array in arrays.items()}
    arrays["ads.places"][-1 if has_other_texts else 0 :] = 2**32 - 1
    arrays["texts.numbers"] = arrays["texts.numbers"][: None if has_other_texts else 0]
    write_container(path, arrays, facts, 2)
    with path.open("rb") as file, pytest.raises(parabel.ModelError, match=r"damaged .*text"):
        LiveModel(shop._file, Catalogue(SegmentFile(file)))


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: b"x" + data[1:], bytes.lower]
)
def test_damaged_bytes_are_called_a_damaged_catalogue(shop_store, damage):
    (path,) = (shop_store / "catalogues").iterdir()
    data = damage(path.read_bytes())
    path.unlink()
    path.write_bytes(data)
    with pytest.raises(parabel.ModelError, match=f"{path.name}: the catalogue is damaged .* --set"):
        parabel.load(shop_store)
