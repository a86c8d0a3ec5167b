import errno
import itertools
import json
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import parabel
from model_store.errors import ModelError, StoreError
from model_store.store.changes import publish, rollback
from model_store.store.ledger import (
    LEDGER_NAME,
    model_path,
    open_current,
    open_version,
    read_ledger,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def files(text_file, other_file, vector_file):
    return dict(zip("abc", (text_file, other_file, vector_file), strict=True))


def id_of(file):
    return file.read_bytes()[-8:].hex()


def contents(store):
    return {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("steps", "currents", "kept"),
    [
        ("b c < <", "bcba", "abc"),
        ("b < c <", "baca", "abc"),
        ("b b <", "bba", "ab"),
        ("b a < <", "baba", "ba"),
        ("b c <a <", "bcac", "abc"),
        ("b c2 <", "bcb", "bc"),
        ("b < c2 <", "baca", "ac"),
        ("b c1", "bc", "c"),
    ],
)
def test_pointer_follows_publishes_and_rollbacks(store, files, steps, currents, kept):
    """From a store that holds `a`. `<` rolls back, and a digit is `keep`."""
    for step, current in zip(steps.split(), currents, strict=True):
        if step[0] == "<":
            rollback(store, id_of(files[step[1]])[:6].upper() if step[1:] else None)
        else:
            publish(files[step[0]], store, keep=int(step[1]) if step[1:] else None)
        assert parabel.load(store).model_id == id_of(files[current])
    ids = [id_of(files[name]) for name in kept]
    assert [version.model_id for version in read_ledger(store).versions] == ids
    assert {path.stem for path in (store / "models").iterdir()} == set(ids)


@pytest.mark.parametrize(("to", "words"), [(None, "no earlier"), ("", "--to"), ("../x", "--to")])
def test_rollback_to_nothing_changes_nothing(store, to, words):
    before = contents(store)
    with pytest.raises(StoreError, match=words):
        rollback(store, to)
    assert contents(store) == before


def test_rollback_refuses_a_file_that_is_not_the_model(store, files):
    publish(files["b"], store)
    shutil.move(shutil.copy(files["c"], store), model_path(store, id_of(files["a"])))
    with pytest.raises(ModelError, match="it holds model"):
        rollback(store)
    assert read_ledger(store).current == id_of(files["b"])


def test_damaged_or_turned_down_model_leaves_no_trace(store, files, tmp_path):
    before, damaged = contents(store), tmp_path / "damaged"
    damaged.write_bytes(files["b"].read_bytes()[:-9] + bytes(9))
    with pytest.raises(ModelError, match="checksum"):
        publish(damaged, store)
    for file in (files["a"], files["b"]):
        with pytest.raises(ZeroDivisionError):
            publish(file, store, approve=lambda *_: 1 / 0)
    assert contents(store) == before


def test_publishers_at_once_take_turns_and_readers_always_find_a_model(store, files):
    seen, done = [], threading.Event()

    def read():
        while not done.is_set():
            open_current(store)

    def write(file):
        _, after = publish(file, store, keep=1, approve=lambda old, new: seen.append((old, new)))
        return after

    with ThreadPoolExecutor(4) as pool:
        reading = pool.submit(read)
        try:
            ledgers = list(pool.map(write, [*files.values()] * 6))
        finally:
            done.set()
        reading.result()
    assert len(ledgers) == 18
    for (_, new), (old, _) in itertools.pairwise(seen):
        assert old.current == new.info.model_id


def failing_at(step, fail, monkeypatch, calls=("fsync", "replace", "unlink", "chmod")):
    """Make the `step`th call that changes the disk fail."""
    turns = itertools.count()
    for name in calls:

        def call(*arguments, real=getattr(os, name), **options):  # noqa: B008
            return fail() if next(turns) == step else real(*arguments, **options)

        monkeypatch.setattr(os, name, call)


def assert_whole(store, ids):
    ledger = read_ledger(store)
    assert ledger.current in ids
    for version in ledger.versions:
        open_version(store, version.model_id)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_publisher_killed_at_any_step_leaves_the_store_whole(store, files, monkeypatch):
    ids, currents = [id_of(files[name]) for name in "ab"], set()
    for step in range(50):
        if (child := os.fork()) == 0:
            try:
                failing_at(step, lambda: os.kill(os.getpid(), signal.SIGKILL), monkeypatch)
                publish(files["b"], store, keep=1)
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status != -signal.SIGKILL:
            break
        assert_whole(store, ids)
        currents.add(read_ledger(store).current)
        publish(files["a"], store, keep=1)  # the lock is free, and the leftovers go
        assert {path.name for path in contents(store)} == {
            LEDGER_NAME,
            "store.lock",
            f"{ids[0]}.parabel",
        }
    assert (status, currents) == (0, set(ids))


@pytest.mark.parametrize("step", range(7))
def test_disk_that_fills_at_any_step_leaves_the_store_whole(store, files, monkeypatch, step):
    def full():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        failing_at(step, full, patch, ("fsync", "replace", "chmod"))
        with pytest.raises(StoreError, match="No space left"):
            publish(files["b"], store)
    assert_whole(store, [id_of(files[name]) for name in "ab"])
    assert len(contents(store)) == 2 + len(read_ledger(store).versions)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 3, "current": 5}, "upgrade Parabel"),
        ({"current": "../../../etc/hosts"}, "damaged"),
        ({"earlier": ["0" * 16]}, "does not list"),
        ({"versions": None}, "damaged"),
    ],
)
def test_ledger_that_cannot_be_trusted_is_refused_and_kept(store, files, change, words):
    path = store / LEDGER_NAME
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    before = contents(store)
    for action in (parabel.load, rollback, lambda store: publish(files["b"], store, keep=1)):
        with pytest.raises(StoreError, match=words):
            action(store)
    assert contents(store) == before


def test_models_outlive_a_lost_ledger(store, files):
    (store / LEDGER_NAME).unlink()
    publish(files["b"], store, keep=7)
    assert rollback(store, id_of(files["a"]))[1].current == id_of(files["a"])


def test_current_model_keeps_its_time_and_note_when_published_again(store, files):
    first, noted = publish(files["a"], store, note="first")
    assert noted.current_version.published_at == first.current_version.published_at
    assert publish(files["a"], store)[1] == noted
