"""A worker's follower, in this process."""

from unittest.mock import Mock, patch

from model_store.store.catalogues import undo_catalogue
from model_store.store.ledger import read_ledger
from parabel.catalogues import recompiler
from service.http.models import Models
from service.workers import following
from service.workers.loading import ModelSlot
from tests.catalogue.ads import editor, write_ads


def test_file_that_a_writer_has_just_replaced_is_not_called_damaged(shop_store, tmp_path):
    models, meters, roster = Models(["ads"]), Mock(), Mock(**{"last_served.return_value": None})
    follower = following.StoreFollower(shop_store, ModelSlot("ads", 0, models, roster, meters))
    follower.load_first()
    editor(shop_store).upsert(write_ads(tmp_path / "bid.jsonl", [{"label": "ad1", "bid": 9}]))
    outdated = read_ledger(shop_store)
    _, current = undo_catalogue(shop_store, recompiler(1))
    with patch.object(following, "read_ledger", side_effect=[outdated, current, current]):
        follower._catch_up()
    meters.of_model().count_failure.assert_not_called()
    assert models.find("ads").predictor.catalogue_id == current.catalogue.catalogue_id
