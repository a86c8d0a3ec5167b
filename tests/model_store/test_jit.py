import os
import subprocess
import sys

KERNEL = """
from callee import answer
from model_store.jit import kernel

@kernel
def ask():
    return answer()

print(ask(), len(ask.stats.cache_hits))
"""
CALLEE = "from model_store.jit import helper\n\n@helper\ndef answer():\n    return {}\n"


def run(folder, value, **env):
    (folder / "caller.py").exists() or (folder / "caller.py").write_text(KERNEL)
    (folder / "callee.py").write_text(CALLEE.format(value))
    command = [sys.executable, "-B", folder / "caller.py"]
    return subprocess.check_output(command, env=os.environ | env, text=True).split()


def test_cached_kernel_is_reused_until_a_callee_changes(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    answers = [run(tmp_path, value, **cache) for value in (1, 1, 2)]
    assert answers == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_cache_folder_that_cannot_be_made_is_no_error(tmp_path):
    assert run(tmp_path, 1, NUMBA_CACHE_DIR="/dev/null/cache") == ["1", "0"]
