"""Letting the trees decide where they are surer than they ever are of a new row.

The re-ranker is fitted on held-out rows. Where texts are short and rarely alike, the trees seldom
give those a high score, so the network learns nothing of that range and ranks by the words there.
But a text that training saw has just such scores, and only they say which label had its clicks.
So above a *knee*, one spare hidden unit raises the log odds with the trees' score.
"""

import math

import numpy as np

from model_store.kernels.arrays import Floats
from model_store.model.reranker import Input, Reranker, network_size, split_layers
from trainer.reranker.judging import Candidates

# A damped weight stands out if it is this many times another. That holds for 5 clicks against 1,
# and not for grades of 1 to 3.
_DOMINANT = 2.5
_RARE = 0.025  # of the held-out rows have a score above the knee
_LOWEST_KNEE, _HIGHEST_KNEE = 0.5, 0.8
_SLOPE = 12  # on held-out training rows, 6 to 20 did about as well


def find_knee(candidates: Candidates, n_real_rows: int, weights: Floats) -> float | None:
    """As the log of a score. None if no weight stands out, or the network knows high scores."""
    names, rows, (inputs, which), _ = candidates
    firsts = np.flatnonzero((np.diff(rows, prepend=-1) > 0) & (rows < n_real_rows))
    if weights.max() < _DOMINANT * weights.min() or len(firsts) == 0:
        return None
    knee = float(np.quantile(inputs[which[firsts], names.index(Input.LOG_BEST)], 1 - _RARE))
    return max(knee, math.log(_LOWEST_KNEE)) if knee < math.log(_HIGHEST_KNEE) else None


def add_ramp(reranker: Reranker, knee: float) -> None:
    """Change in place a network that was fitted with a spare unit."""
    names = reranker.inputs.tolist()
    hidden, output, _ = split_layers(reranker.network[: network_size(len(names))])
    hidden[names.index(Input.LOG_SCORE), 0], hidden[names.index(Input.ONE), 0] = 1, -knee
    output[0] = _SLOPE
