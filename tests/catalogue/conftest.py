import random

import pytest

import parabel
from model_store.store.changes import publish
from tests.catalogue.ads import editor, make_ad, make_ads, write_ads
from tests.shop import NAMES, train_shop


@pytest.fixture(scope="session")
def shop(shop_file):
    return parabel.load(shop_file)


@pytest.fixture(scope="session")
def trees_shop(tmp_path_factory):
    return train_shop(tmp_path_factory.mktemp("trees"), sources="trees", rerank=False, trees=2)


@pytest.fixture
def shop_store(shop_file, tmp_path):
    publish(shop_file, tmp_path / "store")
    editor(tmp_path / "store").set(write_ads(tmp_path / "ads.jsonl", make_ads()))
    return tmp_path / "store"


@pytest.fixture(scope="session")
def changed(shop_file, tmp_path_factory):
    """A store's model whose catalogue has a base and a delta, each with new ads; and those ads."""
    folder, rng = tmp_path_factory.mktemp("changed"), random.Random(1)
    publish(shop_file, folder / "store")
    change = editor(folder / "store")

    def new_ads(prefix):
        names = rng.sample(sorted(NAMES.values()), 150)
        return [make_ad(f"{prefix}{i}", rng) | {"name": name} for i, name in enumerate(names)]

    ads = {ad["label"]: ad for ad in make_ads(list(NAMES)[100:]) + new_ads("early")}
    change.set(write_ads(folder / "set.jsonl", ads.values()))
    more = make_ads(rng.sample(sorted(ads), 300) + list(NAMES)[:50], seed=2) + new_ads("late")
    more = [ad | {"tier": rng.choice(["gold", "silver", None])} for ad in more]
    change.upsert(write_ads(folder / "upsert.jsonl", more))
    ads |= {ad["label"]: ads.get(ad["label"], {}) | ad for ad in more}
    gone = [{"label": label} for label in rng.sample(sorted(ads), 200)]
    change.remove(write_ads(folder / "remove.jsonl", gone))
    for ad in gone:
        del ads[ad["label"]]
    return parabel.load(folder / "store"), ads
