"""`kill -9` and a full disk, during everything that writes."""

import itertools
import random
import re
import shutil
import signal

import pytest

import parabel
from loadtests.pages import write_pages
from model_store.store.changes import publish
from model_store.store.ledger import read_ledger
from model_store.store.opening import open_version
from tests.catalogue.ads import editor, write_ads
from tests.faults import files_under, full_at, killed_at, run_forked
from trainer.runtime import spill
from trainer.solving import shards

pytestmark = pytest.mark.slow

_TRAIN = "train rows.jsonl --trees 1 --no-rerank --threads 1 --out place/out"
_PREDICT = "predict place/store --input rows.jsonl --threads 1 --out place/out"
# With the most steps from one fault to the next.
WRITERS = {
    "save": (lambda: parabel.load("a").save("place/out"), 1),
    "train": (_TRAIN, 60),
    "resumable": (f"{_TRAIN} --work-dir place/work", 60),
    "publish": ("publish c place/store --keep 1", 6),
    "rollback": ("rollback place/store", 4),
    "upsert": ("catalogue place/store --upsert more.jsonl --threads 1", 8),
    "publish with ads": ("publish c place/store --threads 1", 12),
    **{end: (f"{_PREDICT}.{end}", 12) for end in ("csv.gz", "parquet")},
}
WITH_ADS = "upsert", "publish with ads"


class Writer:
    """It replaces a file or changes a store in `place`, which also holds its TMPDIR."""

    def __init__(self, action, stride, place, has_ads):
        self._has_ads = has_ads
        self._action, self._stride, self._place = action, stride, place
        self.old = self._reset()
        assert self._run().status == 0
        self.new, self._names = self._state(), set(place.rglob("*"))
        assert self.new != self.old

    def steps(self):
        rng = random.Random(0)
        return itertools.accumulate(rng.randint(1, self._stride) for _ in range(200))

    def suffer(self, fault):
        """Gives how it ended, once it is known that nothing was harmed."""
        self._reset()
        ending = self._run(fault)
        state = self._state()
        assert state in (self.old, self.new)
        if ending.status == 0:
            assert state == self.new
        elif state == self.old or "rollback" not in str(self._action):
            assert self._run().status == 0
            assert (self._state(), set(self._place.rglob("*"))) == (self.new, self._names)
        return ending

    def _run(self, *fault):
        action = self._action if callable(self._action) else self._action.split()
        return run_forked(action, self._place / "tmp", *fault)

    def _reset(self):
        shutil.rmtree(self._place, ignore_errors=True)
        (self._place / "tmp").mkdir(parents=True)
        for end in ("", ".csv.gz", ".parquet"):
            (self._place / f"out{end}").write_text("old")
        for model in "ab":
            publish(self._place.with_name(model), self._place / "store")
        if self._has_ads:
            editor(self._place / "store").set(self._place.with_name("ads.jsonl"))
        return self._state()

    def _state(self):
        ledger = read_ledger(store := self._place / "store")
        models = [open_version(store, listed.model_id).info.model_id for listed in ledger.versions]
        return (
            ledger.current,
            models,
            parabel.load(store).predict("zorblat", fields=["bid"] * self._has_ads or None),
            ledger.catalogue and ledger.catalogue.files,
            {path: path.read_bytes() for path in self._place.glob("out*")},
        )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    write_pages(folder / "rows.jsonl", 60, seed=0)
    for seed, name in enumerate("abc"):
        model = parabel.train(folder / "rows.jsonl", trees=1, seed=seed, rerank=False)
        model.save(folder / name)
    model.predict_many(["drill"])
    write_ads(folder / "ads.jsonl", [{"label": label, "bid": 1} for label in model.labels])
    write_ads(folder / "more.jsonl", [{"label": "new", "name": "Zorblat", "bid": 2}])
    model.with_catalogue(folder / "more.jsonl")
    return folder


@pytest.fixture(params=WRITERS)
def writer(request, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(shards, "_N_SHARDS", 2)
    monkeypatch.setattr(spill, "_MOST_IN_MEMORY", 2000)
    monkeypatch.setattr(spill, "_MOST_FOR_A_WHILE", 2000)
    return Writer(*WRITERS[request.param], folder / "place", request.param in WITH_ADS)


def endings(writer, faults):
    """Of the runs before the first that no fault stops."""
    return list(itertools.takewhile(lambda ending: ending.status, map(writer.suffer, faults)))


def test_kill_harms_nothing_and_the_next_run_tidies_up(writer):
    statuses = {ending.status for ending in endings(writer, map(killed_at, writer.steps()))}
    assert statuses == {-signal.SIGKILL}


def test_full_disk_is_one_line_that_names_the_place(writer):
    sizes = (200 * 40**power for power in range(4))
    failures = endings(writer, map(files_under, sizes))
    assert failures
    for status, errors in failures + endings(writer, map(full_at, [next(writer.steps())])):
        assert status == 2
        assert re.fullmatch(r"(Compiling the .*\n)?(error: )?\S*place/\S+: cannot .+\n", errors)


def test_folder_with_no_room_for_a_copy_of_the_model_is_named(folder):
    command = "predict", folder / "a", "--input", folder / "rows.jsonl"
    status, errors = run_forked(command, folder, files_under(200))
    assert (status, errors.count("\n")) == (2, 1)
    assert f"cannot copy it to {folder}: " in errors
