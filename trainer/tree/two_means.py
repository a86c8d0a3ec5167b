"""Algorithm 2's inner step: spherical balanced 2-means."""

import math

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import DenseRows, Floats, Longs, SparseRows, VectorRows
from model_store.kernels.heap import key_index, make_key
from model_store.kernels.jit import by_kind, helper, kernel
from model_store.kernels.simd import N_LANES, float_bits, load, splat, sum_lanes
from trainer.runtime.randomness import draw

_TOLERANCE = 1e-4
# Past this many labels, a round gains less in proportion, and common features need damping.
MANY_LABELS = 2**18
MAX_ROUNDS = 1000  # a gain of `_TOLERANCE` in each of so many rounds is not seen in practice

_COMMON_MASS = 100.0  # the sum over all vectors at which a feature counts for half
_STRETCH = 1024  # squares that are summed as float32, before float64 takes over

Sides = NDArray[np.int8]  # 1 for the + cluster and 0 for the -


@kernel
def balanced_two_means(
    vectors: VectorRows, n_features: int, seed: int, max_rounds: int
) -> tuple[Sides, float]:
    """The side of each of two or more vectors, and their mean similarity to their side's mean.

    The means mu+ and mu- start as two of the vectors. Each round ranks the vectors by
    (mu+ - mu-)·v, gives half to each side, and works out the means again.
    """
    n_labels = len(vectors.offsets) - 1
    sums = np.zeros((2, n_features), np.float32)
    first = draw(seed, 0, n_labels)
    _add(vectors, first, 1.0, sums[1])
    _add(vectors, (first + 1 + draw(seed, 1, n_labels - 1)) % n_labels, 1.0, sums[0])
    lengths = _length(sums[0]), _length(sums[1])
    sides, similarity = np.zeros(n_labels, np.int8), -1.0
    direction, scores = np.empty(n_features, np.float32), np.empty(n_labels, np.float32)
    tolerance = _TOLERANCE * min(1.0, MANY_LABELS / n_labels)
    for done in range(max_rounds):
        _subtract_means(sums, lengths, direction)
        _project(vectors, direction, scores)
        chosen = rank_rule(scores)
        if done == 0:
            _sum_sides(vectors, chosen, sums)
        else:
            _move(vectors, sides, chosen, sums)
        sides, lengths = chosen, (_length(sums[0]), _length(sums[1]))
        before, similarity = similarity, (lengths[0] + lengths[1]) / n_labels
        if similarity - before < tolerance:
            break
    return sides, similarity


@kernel
def damp_common_features(vectors: SparseRows, n_features: int) -> None:
    """Overwrite the values, so that a word of no topic cannot outweigh all of a label's own.

    A feature pulls in proportion to the labels that have it. Among millions, a word such as "free"
    then decides the split, and halves every topic.
    """
    masses = np.zeros(n_features, np.float64)
    for at in range(len(vectors.indices)):
        masses[vectors.indices[at]] += abs(vectors.values[at])
    factors = np.empty(n_features, np.float32)
    for feature in range(n_features):
        factors[feature] = 1 / math.sqrt(1 + masses[feature] / _COMMON_MASS)
    for at in range(len(vectors.indices)):
        vectors.values[at] *= factors[vectors.indices[at]]


