"""What version 1 wrote. If one of these fails, mend the code: the files are never made again."""

import json
import pickle
import pickletools
import shutil
from collections import Counter
from pathlib import Path

import pytest

import parabel
from model_store.store.changes import publish, rollback
from model_store.store.ledger import read_ledger
from tests.released.cases import ask, row_of
from tests.released.reader import Reader, current_file

V1 = Path(__file__).with_name("v1")
INFOS = json.loads((V1 / "models.json").read_bytes())
CASES = [json.loads(line) for line in (V1 / "answers.jsonl").read_bytes().splitlines()]
LEDGER = json.loads((V1 / "store/store.json").read_bytes())


def cases_of(name):
    cases = [case for case in CASES if case["model"] == name]
    assert len(cases) > 5
    return cases


def rounded(scores):
    return pytest.approx(scores, rel=1e-4, abs=1e-37)


@pytest.mark.parametrize("name", INFOS)
def test_model_gives_the_answers_that_it_gave(name):
    model = parabel.load(V1 / name)
    assert {key: model.info[key] for key in INFOS[name]} == INFOS[name]
    for case in cases_of(name):
        assert ask(model, case) == case["answer"] | {"scores": rounded(case["answer"]["scores"])}


@pytest.mark.parametrize("name", INFOS)
def test_reader_written_from_the_docs_gives_the_same_answers(name):
    reader = Reader(V1 / name)
    plain = [case for case in cases_of(name) if case["options"].keys() <= {"k", "beam"}]
    assert len(plain) > 5
    for case in plain:
        found, answer = reader.predict(row_of(case), **case["options"]), case["answer"]
        assert [label for label, _, _ in found] == answer["labels"]
        assert [score for _, score, _ in found] == rounded(answer["scores"])
        assert [name for _, _, name in found] == answer["names"]


def test_models_have_every_way_of_storing_weights():
    met = sum((Reader(V1 / name).met for name in INFOS), Counter())
    assert met.keys() == {
        "short run", "long run", "dense segment", "sparse segment", "full block", "several groups",
    }  # fmt: skip


def test_store_opens_with_its_history():
    first, second, third = (version["model_id"] for version in LEDGER["versions"])
    ledger = read_ledger(V1 / "store")
    assert (ledger.current, ledger.earlier) == (second, [first])
    assert [(version.model_id, version.note) for version in ledger.versions] == [
        (first, ""),
        (second, "log loss, für später"),
        (third, "one wide leaf"),
    ]
    assert parabel.load(V1 / "store").model_id == current_file(V1 / "store").stem == second


def test_store_can_be_rolled_back_and_published_to(tmp_path):
    store = shutil.copytree(V1 / "store", tmp_path / "store")
    versions = read_ledger(store).versions
    rollback(store)
    assert parabel.load(store).model_id == versions[0].model_id
    publish(V1 / "text.parabel", store)
    assert parabel.load(store).model_id == INFOS["text.parabel"]["model_id"]
    assert set(versions) < set(read_ledger(store).versions)


def test_pickle_is_one_lasting_name_and_the_files_bytes():
    data = (V1 / "text.parabel").read_bytes()
    released = b"\x80\x03cparabel.model\n_from_bytes\nB%b%b\x85R." % (
        len(data).to_bytes(4, "little"),
        data,
    )
    model = pickle.loads(released)
    assert model.predict("drill") == parabel.load(V1 / "text.parabel").predict("drill") != []
    assert pickletools.optimize(pickle.dumps(model, 3)) == released
