import re
import shutil

import pytest

import parabel
from parabel.pipeline.run import Place
from parabel.training import train_file
from tests.samples import embeddings
from trainer.prepare import estimate
from trainer.readers.data import GivenData
from trainer.runtime.progress import silent


@pytest.mark.parametrize("kind", ["text", "dense"])
def test_long_run_foretells_its_models_size_within_three_times(pages, monkeypatch, kind):
    monkeypatch.setattr(estimate, "_LONG_RUN", 0)
    rows, said = pages if kind == "text" else embeddings(3000, 200, 500), []
    source, place = GivenData(*rows, None, {}), Place(say=said.append)
    size = train_file(source, None, {}, 2, silent, None, place).file.info.n_bytes
    (foretold,) = re.findall(r"a model of about ([\d.]+) MB", "".join(said))
    assert 1 / 3 < 1e6 * float(foretold) / size < 3


def test_small_disks_are_warned_of_before_the_long_stages(matrices, tmp_path, monkeypatch):
    nearly_full = shutil.disk_usage(tmp_path)._replace(free=100)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    source, place, seen = GivenData(*matrices, None, {}), Place(out=tmp_path / "m"), {}
    with pytest.warns(parabel.TrainingWarning) as caught:
        train_file(source, None, {}, 2, lambda s, _: seen.setdefault(s, len(caught)), None, place)
    assert [str(w.message).split(";")[1] for w in caught] == [
        " name a larger one with --work-dir",
        " name another --out",
    ]
    assert seen["Clustering"] == 2


def test_containers_small_memory_is_warned_of(matrices, monkeypatch):
    monkeypatch.setattr(estimate, "count_memory", lambda: 150_000_000)
    with pytest.warns(parabel.TrainingWarning, match=r"memory has room for 0\.1 GB"):
        parabel.train(*matrices)
