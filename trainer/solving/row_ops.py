"""What the solver does with one row, sparse or dense, and the weights of 16 classifiers.

`weights` is features × 16, flat, with the biases as one more feature at the end.
"""

from model_store.kernels.arrays import DenseRows, Floats, SparseRows
from model_store.kernels.jit import by_kind, helper
from model_store.kernels.simd import N_LANES, Lanes, load, prefetch, splat, store


@helper
def _dot_sparse(rows: SparseRows, row: int, weights: Floats) -> Lanes:
    start, stop = rows.offsets[row], rows.offsets[row + 1]
    features, values = rows.indices[start:stop], rows.values[start:stop]
    even = odd = splat(0)  # two sums, so that an addition need not wait for the last
    for at in range(0, len(features) - 1, 2):
        even += values[at] * load(weights, features[at] * N_LANES)
        odd += values[at + 1] * load(weights, features[at + 1] * N_LANES)
    if len(features) & 1:
        even += values[-1] * load(weights, features[-1] * N_LANES)
    return even + odd


@helper
def _dot_dense(rows: DenseRows, row: int, weights: Floats) -> Lanes:
    values = rows.values[rows.offsets[row] :][: len(weights) // N_LANES - 1]
    a = b = c = d = splat(0)
    whole = len(values) & -4
    for at in range(0, whole, 4):
        a += values[at] * load(weights, at * N_LANES)
        b += values[at + 1] * load(weights, (at + 1) * N_LANES)
        c += values[at + 2] * load(weights, (at + 2) * N_LANES)
        d += values[at + 3] * load(weights, (at + 3) * N_LANES)
    for at in range(whole, len(values)):
        a += values[at] * load(weights, at * N_LANES)
    return (a + b) + (c + d)


@helper
def _add_sparse(rows: SparseRows, row: int, step: Lanes, weights: Floats) -> None:
    start, stop = rows.offsets[row], rows.offsets[row + 1]
    features, values = rows.indices[start:stop], rows.values[start:stop]
    for at in range(len(features)):
        place = features[at] * N_LANES
        store(weights, place, load(weights, place) + values[at] * step)


@helper
def _add_dense(rows: DenseRows, row: int, step: Lanes, weights: Floats) -> None:
    values = rows.values[rows.offsets[row] :][: len(weights) // N_LANES - 1]
    for at in range(len(values)):
        store(weights, at * N_LANES, load(weights, at * N_LANES) + values[at] * step)


@helper
def _prefetch_sparse(rows: SparseRows, row: int, weights: Floats) -> None:
    for at in (rows.offsets[row], rows.offsets[row] + N_LANES):
        prefetch(rows.indices, at)
        prefetch(rows.values, at)


@helper
def _prefetch_sparse_weights(rows: SparseRows, row: int, weights: Floats) -> None:
    for feature in rows.indices[rows.offsets[row] : rows.offsets[row + 1]]:
        prefetch(weights, feature * N_LANES)


@helper
def _prefetch_dense_weights(rows: DenseRows, row: int, weights: Floats) -> None:
    """Every row uses every weight, so they are in cache."""


@helper
def _prefetch_dense(rows: DenseRows, row: int, weights: Floats) -> None:
    for at in range(0, len(weights) // N_LANES, N_LANES):
        prefetch(rows.values, rows.offsets[row] + at)


dot_row = by_kind({SparseRows: _dot_sparse, DenseRows: _dot_dense})  # without the biases
add_row = by_kind({SparseRows: _add_sparse, DenseRows: _add_dense})  # times each lane's step
prefetch_row = by_kind({SparseRows: _prefetch_sparse, DenseRows: _prefetch_dense})
prefetch_weights = by_kind(
    {SparseRows: _prefetch_sparse_weights, DenseRows: _prefetch_dense_weights}
)
