"""Training on a real Dask scheduler and real worker processes."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import distributed
import pytest
from hatchling.builders.wheel import WheelBuilder

import parabel
from benchmarks.dask_cluster import running_cluster
from parabel.cluster import connection, executor
from parabel.pipeline.run import Place
from parabel.training import train_file
from tests.samples import embeddings
from tests.servers import run_parabel
from trainer.readers.data import GivenData

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shared(text_model):
    """After a local run, so that its workers find the kernels compiled."""
    with running_cluster() as cluster:
        cluster.add_worker()
        yield cluster


@pytest.fixture
def train(pages_file, tmp_path):
    def run(address, progress=lambda stage, share: None):
        source, place = GivenData(pages_file, None, None, {}), Place(tmp_path / "work", address)
        return train_file(source, None, {"max_leaf": 20}, 2, progress, None, place).file

    return run


@pytest.fixture
def command(pages_file, tmp_path):
    def run(address, **options):
        flags = "--max-leaf", 20, "--work-dir", tmp_path / "work", "--scheduler", address
        return run_parabel("train", pages_file, "--out", tmp_path / "m", *flags, **options)

    return run


@contextlib.contextmanager
def extra_worker(cluster, **options):
    worker = cluster.add_worker(**options)
    try:
        yield worker
    finally:
        worker.kill()
        worker.wait()


def one_line(result):
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1), (
        result.stderr
    )
    return result.stderr


def test_cluster_gives_the_bytes_of_a_local_run(shared, command, text_file, tmp_path):
    result = command(shared.address)
    assert (result.returncode, result.stderr) == (0, "")
    assert (tmp_path / "m").read_bytes() == text_file.read_bytes()
    assert list((tmp_path / "work").iterdir()) == []


def test_dense_rows_in_memory_give_the_bytes_of_a_local_run(shared, dense_file, tmp_path):
    place = {"work_dir": tmp_path, "scheduler": shared.address}
    model = parabel.train(*embeddings(600, 37, 90), max_leaf=8, arity=4, **place)
    assert model.model_id == parabel.load(dense_file).model_id


def test_tasks_are_small_and_a_killed_worker_costs_no_finished_one(
    shared, train, text_model, tmp_path, monkeypatch
):
    sizes, held, inodes, submit = [], [], {}, distributed.Client.submit

    def submit_and_hold(client, guarded, task, **options):
        """Dask runs a dead worker's finished tasks again, if their futures are still held."""
        sizes.append(len(task))
        held.append(submit(client, guarded, task, **options))
        return held[-1]

    monkeypatch.setattr(distributed.Client, "submit", submit_and_hold)

    def shards():
        return {path: path.stat().st_ino for path in tmp_path.glob("work/*/*/shard-*")}

    def progress(stage, share):
        if stage == "Solving" and share > 0.5 and not inodes:
            inodes.update(shards())
            worker.kill()
        if stage == "Packing" and share == 0:
            redone.update(path for path, inode in inodes.items() if shards()[path] != inode)

    redone = set()
    with extra_worker(shared) as worker:
        assert train(shared.address, progress).info.model_id == text_model.model_id
    assert len(inodes) > 3  # the longest tasks go first, so few make half of the work
    assert not redone
    assert 0 < max(sizes) < 4096


def test_worker_with_other_code_is_one_line(shared, command, tmp_path):
    root = Path(parabel.__file__).parent.parent
    for package in ("model_store", "parabel", "service", "trainer"):
        shutil.copytree(root / package, tmp_path / "other" / package)
    with (tmp_path / "other/trainer/solver.py").open("a") as file:
        file.write("# changed\n")
    with extra_worker(shared, env={"PYTHONPATH": str(tmp_path / "other")}):
        assert "install this one there" in one_line(command(shared.address))


def test_worker_from_the_wheel_of_this_checkout_is_refused(shared, train, tmp_path):
    builder = WheelBuilder(str(Path(parabel.__file__).parent.parent))
    (wheel,) = builder.build(directory=str(tmp_path), versions=["standard"])
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    words = "from a wheel, and this is .* from a checkout; install this one there, in the same way"
    worker = extra_worker(shared, env={"PYTHONPATH": str(tmp_path / "site")})
    with worker, pytest.raises(parabel.ClusterError, match=words):
        train(shared.address)


def test_worker_with_another_python_is_refused(shared, train, monkeypatch):
    monkeypatch.setattr(connection, "_PYTHON", "3.1")
    with pytest.raises(parabel.ClusterError, match=r"start it with Python 3\.1$"):
        train(shared.address)


