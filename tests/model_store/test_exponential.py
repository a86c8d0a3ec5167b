import numpy as np

from model_store.kernels.exponential import exp_minus
from model_store.kernels.jit import kernel
from model_store.kernels.simd import load, store


@kernel
def _in_place(x):
    for at in range(0, len(x), 16):
        store(x, at, exp_minus(load(x, at)))
    return x


def test_exp_is_numpys_to_float32s_precision():
    x = np.linspace(0, 87, 16_000, dtype=np.float32)
    np.testing.assert_allclose(_in_place(x.copy()), np.exp(-x.astype(float)), rtol=3e-7)
    assert _in_place(np.array([0, 88, 1e30, np.inf] * 4, np.float32))[:4].tolist() == [1, 0, 0, 0]
