"""Compiling the search on another core."""

import subprocess
import sys

import pytest

from model_store.model.contents import placeholder
from parabel.pipeline import compiling
from service.engine.pipeline import search
from service.engine.searcher import Searcher

pytestmark = pytest.mark.slow


def test_placeholder_needs_the_same_kernel_as_a_model_of_text(text_model):
    text_model.predict("drill")
    before = list(search.signatures)
    Searcher(placeholder()).compile()
    assert search.signatures == before


@pytest.fixture
def started(monkeypatch):
    """The processes that are started, as if no kernel were compiled."""
    processes, start = [], subprocess.Popen

    def note(*arguments, **options):
        processes.append(start(*arguments, **options))
        return processes[-1]

    monkeypatch.setattr(compiling, "is_compiled", lambda _: False)
    monkeypatch.setattr(subprocess, "Popen", note)
    return processes


def test_process_compiles_and_ends_well(text_model, started):
    with compiling.compiling_search(True) as wait:
        wait()
    assert [process.returncode for process in started] == [0]


def test_failed_training_leaves_no_process(started):
    with pytest.raises(KeyError), compiling.compiling_search(True):
        raise KeyError
    assert [process.returncode for process in started] == [-9]


def test_python_that_cannot_be_started_is_no_error(started, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/dev/null/python")
    with compiling.compiling_search(True) as wait:
        wait()
    assert started == []
