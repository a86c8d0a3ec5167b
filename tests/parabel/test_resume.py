"""`--work-dir`: runs that are cut short, and folders that other runs left."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

import parabel
from loadtests.servers import PARABEL
from model_store.model import container
from model_store.model.settings import Settings
from parabel import training
from parabel.pipeline import run as run_module
from tests.samples import embeddings
from tests.servers import run_parabel
from trainer.runtime.resume import work_folder
from trainer.solving import merging, shards
from trainer.tree import clustering

pytestmark = pytest.mark.slow


class Writes:
    """The files that training writes, and the one at which it is made to fail."""

    def __init__(self, monkeypatch):
        self.names, self.stop_at, self.error = [], None, None
        self._write = container.atomic_write
        monkeypatch.setattr(container, "atomic_write", self)

    def __call__(self, path, **options):
        if len(self.names) == self.stop_at:
            raise self.error
        self.names.append(str(path))
        return self._write(path, **options)

    def cut(self, train, stop_at, error=InterruptedError):
        self.names, self.stop_at, self.error = [], stop_at, error
        with pytest.raises(parabel.ModelError, match="cannot write scratch files"):
            train()
        self.stop_at = None


@pytest.fixture
def writes(monkeypatch):
    monkeypatch.setattr(clustering, "_SUBTREE_LABELS", 2000)
    monkeypatch.setattr(shards, "_N_SHARDS", 2)
    monkeypatch.setattr(merging, "_MOST_WINDOWS", 2)
    monkeypatch.setattr(merging, "_WINDOW_PAIRS", 1)
    return Writes(monkeypatch)


@pytest.fixture
def train(matrices, tmp_path):
    def run(rows=matrices, **changes):
        settings = {"max_leaf": 8, "arity": 4, "threads": 1} | changes
        return parabel.train(*rows, work_dir=tmp_path, **settings)

    return run


@pytest.mark.parametrize(
    ("kind", "step"), [("text", 5), ("dense", 1), pytest.param("text", 1, marks=pytest.mark.long)]
)
def test_run_cut_at_any_file_resumes_to_the_same_bytes_and_redoes_no_task(
    kind, step, pages, train, writes, tmp_path
):
    rows = pages if kind == "text" else embeddings(600, 37, 90)

    def run():
        return train(rows, trees=1, max_leaf=20)

    whole, n_files = run().model_id, len(writes.names)
    assert n_files > 10
    for stop_at in range(0, n_files, step):
        writes.cut(run, stop_at)
        assert run().model_id == whole
        twice = {Path(name).name for name, count in Counter(writes.names).items() if count > 1}
        assert twice <= {"space", "rows", "shape", "orders"}
        assert list(tmp_path.iterdir()) == []


def test_any_damaged_file_is_made_again(train, writes, vector_model, tmp_path, tmp_path_factory):
    train()
    writes.cut(train, len(writes.names) - 1)
    left = shutil.copytree(tmp_path, tmp_path_factory.mktemp("left"), dirs_exist_ok=True)
    paths = [path for path in tmp_path.rglob("*") if path.is_file() and path.name != "lock"]
    assert len(paths) > 8
    for i, path in enumerate(paths):
        shutil.copytree(left, tmp_path, dirs_exist_ok=True)
        half = path.read_bytes()[: path.stat().st_size // 2]
        path.write_bytes(half.ljust(path.stat().st_size * (i % 2), b"\1"))
        assert train().model_id == vector_model.model_id


def test_folder_of_another_run_is_refused_and_kept(
    train, writes, matrices, vector_model, tmp_path, monkeypatch
):
    writes.cut(train, 12)
    before, (x, y) = sorted(tmp_path.rglob("*")), matrices
    changed = x.copy()
    changed.data[-1] *= 2
    for rows in ((changed, y), (x, y[::-1]), (x[:-1], y[:-1])):
        with pytest.raises(parabel.OptionError, match="unfinished run on other data"):
            train(rows)
    with pytest.raises(parabel.OptionError, match="on other data"):
        train(holdout=0.1)
    with pytest.raises(parabel.OptionError, match="with `seed` 0, not 1"):
        train(seed=1)
    with monkeypatch.context() as patch:
        patch.setattr(run_module, "release", lambda: "9.0")
        with pytest.raises(parabel.OptionError, match=r"and this is 9\.0"):
            train()
    assert sorted(tmp_path.rglob("*")) == before
    assert train(threads=2).model_id == vector_model.model_id


def test_other_names_for_the_labels_are_other_data(pages, writes, tmp_path):
    names, label = tmp_path / "names.tsv", pages[1][0][0]

    def run():
        return parabel.train(*pages, label_file=names, work_dir=tmp_path, threads=1)

    names.write_text(f"{label}\tone\n")
    writes.cut(run, 1)
    names.write_text(f"{label}\tOne\n")
    with pytest.raises(parabel.OptionError, match="on other data"):
        run()


def test_full_disk_is_named_and_loses_nothing(train, writes, vector_model):
    writes.cut(train, 9, OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))
    assert train().model_id == vector_model.model_id


def test_work_outlives_a_failure_to_save(pages_file, text_file, tmp_path, writes):
    given, out = training.GivenData(pages_file, None, None, {}), tmp_path / "m"
    out.mkdir()
    arguments = given, None, {"max_leaf": 20}, 1, training.silent, None
    with pytest.raises(parabel.ModelError, match="cannot write the model"):
        training.train_file(*arguments, training.Place(tmp_path, out=out))
    out.rmdir()
    writes.names.clear()
    training.train_file(*arguments, training.Place(tmp_path, out=out))
    assert (out.read_bytes(), writes.names) == (text_file.read_bytes(), [])


def test_folder_in_use_or_unusable_is_refused(train, matrices, tmp_path):
    held = work_folder(tmp_path, "1.0", Settings())
    with held, pytest.raises(parabel.OptionError, match="another run is using"):
        train()
    (tmp_path / "file").touch()
    with pytest.raises(parabel.OptionError, match="cannot work in it"):
        parabel.train(*matrices, work_dir=tmp_path / "file")
    with pytest.raises(parabel.OptionError, match="`work_dir` must be a path"):
        parabel.train(*matrices, work_dir=3)


def test_folder_of_the_data_can_be_worked_in(pages_file, text_model, tmp_path):
    shutil.copy(pages_file, tmp_path)
    assert parabel.train(tmp_path, work_dir=tmp_path, max_leaf=20).model_id == text_model.model_id
    assert [path.name for path in tmp_path.iterdir()] == [pages_file.name]


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_killed_command_resumes(pages_file, text_file, tmp_path, how, status):
    flags = "train", pages_file, "--max-leaf", "20", "--work-dir", tmp_path, "-o", tmp_path / "m"
    with subprocess.Popen([*PARABEL, *flags]) as process:
        while not any(Path(top).name == "trial-1" and files for top, _, files in os.walk(tmp_path)):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(how)
    assert (process.returncode, (tmp_path / "m").exists()) == (status, False)
    assert "Resuming" in run_parabel(*flags).stderr
    assert (tmp_path / "m").read_bytes() == text_file.read_bytes()


def test_ctrl_c_waits_for_no_task_and_leaves_no_scratch(pages_file, tmp_path):
    endless = """
import signal, threading, time
from parabel.cli.main import main
from trainer.solving import forest
once = threading.Lock()
def solve(*_):
    once.acquire()
    time.sleep(0.3)
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    threading.Event().wait()
forest.train_shard = solve
main()
"""
    command = [sys.executable, "-c", endless, "train", pages_file, "--out", tmp_path / "m"]
    result = subprocess.run(command, env=os.environ | {"TMPDIR": str(tmp_path)}, timeout=120)
    assert (result.returncode, list(tmp_path.iterdir())) == (130, [])
