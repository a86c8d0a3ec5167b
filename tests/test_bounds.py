import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
CHECKED = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
KERNEL_TESTS = ["model_store", "trainer", "service/test_search.py", "service/test_controls.py"]

OVERRUN = """
import numpy as np
from model_store.kernels.jit import helper, kernel
from model_store.kernels.simd import load, sum_lanes

@helper
def read(array):
    return {}

@kernel
def call(array):
    return read(array)

call(np.zeros(16, np.float32))
"""


def test_kernel_tests_pass_with_bounds_checks_on():
    command = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *KERNEL_TESTS]
    command += ["--ignore", "trainer/readers/test_tables.py"]  # its time is all DuckDB's
    result = subprocess.run(command, cwd=TESTS, env=CHECKED, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:]


@pytest.mark.parametrize("expression", ["array[16]", "sum_lanes(load(array, 1))"])
def test_bounds_checks_reach_helpers_and_vector_loads(tmp_path, expression):
    (tmp_path / "overrun.py").write_text(OVERRUN.format(expression))
    environment = CHECKED | {"NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, tmp_path / "overrun.py"], env=environment, capture_output=True, text=True
    )
    assert "IndexError" in result.stderr
