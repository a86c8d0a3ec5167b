"""What version 2 wrote. If one of these fails, mend the code: the files are never made again."""

import json
import pickle
import pickletools
import shutil
from pathlib import Path

import pytest
import xxhash

import parabel
from model_store.store.catalogues import undo_catalogue
from model_store.store.changes import promote, rollback
from parabel.catalogues import recompiler
from tests.catalogue.ads import editor, write_ads
from tests.released.cases import ask_2
from tests.released.reader_2 import Reader2

V2 = Path(__file__).with_name("v2")
INFOS = json.loads((V2 / "models.json").read_bytes())
CASES = [json.loads(line) for line in (V2 / "answers.jsonl").read_bytes().splitlines()]
# The ads that the store was given, after each of its three changes.
HISTORY = [json.loads(line) for line in (V2 / "catalogues.jsonl").read_bytes().splitlines()]
LEDGER = json.loads((V2 / "store/store.json").read_bytes())
COLUMNS = ["advertiser", "markets", "bid", "margin", "in_stock", "negative_keywords"]


def rounded(scores):
    return pytest.approx(scores, rel=2e-3, abs=1e-6)


def assert_same_answers(model, name):
    cases = [case for case in CASES if case["model"] == name]
    assert len(cases) > 25
    for case in cases:
        assert ask_2(model, case) == case["answer"] | {"scores": rounded(case["answer"]["scores"])}


def assert_has_ads(store, ads):
    model = parabel.load(store)
    served = model.predict("torvex kettle", 1000, candidates=[*HISTORY[1], "ad10"], fields=COLUMNS)
    assert {p.label: p.fields for p in served} == {
        label: {name: ad.get(name) for name in COLUMNS} for label, ad in ads.items()
    }
    assert all(model.name_of(label) == ad["name"] for label, ad in ads.items() if "name" in ad)


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(V2 / "store", tmp_path / "store")


@pytest.mark.parametrize("name", INFOS)
def test_model_or_store_gives_the_answers_that_it_gave(name):
    model = parabel.load(V2 / name)
    assert {key: model.info[key] for key in INFOS[name]} == INFOS[name]
    assert_same_answers(model, name)


@pytest.mark.parametrize("name", ["text.parabel", "words.parabel", "embeddings.parabel"])
def test_reader_written_from_the_docs_gives_the_same_answers(name):
    reader = Reader2(V2 / name)
    cases = [case for case in CASES if case["model"] == name and "explain" in case["options"]]
    assert len(cases) > 5
    for case in cases:
        found, answer = reader.predict(case["row"], case["options"]["k"]), case["answer"]
        assert [label for label, _, _ in found] == answer["labels"]
        assert [score for _, score, _ in found] == pytest.approx(answer["scores"], abs=2e-3)


@pytest.mark.parametrize(("name", "impressions"), [("shares", None), ("rates", [50])])
def test_clicks_can_be_updated_and_old_lines_are_known(name, impressions):
    model = parabel.load(V2 / f"{name}.parabel")
    line = {"weights": [40], "impressions": impressions}
    fresh = parabel.update(model, ["lucky dip"], ["later"], times=["2026-03-12T06:00Z"], **line)
    assert [label for label, _ in fresh.predict("lucky dip", 2)] == ["later", "day10"]
    with pytest.warns(parabel.DataWarning, match="newer|older"):
        same = parabel.update(model, ["lucky dip"], ["later"], times=["2026-03-05T06:00Z"], **line)
    assert same.predict("lucky dip") == model.predict("lucky dip")


def test_keys_meet_the_models_that_they_met():
    model, canary = parabel.load(V2 / "store"), LEDGER["canary"]
    for key in map(str, range(200)):
        is_taken = xxhash.xxh3_64_intdigest(key.encode(), int(canary["seed"], 16)) < 2**63
        assert model.for_key(key).model_id == (canary["model_id"] if is_taken else model.model_id)


def test_catalogue_has_its_ads_and_each_undo_the_earlier_ones(store):
    for ads in reversed(HISTORY):
        assert_has_ads(store, ads)
        undo_catalogue(store, recompiler(1))
    assert parabel.load(store).catalogue_id is None


def test_catalogue_can_be_changed(store, tmp_path):
    editor(store).upsert(write_ads(tmp_path / "ads.jsonl", [{"label": "early", "bid": 9}]))
    assert_has_ads(store, HISTORY[2] | {"early": HISTORY[2]["early"] | {"bid": 9}})


def test_store_can_be_promoted_and_rolled_back_to_format_1(store):
    first, second, canary = (version["model_id"] for version in LEDGER["versions"])
    for change, model_id in ((promote, canary), (rollback, second), (rollback, first)):
        change(store, recompile=recompiler(1))
        assert parabel.load(store).model_id == model_id
        assert_has_ads(store, HISTORY[2])


def test_pickle_has_lasting_names_and_the_files_bytes():
    def call(name, *arguments):
        return b"cparabel.model\n%b\n(%btR" % (name, b"".join(arguments))

    def file(path):
        data = (V2 / "store" / path).read_bytes()
        return b"B%b%b" % (len(data).to_bytes(4, "little"), data)

    def live(model_id, segments):
        files = b"".join(file(f"catalogues/{segment}.catalogue") for segment in segments)
        model = file(f"models/{model_id}.parabel")
        return call(b"_from_bytes_with_catalogue", model, b"(%bl" % files)

    canary = LEDGER["canary"]
    released = b"\x80\x03%b." % call(
        b"_with_canary",
        live(LEDGER["current"], LEDGER["catalogue"]["files"]),
        live(canary["model_id"], canary["catalogue_files"]),
        b"F50.0\nV%b\n" % canary["seed"].encode(),
    )
    model = pickle.loads(released)
    assert_same_answers(model, "store")
    steps = pickletools.genops(pickle.dumps(model, 3))
    assert {name for step, name, _ in steps if step.name == "GLOBAL"} == {
        "parabel.model _with_canary",
        "parabel.model _from_bytes_with_catalogue",
    }
