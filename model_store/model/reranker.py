"""The re-ranker: a small network from what is known of a row and a label to a probability."""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Bytes, Floats, Indices, Longs
from model_store.kernels.jit import helper
from model_store.kernels.simd import N_LANES, Lanes, load, splat, sum_lanes, where_less

# The inputs fill one vector. `service.engine.scoring.reranking` works them out.
(
    LOG_SCORE, ROOT_COST, SHARE_OF_BEST, LOG_BEST, LOG_COUNT, MEAN_WEIGHT, COSINE, TERM_COVERAGE,
    GRAM_COVERAGE, GRAMS_MISSING, LABEL_LENGTH, EARLINESS, ROW_LENGTH, RELATIVE_PLACE, RARITY, ONE,
) = range(N_LANES)  # fmt: skip
# The inputs that follow the forest's score. The probability never falls as they rise.
N_RISING = 3

# The network is flat: a vector of weights for each input, then the output's weights for the hidden
# units, and then its weights for the inputs themselves.
OUTPUT, DIRECT, NETWORK_SIZE = (N_LANES * (N_LANES + i) for i in range(3))


class Reranker(NamedTuple):
    """What is kept for each label is at its place. A model without one has an empty `network`."""

    labels: Indices  # as in `LabelCounts`
    priors: Floats  # two for each label: ln(1 + its rows), and the mean log of their weights
    text_offsets: Longs
    texts: Bytes  # normalised
    vector_offsets: Longs
    features: Indices  # of each label's text, as a unit-length row
    values: Floats
    network: Floats


def no_reranker() -> Reranker:
    """Its types are those of a mapped one, so that one compiled kernel serves both."""
    dtypes = ("u4", "f4", "i8", "u1", "i8", "u4", "f4", "f4")
    return Reranker._make(np.frombuffer(b"", dtype) for dtype in dtypes)


@helper
def hidden_units(network: Floats, inputs: Floats, at: int) -> Lanes:
    """For the 16 inputs from `at` on."""
    even = odd = splat(0)
    for i in range(0, N_LANES, 2):
        even += inputs[at + i] * load(network, i * N_LANES)
        odd += inputs[at + i + 1] * load(network, (i + 1) * N_LANES)
    return where_less(even + odd, 0, 0, even + odd)


@helper
def log_odds(network: Floats, inputs: Floats, at: int, hidden: Lanes) -> float:
    direct = load(inputs, at) * load(network, DIRECT)
    total: float = sum_lanes(hidden * load(network, OUTPUT) + direct)
    return total
