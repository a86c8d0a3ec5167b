"""The list of the sources. A new one is added here, and in no stage of the pipeline.

A source is a folder whose `source.py` has the same few functions as the trees' has. Its arrays are
a field of `TextSources`, and its inputs to the re-ranker are members of `Input`. A model of vectors
has only trees, and its kernel is compiled without the rest.
"""

from collections.abc import Callable
from typing import NamedTuple

from model_store.inputs.features import Vocabulary
from model_store.inputs.tokens import MOST_TOKENS, TOKEN, Tokens
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats
from model_store.kernels.jit import allocator, by_kind, helper
from model_store.model.contents import Contents
from model_store.model.embeddings import Embeddings
from model_store.model.settings import SOURCES
from service.engine.eligibility.eligible import Eligibility
from service.engine.plan import POOL, Reach
from service.engine.query import Query
from service.engine.sources.embeddings import source as embeddings
from service.engine.sources.supply import Supply
from service.engine.sources.trees import source as trees
from service.engine.sources.words import source as words
from service.engine.union import Union

TREES, WORDS, EMBEDDINGS = (1 << i for i in range(len(SOURCES)))  # as bits of `Union.finders`


class VectorSources(NamedTuple):
    trees: trees.Trees


class TextSources(NamedTuple):
    trees: trees.Trees
    words: words.Index
    embeddings: Embeddings


class VectorScratch(NamedTuple):
    trees: trees.Scratch
    most_proposals: int  # in one round, by all the sources together


class TextScratch(NamedTuple):
    trees: trees.Scratch
    most_proposals: int
    words: words.Scratch
    embeddings: embeddings.Scratch
    tokens: Tokens  # none, if the model has only trees


Sources = VectorSources | TextSources
SourcesScratch = VectorScratch | TextScratch


def open_sources(contents: Contents) -> Sources:
    forest = trees.open_source(contents)
    if not isinstance(contents.space, Vocabulary):
        return VectorSources(forest)
    return TextSources(forest, words.open_source(contents), embeddings.open_source(contents))


@allocator
def _vector_scratch(
    arena: Arena, sources: VectorSources, reach: Reach, eligibility: Eligibility
) -> VectorScratch:
    of_trees = trees.new_scratch(arena, sources.trees, reach, eligibility)
    return VectorScratch(of_trees, trees.most_proposals(of_trees))


@allocator
def _text_scratch(
    arena: Arena, sources: TextSources, reach: Reach, eligibility: Eligibility
) -> TextScratch:
    of_trees = trees.new_scratch(arena, sources.trees, reach, eligibility)
    of_words = words.new_scratch(arena, sources.words, reach)
    of_embeddings = embeddings.new_scratch(arena, sources.embeddings, reach)
    most = trees.most_proposals(of_trees) + len(of_words.keys) + len(of_embeddings.keys)
    if reach.depth > POOL and not sources.trees.is_alone:
        most += 2 * POOL  # each of those two also proposes what its plain search finds
    tokens = take(arena, 0 if sources.trees.is_alone else MOST_TOKENS, TOKEN)
    return TextScratch(of_trees, most, of_words, of_embeddings, tokens)


@helper
def _vector_proposals(
    sources: VectorSources,
    query: Query,
    reach: Reach,
    eligibility: Eligibility,
    scratch: VectorScratch,
    union: Union,
) -> int:
    return trees.propose(sources.trees, query, reach, eligibility, scratch.trees, union, TREES)


@helper
def _text_proposals(
    sources: TextSources,
    query: Query,
    reach: Reach,
    eligibility: Eligibility,
    scratch: TextScratch,
    union: Union,
) -> int:
    supply = Supply.NONE.value
    if words.is_present(sources.words):
        supply = words.propose(sources.words, reach, eligibility, scratch.words, union, WORDS)
    if embeddings.is_present(sources.embeddings):
        its = embeddings.propose(
            sources.embeddings, query, reach, eligibility, scratch.embeddings, union, EMBEDDINGS
        )
        supply = max(supply, its)
    its = trees.propose(sources.trees, query, reach, eligibility, scratch.trees, union, TREES)
    return max(supply, its)


@helper
def _describe_vector(
    sources: VectorSources, scratch: VectorScratch, union: Union, known: Floats
) -> None:
    trees.describe(sources.trees, scratch.trees, union, known)


@helper
def _describe_text(sources: TextSources, scratch: TextScratch, union: Union, known: Floats) -> None:
    has_words = words.is_present(sources.words)
    if has_words:
        words.prefetch_offsets(sources.words, union)
    trees.describe(sources.trees, scratch.trees, union, known)
    if has_words:
        words.prefetch_words(sources.words, union)
    if embeddings.is_present(sources.embeddings):
        embeddings.describe(sources.embeddings, scratch.embeddings, union, known)
    if has_words:
        words.describe(sources.words, scratch.words, union, known)


# For any rounds that reach no further.
new_scratch: Callable[..., SourcesScratch] = by_kind(
    {VectorSources: _vector_scratch, TextSources: _text_scratch}
)
# Have each source add its eligible labels to the union. Gives the highest `Supply` of any.
propose: Callable[..., int] = by_kind(
    {VectorSources: _vector_proposals, TextSources: _text_proposals}
)
# Have each source write its inputs for all the labels of this round, whoever proposed them.
describe: Callable[..., None] = by_kind(
    {VectorSources: _describe_vector, TextSources: _describe_text}
)
