"""A store in a folder, whose writer is killed, runs out of disk, or overtakes a reader."""

import errno
import itertools
import os
import signal
from pathlib import Path

import pytest

from model_store.errors import StoreError
from model_store.store.changes import publish
from model_store.store.ledger import read_ledger
from model_store.store.opening import open_current, open_plain, open_version
from model_store.store.storage.contract import LEDGER_NAME
from model_store.store.storage.folder import Folder
from tests.store.looking import id_of

pytestmark = pytest.mark.slow

RELEASED = Path(__file__).parents[1] / "released/v1"


def contents(store):
    return [path for path in store.rglob("*") if path.is_file()]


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


@pytest.mark.parametrize("read", [open_plain, lambda place: open_current(place)[1]])
def test_reader_whose_model_has_just_been_removed_opens_the_new_one(tmp_path, monkeypatch, read):
    old, new = RELEASED / "text.parabel", RELEASED / "sparse.parabel"
    publish(old, tmp_path)

    def open_too_late(folder, name):
        monkeypatch.undo()
        publish(new, tmp_path, keep=1)
        return folder.open(name)

    monkeypatch.setattr(Folder, "open", open_too_late)
    assert read(tmp_path).info.model_id == id_of(new)
