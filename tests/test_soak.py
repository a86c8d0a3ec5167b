import asyncio

import pytest

from benchmarks.soak.__main__ import report
from benchmarks.soak.changes import make_clicks
from benchmarks.soak.growth import growths
from benchmarks.soak.run import A_ROUND, check_log, soak
from tests.clicks.logs import train_small

pytestmark = pytest.mark.slow


def test_short_soak_loses_nothing_and_measures_every_process(pages, tmp_path):
    texts, labels = list(pages[0][:300]), [some[0] for some in pages[1][:300]]
    files = [tmp_path / "first", tmp_path / "second"]
    for hour, file in enumerate(files):
        train_small(**make_clicks(texts, labels, hour, 900), rerank=False, trees=1).save(file)
    goes_on = iter([True] * 4 + [False]).__next__
    found = asyncio.run(soak(files, texts, tmp_path, goes_on, pause=0.002))
    assert (found.faults, found.sent.total()) == ({}, 4 * A_ROUND)
    assert found.changes == {
        "publish": 1, "update": 1, "canary": 2, "promote": 1, "rollback": 2, "catalogue": 10,
    }  # fmt: skip
    assert [len(found.samples[name]) for name in ("supervisor", "worker 1", "worker 2")] == [4] * 3
    assert "| worker 2 |" in report(found, 0)
    max((tmp_path / "log").glob("*.jsonl"), key=lambda path: path.stat().st_size).unlink()
    check_log(tmp_path / "log", found)
    assert list(found.faults) == ["a row that was served is not in the prediction log"]


def test_growth_counts_only_after_the_first_quarter():
    filling, leaking = [1, 5, 9, 9, 9, 9, 9, 9], [1, 2, 3, 4, 5, 6, 7, 8]
    samples = {"a": [(10 * n, n, 1, 1) for n in filling], "b": [(1, n, 1, 1) for n in leaking]}
    assert growths(samples) == ["the open files of b rose from 3.5 to 7.5"]