@kernel
def rank_rule(scores: Floats) -> Sides:
    """Theorem 2.1: the upper half goes to +, and a middle label to the mean that is nearer."""
    n_labels = len(scores)
    keys = np.empty(n_labels, np.int64)
    for label in range(n_labels):
        bits = float_bits(scores[label])
        keys[label] = make_key(bits ^ 0x7FFFFFFF if bits < 0 else bits, label)
    _quickselect(keys, n_labels // 2)
    sides = np.empty(n_labels, np.int8)
    for rank in range(n_labels):
        sides[key_index(keys[rank])] = rank >= n_labels // 2
    if n_labels % 2:
        middle = key_index(keys[n_labels // 2])
        sides[middle] = scores[middle] >= 0
    return sides


@helper
def _quickselect(keys: Longs, rank: int) -> None:
    """Put the key of this rank in its place, with the smaller keys before it."""
    low, high, turn = 0, len(keys) - 1, 0
    while low < high:
        chosen = low + draw(0, turn, high - low + 1)
        pivot, keys[chosen] = keys[chosen], keys[high]
        smaller, turn = low, turn + 1
        for at in range(low, high):  # swaps always, since a branch here is a coin toss
            key = keys[at]
            keys[at], keys[smaller] = keys[smaller], key
            smaller += key < pivot
        keys[high], keys[smaller] = keys[smaller], pivot
        if smaller <= rank:
            low = smaller + 1
        if smaller >= rank:
            high = smaller - 1


@helper
def _subtract_means(sums: Floats, lengths: tuple[float, float], direction: Floats) -> None:
    """mu+ - mu-, where the mean of a zero sum is zero."""
    minus = np.float32(1 / lengths[0] if lengths[0] > 0 else 0)
    plus = np.float32(1 / lengths[1] if lengths[1] > 0 else 0)
    for feature in range(len(direction)):
        direction[feature] = plus * sums[1, feature] - minus * sums[0, feature]


@helper
def _project_sparse(vectors: SparseRows, direction: Floats, scores: Floats) -> None:
    for label in range(len(scores)):
        start, stop = vectors.offsets[label], vectors.offsets[label + 1]
        indices, values = vectors.indices[start:stop], vectors.values[start:stop]
        a = b = c = d = np.float32(0)  # four sums, so that an addition need not wait for the last
        whole = len(indices) & -4
        for at in range(0, whole, 4):
            a += values[at] * direction[indices[at]]
            b += values[at + 1] * direction[indices[at + 1]]
            c += values[at + 2] * direction[indices[at + 2]]
            d += values[at + 3] * direction[indices[at + 3]]
        for at in range(whole, len(indices)):
            a += values[at] * direction[indices[at]]
        scores[label] = (a + b) + (c + d)


@helper
def _project_dense(vectors: DenseRows, direction: Floats, scores: Floats) -> None:
    whole = len(direction) & -N_LANES
    for label in range(len(scores)):
        values, partial = vectors.values[vectors.offsets[label] :], splat(0)
        for at in range(0, whole, N_LANES):
            partial += load(values, at) * load(direction, at)
        scores[label] = sum_lanes(partial)
        for at in range(whole, len(direction)):
            scores[label] += values[at] * direction[at]


_project = by_kind({SparseRows: _project_sparse, DenseRows: _project_dense})


@helper
def _sum_sides(vectors: VectorRows, sides: Sides, sums: Floats) -> None:
    sums[:] = 0
    for label in range(len(sides)):
        _add(vectors, label, 1.0, sums[sides[label]])


@helper
def _move(vectors: VectorRows, before: Sides, after: Sides, sums: Floats) -> None:
    """Update the sums with only the labels that changed sides."""
    for label in range(len(after)):
        if before[label] != after[label]:
            _add(vectors, label, -1.0, sums[before[label]])
            _add(vectors, label, 1.0, sums[after[label]])


@helper
def _add_sparse(vectors: SparseRows, label: int, sign: float, total: Floats) -> None:
    start, stop = vectors.offsets[label], vectors.offsets[label + 1]
    indices, values = vectors.indices[start:stop], vectors.values[start:stop]
    for at in range(len(indices)):
        total[indices[at]] += np.float32(sign) * values[at]


@helper
def _add_dense(vectors: DenseRows, label: int, sign: float, total: Floats) -> None:
    values = vectors.values[vectors.offsets[label] :]
    for at in range(len(total)):
        total[at] += np.float32(sign) * values[at]


_add = by_kind({SparseRows: _add_sparse, DenseRows: _add_dense})


@helper
def _length(vector: Floats) -> float:
    squares = 0.0
    whole = len(vector) & -N_LANES
    for start in range(0, whole, _STRETCH):
        partial = splat(0)
        for at in range(start, min(start + _STRETCH, whole), N_LANES):
            partial += load(vector, at) * load(vector, at)
        squares += sum_lanes(partial)
    for at in range(whole, len(vector)):
        squares += vector[at] * vector[at]
    return math.sqrt(squares)
