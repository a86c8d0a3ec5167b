import asyncio

import pytest

from benchmarks.soak import A_ROUND, growths, report, soak

pytestmark = pytest.mark.slow


def test_short_soak_loses_no_request_and_measures_every_process(text_file, other_file, tmp_path):
    goes_on = iter([True, True, False]).__next__
    found = asyncio.run(soak([text_file, other_file], tmp_path / "store", goes_on, pause=0.002))
    assert (found.faults, found.sent.total(), found.n_changes) == ({}, 2 * A_ROUND, 3)
    assert found.n_catalogue_changes == 6
    assert [len(found.samples[name]) for name in ("supervisor", "worker 1", "worker 2")] == [2] * 3
    assert "| worker 2 |" in report(found, 0)


def test_growth_counts_only_after_the_first_quarter():
    filling, leaking = [1, 5, 9, 9, 9, 9, 9, 9], [1, 2, 3, 4, 5, 6, 7, 8]
    samples = {"a": [(10 * n, n, 1, 1) for n in filling], "b": [(1, n, 1, 1) for n in leaking]}
    assert growths(samples) == ["the open files of b rose from 3.5 to 7.5"]
