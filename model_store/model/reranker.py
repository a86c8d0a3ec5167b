"""The re-ranker: a small network from what is known of a row and a label to a probability.

A model lists which inputs its network takes, in any number and order. The engine works them out,
for search and for training alike. `docs/format.md` and `docs/format-2.md` define them.
"""

import enum
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Floats, Indices
from model_store.kernels.jit import helper
from model_store.kernels.simd import (
    N_LANES,
    Lanes,
    load,
    splat,
    sum_lanes,
    where_less,
    whole_vectors,
)


class Input(enum.IntEnum):
    """Every input that a re-ranker may take. None may depend on which other labels are eligible.

    A file lists its inputs by these names, in lower case, so a name must never change.
    """

    # From the trees.
    LOG_SCORE = 0
    ROOT_COST = enum.auto()
    SHARE_OF_BEST = enum.auto()
    LOG_BEST = enum.auto()
    # From the label table and the row.
    LOG_COUNT = enum.auto()
    MEAN_WEIGHT = enum.auto()
    COSINE = enum.auto()
    TERM_COVERAGE = enum.auto()
    GRAM_COVERAGE = enum.auto()
    GRAMS_MISSING = enum.auto()
    LABEL_LENGTH = enum.auto()
    EARLINESS = enum.auto()
    ROW_LENGTH = enum.auto()
    RELATIVE_PLACE = enum.auto()
    RARITY = enum.auto()
    ONE = enum.auto()  # the bias
    # From the words.
    WORD_SCORE = enum.auto()
    WORD_SHARE = enum.auto()
    WORD_BEST = enum.auto()
    WORD_TENTH = enum.auto()
    ROW_MASS = enum.auto()
    ROW_WORDS = enum.auto()
    EVIDENCE = enum.auto()
    SHARE_MENDED = enum.auto()
    SHARE_UNKNOWN = enum.auto()
    ROW_COVERAGE = enum.auto()
    EXACT_COVERAGE = enum.auto()
    WORDS_MISSING = enum.auto()
    WORDS_FOUND = enum.auto()
    NUMBERS_MISSING = enum.auto()
    NUMBERS_FOUND = enum.auto()
    FIRST_WORD_FOUND = enum.auto()
    LAST_WORD_FOUND = enum.auto()
    HEAVIEST_FOUND = enum.auto()
    LABEL_COVERAGE = enum.auto()
    LABEL_WORDS_MISSING = enum.auto()
    MASS_MISSING = enum.auto()
    ROW_PAIRS = enum.auto()
    LABEL_PAIRS = enum.auto()
    IN_ORDER = enum.auto()
    LABEL_START = enum.auto()
    LABEL_END = enum.auto()
    LAST_WORD_PLACE = enum.auto()
    DENSITY = enum.auto()
    ROW_START = enum.auto()
    ROW_END = enum.auto()
    # From the embeddings.
    CLOSENESS = enum.auto()
    CLOSENESS_GAP = enum.auto()
    CLOSEST = enum.auto()
    CLOSEST_LEAD = enum.auto()
    PIECES_KNOWN = enum.auto()


N_INPUTS = len(Input)
FORMAT_1_INPUTS = tuple(Input)[:16]  # a file of that format names none, and means these
SOURCE_INPUTS = {
    "trees": FORMAT_1_INPUTS,
    "words": tuple(Input)[Input.WORD_SCORE : Input.CLOSENESS],
    "embeddings": tuple(Input)[Input.CLOSENESS :],
}
# These compare the label's whole text with the row's, which takes time in step with its length.
TEXT_INPUTS = (*tuple(Input)[Input.COSINE : Input.ROW_LENGTH], Input.RELATIVE_PLACE)
# These follow the forest's score. The probability never falls as they rise.
RISING = Input.LOG_SCORE, Input.ROOT_COST, Input.SHARE_OF_BEST
N_UNITS = N_LANES  # in the hidden layer of one block


class Reranker(NamedTuple):
    """The network's *width* is the number of its inputs, padded with zeros to whole vectors.

    It is one or more *blocks*, each a small network of its own, whose log odds are added up.
    """

    inputs: Indices  # members of `Input`
    network: Floats  # for each block, the three parts of `Layers`, flat


class Layers(NamedTuple):
    """Views of a block's weights."""

    hidden: NDArray[np.floating]  # its width by the hidden units
    output: NDArray[np.floating]  # for each hidden unit
    direct: NDArray[np.floating]  # for each input, straight to the output


def network_size(n_inputs: int) -> int:
    """Of one block."""
    return (N_UNITS + 1) * whole_vectors(n_inputs) + N_UNITS


def make_reranker(inputs: Sequence[Input], network: Floats | None = None) -> Reranker:
    """Without a network, it gets one of zeros, which has yet to be fitted."""
    if network is None:
        network = np.zeros(network_size(len(inputs)), np.float32)
    return Reranker(np.array(inputs, np.uint32), network)


def split_layers(network: NDArray[np.floating]) -> Layers:
    width = (len(network) - N_UNITS) // (N_UNITS + 1)
    hidden, output, direct = np.split(network, [width * N_UNITS, (width + 1) * N_UNITS])
    return Layers(hidden.reshape(width, N_UNITS), output, direct)


@helper
def hidden_units(network: Floats, inputs: Floats) -> Lanes:
    """For one label's inputs, which are as many as the network is wide."""
    even = odd = splat(0)
    for start in range(0, len(inputs), N_LANES):
        some = inputs[start : start + N_LANES]
        for i in range(0, N_LANES, 2):
            even += some[i] * load(network, (start + i) * N_UNITS)
            odd += some[i + 1] * load(network, (start + i + 1) * N_UNITS)
    return where_less(even + odd, 0, 0, even + odd)


@helper
def log_odds(network: Floats, inputs: Floats, hidden: Lanes) -> float:
    output = len(inputs) * N_UNITS
    direct = load(inputs, 0) * load(network, output + N_UNITS)
    terms = hidden * load(network, output) + direct
    for start in range(N_LANES, len(inputs), N_LANES):
        terms += load(inputs, start) * load(network, output + N_UNITS + start)
    total: float = sum_lanes(terms)
    return total


@helper
def total_log_odds(network: Floats, inputs: Floats) -> float:
    """Of all the blocks."""
    size, total = (N_UNITS + 1) * len(inputs) + N_UNITS, np.float32(0)
    for start in range(0, len(network), size):
        block = network[start : start + size]
        total += log_odds(block, inputs, hidden_units(block, inputs))
    return total  # type: ignore[return-value]
