"""The wheel, run from a folder whose own modules have the names of our private packages.

It has a cache of its own, so these use a model of vectors, whose kernel compiles soonest.
"""

import ast
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from hatch_build import PRIVATE
from loadtests.servers import PARABEL, running
from tests.servers import Server

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent

OWN_SERVICE = """
import pickle, sys
import parabel, trainer

model = parabel.load(sys.argv[1])
model = pickle.loads(pickle.dumps(model))
print(parabel.__file__, trainer.OWNER, model.predict(([3], [1.0]))[0].label)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    os.remove(wheel)  # noqa: PTH107
    return folder


@pytest.fixture
def users_folder(site, tmp_path, monkeypatch):
    (tmp_path / "service.py").write_text(OWN_SERVICE)
    (tmp_path / "trainer").mkdir()
    (tmp_path / "trainer/__init__.py").write_text("OWNER = 'theirs'")
    (tmp_path / "model_store.py").write_text("raise SystemExit('theirs was imported')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))


def test_it_installs_one_package_with_every_file(site):
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["parabel"]
    for package, place in {"parabel": "", **{name: f"_{name}" for name in PRIVATE}}.items():
        for path in (ROOT / package).rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                assert (site / "parabel" / place / path.relative_to(ROOT / package)).exists()


def test_no_private_package_is_imported_by_its_bare_name(site):
    imported = set()
    for path in site.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert "parabel._trainer.solving.solver" in imported
    assert {name for name in imported if name.partition(".")[0] in PRIVATE} == set()


def test_a_users_own_service_py_can_import_it(users_folder, site, vector_model, vector_file):
    command = [sys.executable, "-c", "import service", vector_file]
    result = subprocess.run(command, capture_output=True, text=True, timeout=240)
    best = vector_model.predict(([3], [1.0]))[0].label
    assert result.stdout == f"{site / 'parabel/__init__.py'} theirs {best}\n", result.stderr


def test_its_workers_serve_from_that_folder(users_folder, vector_model, vector_file):
    with running([*PARABEL, "serve", vector_file, "--workers", 2]) as started:
        server = Server(*started)
        assert b"<title>" in server.get("/").raw
        for n in (1, 200_000):  # another process decodes the large one
            best = server.predict(indices=[3] * n, values=[1] * n).body["predictions"][0]["label"]
            assert best == vector_model.predict(([3], [1.0]))[0].label


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "parabel", "--help"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "click" in loaded
    assert loaded & {"duckdb", "fastapi", "numba", "numpy", "rich", "scipy"} == set()
