"""A store's catalogue: changes, undoing them, and models that come and go under it."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import parabel
from model_store.store.catalogues import change_catalogue, undo_catalogue
from model_store.store.changes import publish, rollback
from model_store.store.ledger import read_ledger
from parabel.catalogues import TooManyGoneError, recompiler
from tests.catalogue.ads import editor, labels_of, make_ad, make_ads, write_ads
from tests.shop import NAMES, queries
from trainer.catalogue import changes

pytestmark = pytest.mark.slow

TEXTS = queries(5, seed=9)[0]
NEW = {"label": "new", "name": "Zorblat drill", "bid": 2}
RECOMPILE = recompiler(1)


def upsert(store, *ads, **options):
    return editor(store, **options).upsert(write_ads(store.with_name("upsert.jsonl"), ads))


def files_of(store):
    return {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}


def test_any_run_of_changes_gives_what_setting_the_result_would(shop, shop_store, monkeypatch):
    monkeypatch.setattr(changes, "MOST_DELTA_ADS", 100)
    rng, ads, n_files = random.Random(0), {ad["label"]: ad for ad in make_ads()}, set()
    labels = [*list(NAMES)[:60], *(f"new{i}" for i in range(120))]
    for step in range(14):
        some = rng.sample(labels, 40)
        if step % 4 == 3:
            gone = [{"label": label} for label in some if ads.pop(label, None)]
            editor(shop_store).remove(write_ads(shop_store.with_name("remove.jsonl"), gone))
        else:
            rows = [
                make_ad(label, rng) | {"name": f"Zorblat {rng.choice(TEXTS)}"} for label in some
            ]
            rows = [
                {
                    k: v
                    for k, v in row.items()
                    if k == "label" or row["label"] not in ads or rng.random() < 0.5
                }
                for row in rows
            ]
            upsert(shop_store, *rows)
            ads |= {row["label"]: ads.get(row["label"], {}) | row for row in rows}
        n_files.add(len(read_ledger(shop_store).catalogue.files))
        stored, fresh = parabel.load(shop_store), shop.with_catalogue(list(ads.values()))
        assert stored.info["catalogue"] | {"catalogue_id": 0} == fresh.info["catalogue"] | {
            "catalogue_id": 0
        }
        for label in set(labels) & set(ads):
            assert stored.fields_of(label) == fresh.fields_of(label)
            assert stored.name_of(label) == fresh.name_of(label)
        found = (
            one.predict(f"zorblat {TEXTS[0]}", 200, candidates=labels) for one in (stored, fresh)
        )
        assert dict(next(found)) == dict(next(found))
    assert n_files == {1, 2}
    assert len(list((shop_store / "catalogues").iterdir())) <= 7


def test_upsert_writes_only_a_small_file_and_changes_only_its_columns(shop_store, tmp_path):
    (base,), before = (shop_store / "catalogues").iterdir(), parabel.load(shop_store)
    (tmp_path / "bids.csv").write_text("Label,BID,in_stock\nad1,7,\n")
    editor(shop_store).upsert(tmp_path / "bids.csv")
    (delta,) = set((shop_store / "catalogues").iterdir()) - {base}
    assert delta.stat().st_size < base.stat().st_size / 10
    wanted = before.fields_of("ad1") | {"bid": 7, "in_stock": None}
    assert parabel.load(shop_store).fields_of("ad1") == wanted


def test_new_ad_that_is_renamed_is_no_longer_found_by_its_first_name(shop_store, tmp_path):
    editor(shop_store).set(write_ads(tmp_path / "ads.jsonl", [*make_ads(), NEW]))
    upsert(shop_store, {"label": "new", "name": "Quuxinator"})
    model = parabel.load(shop_store)
    assert (model.predict("zorblat"), labels_of(model.predict("quuxinator", 1))) == ([], ["new"])


def test_upsert_keeps_the_types(shop_store, tmp_path):
    path, before = tmp_path / "more.csv", files_of(shop_store)
    for text, words in (
        ("label,bid\nad1,1\nad2,high\n", "line 3: bid: this is a number column"),
        ("label,advertiser\nad1,a|b\n", "line 2: advertiser: 'a|b' looks like a list"),
    ):
        path.write_text(text)
        with pytest.raises(parabel.DataError, match=words):
            editor(shop_store).upsert(path)
    with pytest.raises(parabel.OptionError, match="only --set changes that"):
        editor(shop_store, types="bid=string").upsert(path)
    assert files_of(shop_store) == before
    path.write_text("label,advertiser,markets,in_stock\nad1,3,us,0\n")
    editor(shop_store).upsert(path)
    wanted = {"advertiser": "3", "markets": ["us"], "in_stock": False}
    assert parabel.load(shop_store).fields_of("ad1", wanted.keys()) == wanted


def test_column_that_was_always_empty_takes_the_type_of_its_first_value(shop_store):
    upsert(shop_store, {"label": "ad1", "budget": None})
    upsert(shop_store, {"label": "ad2", "budget": 5})
    assert labels_of(parabel.load(shop_store).predict("drill", where={"budget": {"$gt": 1}})) == [
        "ad2"
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("gone.txt", "ad1\r\n\r\n ad2 \r\nad1"),
        ("gone", 'ad1\n"ad2"\n'),
        ("gone.csv", "ad1\nad2\n"),
        ("gone.csv", "Label\nad1\nad2\n"),
        ("gone.csv", "Paused ads\nname;label\nx;ad1\ny;ad2\n"),
    ],
)
def test_remove_takes_a_table_or_a_list(shop_store, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert editor(shop_store).remove(tmp_path / name).n_removed == 2
    assert labels_of(
        parabel.load(shop_store).predict("drill", candidates=["ad1", "ad2", "ad3"])
    ) == ["ad3"]
    with pytest.warns(parabel.DataWarning, match="not in the catalogue: ., such as 'ad1'"):
        assert editor(shop_store).remove(tmp_path / name).n_removed == 0


@pytest.mark.parametrize(("text", "column"), [("id,name\nad1,x\n", None), ("id\nad1\n", "sku")])
def test_remove_refuses_a_table_that_lacks_its_column(shop_store, tmp_path, text, column):
    (tmp_path / "gone.csv").write_text(text)
    with pytest.raises(parabel.DataError, match="no column is named"):
        editor(shop_store, label_column=column).remove(tmp_path / "gone.csv")


def test_upsert_warns_of_a_new_column_that_may_hold_names(shop_store):
    with pytest.warns(parabel.DataWarning, match="--name-column 'Title'"):
        assert upsert(shop_store, {"label": "ad1", "Title": "Kayak"}).new_columns == ["Title"]


def test_change_that_takes_away_most_ads_needs_force(shop_store, tmp_path):
    most, before = write_ads(tmp_path / "a.jsonl", make_ads()[:1008]), files_of(shop_store)
    others = [NEW | {"label": f"new{i}"} for i in range(2000)] + make_ads()[:1007]
    for change in (
        lambda force: editor(shop_store, force).set(write_ads(tmp_path / "b.jsonl", others)),
        lambda force: editor(shop_store, force).remove(most),
    ):
        with pytest.raises(TooManyGoneError, match="1,008 of 2,015 ads"):
            change(False)
        assert files_of(shop_store) == before
    assert change(True).catalogue.info.n_ads == 1007


def test_undo_goes_back_a_change_at_a_time_and_skips_those_that_changed_nothing(shop_store):
    ids = [None, parabel.load(shop_store).catalogue_id]
    for bid in (1, 1, 2):
        ids.append(upsert(shop_store, NEW | {"bid": bid}).catalogue.info.catalogue_id)
    change_catalogue(shop_store, lambda *_: None)
    assert (parabel.load(shop_store).catalogue_id, read_ledger(shop_store).format_version) == (
        None,
        1,
    )
    for wanted in reversed(dict.fromkeys(ids)):
        undo_catalogue(shop_store, RECOMPILE)
        assert parabel.load(shop_store).catalogue_id == wanted
    with pytest.raises(parabel.StoreError, match="no earlier change"):
        undo_catalogue(shop_store, RECOMPILE)
    assert list((shop_store / "catalogues").iterdir()) == []


def test_catalogue_goes_with_the_current_model(shop_store, text_file):
    first_id = parabel.load(shop_store).catalogue_id
    upsert(shop_store, NEW, *({"label": label, "name": name} for label, name in NAMES.items()))
    before = parabel.load(shop_store)
    publish(text_file, shop_store, recompile=RECOMPILE)
    after = parabel.load(shop_store)
    assert (after.catalogue_id, after.info["catalogue"]["n_new"]) == (
        before.catalogue_id,
        len(NAMES) + 1,
    )
    assert after.predict("zorblat", 1, fields=["bid"])[0].fields == {"bid": 2}
    undo_catalogue(shop_store, RECOMPILE)
    assert (parabel.load(shop_store).model_id, parabel.load(shop_store).catalogue_id) == (
        after.model_id,
        first_id,
    )
    rollback(shop_store, recompile=RECOMPILE)
    assert parabel.load(shop_store).info["catalogue"]["n_new"] == 0
    assert len(list((shop_store / "catalogues").iterdir())) == 1


def test_writers_at_once_all_take_effect(shop_store, tmp_path):
    paths = [write_ads(tmp_path / f"{i}.jsonl", [NEW | {"label": f"new{i}"}]) for i in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda path: editor(shop_store).upsert(path), paths))
    assert parabel.load(shop_store).info["catalogue"]["n_new"] == 4


def test_set_and_undo_mend_a_damaged_catalogue(shop_store, tmp_path):
    def damage():
        path = (
            shop_store / "catalogues" / f"{read_ledger(shop_store).catalogue.files[-1]}.catalogue"
        )
        path.unlink()
        path.write_text("damaged")
        with pytest.raises(parabel.ModelError, match="the catalogue is damaged"):
            upsert(shop_store, NEW)

    wanted = parabel.load(shop_store).catalogue_id
    damage()
    editor(shop_store).set(tmp_path / "ads.jsonl")
    upsert(shop_store, NEW)
    damage()
    undo_catalogue(shop_store, RECOMPILE)
    assert parabel.load(shop_store).catalogue_id == wanted


def test_store_that_lost_its_ledger_is_not_started_again_without_its_catalogue(
    shop_store, shop_file
):
    (shop_store / "store.json").unlink()
    with pytest.raises(parabel.StoreError, match="would serve ads that were withdrawn"):
        publish(shop_file, shop_store)


def test_released_store_stays_version_1_until_it_gets_a_catalogue(tmp_path, text_file):
    store = shutil.copytree(
        Path(__file__).parents[1] / "released" / "v1" / "store", tmp_path / "store"
    )
    publish(text_file, store)
    written = json.loads((store / "store.json").read_text())
    assert (written["format_version"], list(written)) == (
        1,
        ["format_version", "current", "earlier", "versions"],
    )
    with pytest.raises(parabel.StoreError, match="it has no catalogue"):
        upsert(store, NEW)
    editor(store).set(write_ads(tmp_path / "ads.jsonl", [NEW]))
    assert read_ledger(store).format_version == 2
    assert read_ledger(store).listing()[-1].current
    assert labels_of(parabel.load(store).predict("zorblat")) == ["new"]


def test_set_warns_of_columns_that_it_drops_or_retypes(shop_store):
    ads = [{"label": ad["label"], "bid": "high"} for ad in make_ads()]
    with pytest.warns(parabel.DataWarning) as caught:
        editor(shop_store).set(write_ads(shop_store.with_name("set.jsonl"), ads))
    said = "\n".join(str(warning.message) for warning in caught)
    assert "it has no column 'markets', so requests that use it will fail" in said
    assert "'bid' was a number column, and is now a string column" in said


def test_bids_that_bring_back_a_removed_ad_get_a_warning(shop_store):
    gone, other = ({"label": ad["label"], "bid": 3} for ad in make_ads()[:2])
    editor(shop_store).remove(write_ads(shop_store.with_name("remove.jsonl"), [gone]))
    with pytest.warns(parabel.DataWarning, match=f"are added: 1, such as '{gone['label']}'"):
        outcome = upsert(shop_store, gone, other)
    assert (outcome.n_added, outcome.n_updated) == (1, 1)