def test_task_that_raises_is_run_three_times(shared, tmp_path):
    line = f"echo >> {tmp_path}/runs; false"
    with connection.cluster_workers(shared.address, tmp_path) as workers:
        error = workers.submit(subprocess.check_call, line, shell=True).exception()
    assert isinstance(error, subprocess.CalledProcessError)
    assert (tmp_path / "runs").read_text() == "\n" * 3


def test_slow_task_is_awaited_but_not_a_frozen_scheduler(shared, tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "_PATIENCE_SECONDS", 1)
    with contextlib.ExitStack() as thaw:
        thaw.callback(shared.scheduler.send_signal, signal.SIGCONT)
        with connection.cluster_workers(shared.address, tmp_path) as workers:
            assert workers.submit(time.sleep, 1.2).exception() is None
            shared.scheduler.send_signal(signal.SIGSTOP)
            errors = [task.exception() for task in [workers.submit(os.getpid) for _ in range(3)]]
    assert ["does not answer" in str(error) for error in errors] == [True] * 3


def test_worker_that_joins_late_without_parabel_is_refused(train, text_model, shared, tmp_path):
    (tmp_path / "parabel.py").touch()

    def progress(stage, share):
        if stage == "Re-ranker" and first.poll() is None:
            first.kill()
            first.wait()
            cluster.add_worker(env={"PYTHONPATH": str(tmp_path)})

    with running_cluster() as cluster:
        first = cluster.add_worker()
        with pytest.raises(parabel.ClusterError, match="has no Parabel"):
            train(cluster.address, progress)
    assert train(shared.address).info.model_id == text_model.model_id


def test_worker_that_cannot_see_the_folder_is_one_line(shared, command, tmp_path):
    hidden = ["unshare", "--map-root-user", "--mount"]
    hidden += ["sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(tmp_path)]
    if not shutil.which("unshare") or subprocess.run([*hidden, "true"]).returncode:
        pytest.skip("a folder cannot be hidden from one process here")
    with extra_worker(shared, prefix=hidden):
        assert "cannot see" in one_line(command(shared.address))


@pytest.mark.parametrize("listens", [False, True])
def test_scheduler_that_does_not_answer_is_named(train, monkeypatch, capfd, listens):
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 1)
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        if listens:
            mute.listen()
        address = f"tcp://127.0.0.1:{mute.getsockname()[1]}"
        with pytest.raises(
            parabel.ClusterError, match=f"{address}: no Dask scheduler answers"
        ) as raised:
            train(address)
    assert "object at" not in str(raised.value)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("moment", ["Features", "Solving"])
def test_scheduler_without_workers_or_that_goes_is_named(train, text_model, monkeypatch, moment):
    def progress(stage, share):
        if stage == moment and share > 0 and cluster.scheduler.poll() is None:
            cluster.scheduler.kill()
            time.sleep(0.3)

    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 2)
    monkeypatch.setattr(connection, "_WORKER_SECONDS", 0.5)
    with running_cluster() as cluster:
        with pytest.raises(parabel.ClusterError, match="has no workers"):
            train(cluster.address)
        cluster.add_worker()
        with pytest.raises(parabel.ClusterError, match="the scheduler has gone"):
            train(cluster.address, progress)
    assert train(None).info.model_id == text_model.model_id


@pytest.mark.parametrize("address", ["", "nonsense://127.0.0.1:1", "tcp://127.0.0.1:port"])
def test_malformed_address_is_named(train, address):
    with pytest.raises(parabel.ParabelError, match="tcp://HOST:PORT"):
        train(address)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_tls_as_the_docs_give_it(command, text_file, tmp_path, monkeypatch):
    key, cert = tmp_path / "key.pem", tmp_path / "cert.pem"
    request = ["-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=parabel"]
    subprocess.run(["openssl", "req", *request, "-keyout", key, "-out", cert], check=True)
    prefix = "DASK_DISTRIBUTED__COMM__"
    monkeypatch.setenv(f"{prefix}REQUIRE_ENCRYPTION", "True")
    monkeypatch.setenv(f"{prefix}TLS__CA_FILE", str(cert))
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        monkeypatch.setenv(f"{prefix}TLS__{role}__CERT", str(cert))
        monkeypatch.setenv(f"{prefix}TLS__{role}__KEY", str(key))
    with running_cluster("tls") as cluster:
        cluster.add_worker()
        assert cluster.address.startswith("tls://")
        assert command(cluster.address).returncode == 0
    assert (tmp_path / "m").read_bytes() == text_file.read_bytes()


def test_scheduler_needs_a_work_folder_and_the_extra(pages, tmp_path, monkeypatch):
    with pytest.raises(parabel.OptionError, match="needs --work-dir"):
        parabel.train(*pages, scheduler="tcp://127.0.0.1:1")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(parabel.OptionError, match="`dask` extra"):
        parabel.train(*pages, scheduler="tcp://127.0.0.1:1", work_dir=tmp_path)
