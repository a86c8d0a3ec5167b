import os
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile

from model_store.kernels import cache as cache_module
from model_store.kernels.jit import kernel, specialise

pytestmark = pytest.mark.slow

KERNEL = """
from callee import answer
from model_store.kernels.jit import kernel

@kernel
def ask():
    return answer()

print(ask(), len(ask.stats.cache_hits))
"""
CALLEE = "from model_store.kernels.jit import helper\n\n@helper\ndef answer():\n    return {}\n"


def run(folder, value, **env):
    (folder / "caller.py").exists() or (folder / "caller.py").write_text(KERNEL)
    (folder / "callee.py").write_text(CALLEE.format(value))
    command = [sys.executable, "-B", folder / "caller.py"]
    return subprocess.check_output(command, env=os.environ | env, text=True).split()


def test_cached_kernel_is_reused_until_a_callee_changes(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    answers = [run(tmp_path, value, **cache) for value in (1, 1, 2)]
    assert answers == [["1", "0"], ["1", "1"], ["2", "0"]]


PACKAGE = {
    "shop/engine/search.py": KERNEL.replace("from callee", "from shop.engine.stages.score"),
    "shop/engine/stages/score.py": (
        "from model_store.kernels.jit import helper\n"
        "from shop.base import (\n    sizes,  # (a module)\n    widths,\n)\n"
        + CALLEE.format("sizes.DEPTH + widths.WIDTH")
    ),
    "shop/base/sizes.py": "import shop.base.deep.limits as limits\nDEPTH = limits.MOST\n",
    "shop/base/widths.py": "WIDTH = 10\n",
    "shop/base/deep/limits.py": "MOST = 1\n",
    "shop/engine/replies.py": "",
}


def test_cache_is_keyed_by_all_that_a_kernel_imports_in_any_folder_and_by_nothing_else(tmp_path):
    def answer_after(edits):
        for name, source in edits.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(source)
        command = [sys.executable, "-B", "-c", "import shop.engine.search"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert answer_after(PACKAGE) == ["11", "0"]
    assert answer_after({"shop/engine/replies.py": "CHANGED = True"}) == ["11", "1"]
    assert answer_after({"shop/base/deep/limits.py": "MOST = 2"}) == ["12", "0"]
    assert answer_after({"shop/base/widths.py": "WIDTH = 20"}) == ["22", "0"]


def test_key_covers_every_file_that_importing_the_search_loads():
    script = """
import sys
from model_store.kernels import sources
read, keyed = sources._read, set()
sources._read = lambda file: keyed.add(str(file)) or read(file)
import service.engine.pipeline
keyed.clear()
sources.digest_sources.__wrapped__("service.engine.pipeline")
ours = [m for name, m in sys.modules.items() if name.startswith(("model_store.", "service."))]
loaded = {m.__file__ for m in ours if not hasattr(m, "__path__")}
assert len(loaded) > 20 and loaded <= keyed, loaded - keyed
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_cache_folder_that_cannot_be_made_is_no_error(tmp_path):
    assert run(tmp_path, 1, NUMBA_CACHE_DIR="/dev/null/cache") == ["1", "0"]


def double(number):
    return 2 * number


def is_cached(number):
    """Whether a new process would find the code for this type of number."""
    compiled = kernel(double)
    assert compiled(number) == 2 * number
    return bool(compiled.stats.cache_hits)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache_module, "cache_root", lambda: tmp_path)
    return tmp_path


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_damaged_cache_is_made_again(cache, files):
    assert not is_cached(1)
    (path,) = cache.rglob(files)
    path.write_bytes(b"")
    assert [is_cached(1), is_cached(1)] == [False, True]


def test_full_disk_only_leaves_a_kernel_uncached(cache, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", full_disk)
        assert not is_cached(1)
    assert [is_cached(1), is_cached(1)] == [False, True]


def test_two_types_that_are_saved_at_once_keep_their_own_code(cache, monkeypatch):
    save_data = IndexDataCacheFile._save_data
    late = []
    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_load_index", lambda _: {})  # neither sees the other
        patch.setattr(IndexDataCacheFile, "_save_data", lambda *given: late.append(given))
        assert [is_cached(1), is_cached(0.25)] == [False, False]
    for given in reversed(late):
        save_data(*given)
    assert [is_cached(0.25), is_cached(1)] == [True, True]


def test_folder_of_numbas_own_choice_is_not_used(cache, monkeypatch):
    (cache / "file").touch()
    monkeypatch.setattr(cache_module, "cache_root", lambda: cache / "file")
    theirs = numba.config.CACHE_DIR
    assert [is_cached(1), is_cached(1)] == [False, False]
    assert theirs == numba.config.CACHE_DIR


def test_switching_the_compiler_off_is_refused_by_name():
    command = [sys.executable, "-c", "import model_store.kernels.jit"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "unset NUMBA_DISABLE_JIT" in result.stderr


class Span(NamedTuple):
    values: np.ndarray
    start: int


def first_of(span):
    return span.values[span.start]


@pytest.mark.parametrize(
    "wrong",
    [
        Span(np.ones(4, np.int32), 0),
        Span(np.ones(8, np.float32)[::2], 0),
        Span(np.ones((2, 2), np.float32), 0),
        Span(np.frombuffer(bytes(16), np.float32), 0),
        Span(np.ones(4, np.float32), 0.5),
        (np.ones(4, np.float32), 0),
    ],
)
def test_checking_mode_refuses_an_argument_of_another_type(wrong, monkeypatch):
    monkeypatch.setenv("PARABEL_CHECK_TYPES", "1")
    call = specialise(kernel(first_of), Span(np.empty(0, np.float32), 0))
    assert call(Span(np.array([5, 7], np.float32), 1)) == 7
    with pytest.raises(TypeError, match="argument 0 of first_of"):
        call(wrong)
