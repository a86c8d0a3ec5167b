import errno
import fcntl
import os

import pytest

from model_store.disk.atomic import atomic_write, check_writable
from model_store.disk.temporary import remove_leftovers, temporary_path


def test_only_what_no_writer_holds_is_a_leftover(tmp_path):
    users = {tmp_path / name for name in (".parabel-notes.lock", ".parabel-notes.tmp", "a.tmp")}
    for path in (*users, tmp_path / f".parabel-{'0' * 16}.lock"):
        path.touch()
    (tmp_path / f".parabel-{'0' * 16}.tmp/work").mkdir(parents=True)
    with atomic_write(tmp_path / "out") as file:
        file.write(b"new")
        remove_leftovers(tmp_path)
    assert set(tmp_path.iterdir()) == {*users, tmp_path / "out"}
    assert (tmp_path / "out").read_bytes() == b"new"


def test_leftover_that_is_a_link_is_not_followed(tmp_path):
    (tmp_path / "kept/inner").mkdir(parents=True)
    (tmp_path / f".parabel-{'0' * 16}.lock").touch()
    (tmp_path / f".parabel-{'0' * 16}.tmp").symlink_to(tmp_path / "kept")
    remove_leftovers(tmp_path)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["inner", "kept"]


def test_name_that_is_swept_before_it_is_locked_is_given_up(tmp_path, monkeypatch):
    def sweep_first(*arguments):
        monkeypatch.undo()
        remove_leftovers(tmp_path)
        fcntl.flock(*arguments)

    monkeypatch.setattr(fcntl, "flock", sweep_first)
    with temporary_path(tmp_path) as path:
        assert list(tmp_path.iterdir()) == [path.with_suffix(".lock")]


def test_file_system_without_locks_can_be_written(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(fcntl, "flock", refuse)
    with atomic_write(tmp_path / "out"):
        remove_leftovers(tmp_path)
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]


@pytest.mark.parametrize(
    ("name", "words"),
    [(".", "not a plain file"), ("pipe", "not a plain file"), ("link", "no folder .*nowhere")],
)
def test_what_cannot_be_written_is_refused(tmp_path, name, words):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("nowhere/out")
    with pytest.raises(OSError, match=words):
        check_writable(tmp_path / name)
