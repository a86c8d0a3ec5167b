"""The re-ranker's probability for each label of the union.

A label's inputs depend on the row, the label, and the best scores that the sources found with no
filter. They do not depend on the rest of the union, so a filter does not change its probability.
"""

import math
from typing import NamedTuple

import numpy as np

from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats
from model_store.kernels.jit import helper, routine
from model_store.kernels.simd import padded
from model_store.model.reranker import N_INPUTS, Reranker, total_log_odds
from service.engine.union import Union, n_scored, size


class Inputs(NamedTuple):
    """Scratch."""

    known: Floats  # slots by every member of `Input`
    listed: Floats  # slots by the network's width: those that the model lists, and then zeros


@helper
def new_inputs(arena: Arena, reranker: Reranker, capacity: int) -> Inputs:
    width = padded(len(reranker.inputs))
    known = take(arena, capacity * N_INPUTS, np.float32).reshape(capacity, N_INPUTS)
    return Inputs(known, take(arena, capacity * width, np.float32).reshape(capacity, width))


@helper
def list_inputs(reranker: Reranker, union: Union, inputs: Inputs) -> None:
    """Fill `listed` from `known`, for the labels of this round."""
    for slot in range(n_scored(union), size(union)):
        list_slot(reranker, inputs, slot)


@helper
def list_slot(reranker: Reranker, inputs: Inputs, slot: int) -> None:
    known, listed = inputs.known[slot], inputs.listed[slot]
    for i in range(len(reranker.inputs)):
        listed[i] = known[reranker.inputs[i]]
    listed[len(reranker.inputs) :] = 0


@routine
def rerank(reranker: Reranker, union: Union, inputs: Inputs) -> None:
    """Score the labels of this round."""
    for slot in range(n_scored(union), size(union)):
        union.scores[slot] = probability(reranker.network, inputs.listed[slot])


@helper
def probability(network: Floats, inputs: Floats) -> np.float32:
    odds = total_log_odds(network, inputs)
    return np.float32(1) / (np.float32(1) + np.float32(math.exp(-odds)))
