"""The dot products of a dense row with some adjacent columns. It follows no index."""

from model_store.kernels.arrays import Floats
from model_store.kernels.jit import helper
from model_store.kernels.simd import N_LANES, load, load_int8, splat, sum_lanes
from model_store.model.forest import DenseWeights

_AT_ONCE = 4  # columns, so that an addition need not wait for the last


@helper
def dot_columns(weights: DenseWeights, values: Floats, first: int, stop: int, sums: Floats) -> None:
    """Overwrite `sums`, which is whole vectors, with Σ value × int8 weight and then padding.

    `values` are padded as each column's weights are.
    """
    matrix, size = weights.matrix, len(values)
    sums[len(sums) - N_LANES :] = 0
    for column in range(first, stop, _AT_ONCE):
        at_a, at_b = column * size, min(column + 1, stop - 1) * size
        at_c, at_d = min(column + 2, stop - 1) * size, min(column + 3, stop - 1) * size
        a = b = c = d = splat(0)
        for at in range(0, size, N_LANES):
            some = load(values, at)
            a += some * load_int8(matrix, at_a + at)
            b += some * load_int8(matrix, at_b + at)
            c += some * load_int8(matrix, at_c + at)
            d += some * load_int8(matrix, at_d + at)
        place = column - first
        sums[place], sums[place + 1] = sum_lanes(a), sum_lanes(b)
        sums[place + 2], sums[place + 3] = sum_lanes(c), sum_lanes(d)
