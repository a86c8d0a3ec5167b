"""The clicks as a source: the best labels of the row's text, and of one that it is a typo of."""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Longs
from model_store.kernels.bitmaps import has
from model_store.kernels.jit import helper, routine
from model_store.model.clicks import Counts
from model_store.model.contents import Contents
from model_store.model.settings import FINDERS
from model_store.model.sources import absent
from service.engine.eligibility.eligible import Eligibility
from service.engine.plan import DEEPEST, POOL, Reach
from service.engine.query import Query
from service.engine.sources.clicks.finding import Finding, find_texts, new_finding
from service.engine.sources.passes import DEEP, Round, add_eligible, deep_depth, first_pass
from service.engine.sources.supply import Supply
from service.engine.sources.words.guessing import Dictionary
from service.engine.union import Union, as_source, takes_plain

N_TEXTS = 2  # the row's own, and the near one
_MOST_BARRED = (len(FINDERS) + 1) * POOL


class Scratch(NamedTuple):
    finding: Finding
    keys: Longs
    rivals: Longs  # one item: the plain labels' weights, added up in fixed point


def open_source(contents: Contents) -> Counts:
    return contents.clicks.counts if contents.clicks else absent(Counts)


@helper
def is_present(counts: Counts) -> bool:
    return len(counts.knobs) > 0


@helper
def new_scratch(arena: Arena, counts: Counts, reach: Reach) -> Scratch:
    keys = take(arena, deep_depth(reach) * is_present(counts), np.int64)
    return Scratch(new_finding(arena), keys, take(arena, 1, np.int64))


@helper
def most_proposals(scratch: Scratch) -> int:
    """This counts the barred labels of every source, which the union takes only with clicks."""
    return N_TEXTS * len(scratch.keys) + _MOST_BARRED * (len(scratch.keys) > 0)


@routine
def propose(
    counts: Counts,
    words: Dictionary,
    query: Query,
    round: Round,
    eligibility: Eligibility,
    scratch: Scratch,
    union: Union,
    source: int,
) -> int:
    if takes_plain(union):  # so this is the row's first round
        find_texts(counts, words, query.written, query.text, scratch.finding)
        scratch.rivals[0] = 0
    supply = Supply.NONE.value
    for text in scratch.finding.found[:N_TEXTS]:
        for is_deep in range(first_pass(round, union), (DEEP + 1) * (text >= 0)):
            keys = scratch.keys[: deep_depth(round.reach) if is_deep else POOL]
            open = eligibility.selection.open[: len(eligibility.selection.open) * is_deep]
            keys, supply = keys[: _list_best(counts, text, open, keys)], Supply.SOME.value
            bits = as_source(union, source, is_deep)
            if not add_eligible(eligibility, round, query.said, keys, union, bits):
                break
    return supply


@helper
def _list_best(counts: Counts, text: int, open: Longs, keys: Longs) -> int:
    """As many of a text's labels as fit. Unless `open` is empty, only those that it has."""
    start, n_listed = counts.offsets[text], 0
    for pair in counts.best[start : min(counts.offsets[text + 1], start + DEEPEST)]:
        keys[n_listed] = label = counts.labels[start + pair] + 0
        n_listed += len(open) == 0 or has(open, label)
        if n_listed == len(keys):
            break
    return n_listed
