"""The list of the sources. A new one is added here, and in no stage of the pipeline.

A source is a folder whose `source.py` has the same few functions as the trees' has. Its arrays are
a field of `Sources`, and its inputs to the re-ranker are members of `Input`.
"""

from typing import NamedTuple

from model_store.kernels.arena import Arena
from model_store.kernels.arrays import Floats
from model_store.kernels.jit import allocator, helper
from model_store.model.contents import Contents
from service.engine.eligibility.eligible import Eligibility
from service.engine.plan import Reach
from service.engine.reading import Query
from service.engine.sources.trees import source as trees
from service.engine.union import Union

N_SOURCES = 1
(TREES,) = range(N_SOURCES)


class Sources(NamedTuple):
    trees: trees.Trees


class SourcesScratch(NamedTuple):
    trees: trees.Scratch


def open_sources(contents: Contents) -> Sources:
    return Sources(trees.open_source(contents))


@allocator
def new_scratch(
    arena: Arena, sources: Sources, reach: Reach, eligibility: Eligibility
) -> SourcesScratch:
    """For any rounds that reach no further."""
    return SourcesScratch(trees.new_scratch(arena, sources.trees, reach, eligibility))


@helper
def most_proposals(scratch: SourcesScratch) -> int:
    """In one round, by all the sources together."""
    return trees.most_proposals(scratch.trees)


@helper
def propose(
    sources: Sources,
    query: Query,
    reach: Reach,
    eligibility: Eligibility,
    scratch: SourcesScratch,
    union: Union,
) -> int:
    """Have each source add its eligible labels to the union. Gives the highest `Supply` of any."""
    return trees.propose(sources.trees, query, reach, eligibility, scratch.trees, union, TREES)


@helper
def describe(scratch: SourcesScratch, union: Union, known: Floats) -> None:
    """Have each source write its inputs for all the labels of this round, whoever proposed them."""
    trees.describe(scratch.trees, union, TREES, known)
