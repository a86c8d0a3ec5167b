"""The list of the sources. A new one is added here, and in no stage of the pipeline.

A source is a folder whose `source.py` has the same few functions as the trees' has. Its arrays are
a field of `TextSources`, and its inputs to the re-ranker are members of `Input`. A model of vectors
has only trees, and its kernel is compiled without the rest.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from model_store.inputs.features import Vocabulary
from model_store.inputs.tokens import MOST_TOKENS, TOKEN, Tokens
from model_store.kernels.arena import Arena, take
from model_store.kernels.arrays import Floats, Longs
from model_store.kernels.jit import by_kind, helper
from model_store.model.clicks import Counts
from model_store.model.contents import Contents
from model_store.model.embeddings import Embeddings
from model_store.model.reranker import Reranker
from model_store.model.settings import FINDERS
from service.engine.eligibility.eligible import Eligibility
from service.engine.plan import Reach
from service.engine.query import Query
from service.engine.scoring.label_inputs import Notes
from service.engine.scoring.reranking import Inputs
from service.engine.sources.catalogue import finding, scoring
from service.engine.sources.catalogue.regrouping import Regrouping, new_regrouping
from service.engine.sources.clicks import blending
from service.engine.sources.clicks import source as clicks
from service.engine.sources.embeddings import source as embeddings
from service.engine.sources.passes import Round, deep_depth
from service.engine.sources.supply import Supply
from service.engine.sources.trees import source as trees
from service.engine.sources.words import source as words
from service.engine.union import Union, takes_plain

# As bits of `Union.finders`.
TREES, WORDS, EMBEDDINGS, CLICKS = (1 << i for i in range(len(FINDERS)))


class VectorSources(NamedTuple):
    trees: trees.Trees


class TextSources(NamedTuple):
    trees: trees.Trees
    words: words.Index
    embeddings: Embeddings
    clicks: Counts


class VectorScratch(NamedTuple):
    trees: trees.Scratch
    most_proposals: int  # in one round, by all the sources together


class TextScratch(NamedTuple):
    trees: trees.Scratch
    most_proposals: int
    words: words.Scratch
    embeddings: embeddings.Scratch
    clicks: clicks.Scratch
    regrouping: Regrouping
    keys: Longs  # for the catalogue's own texts; none if it has none
    typed: Tokens  # none, if only the trees will read the row
    tokens: Tokens


Sources = VectorSources | TextSources
SourcesScratch = VectorScratch | TextScratch


def open_sources(contents: Contents) -> Sources:
    forest = trees.open_source(contents)
    if not isinstance(contents.space, Vocabulary):
        return VectorSources(forest)
    others = (source.open_source(contents) for source in (words, embeddings, clicks))
    return TextSources(forest, *others)


@helper
def _vector_scratch(
    arena: Arena, sources: VectorSources, reach: Reach, eligibility: Eligibility
) -> VectorScratch:
    of_trees = trees.new_scratch(arena, sources.trees, reach, eligibility)
    return VectorScratch(of_trees, trees.most_proposals(of_trees))


@helper
def _text_scratch(
    arena: Arena, sources: TextSources, reach: Reach, eligibility: Eligibility
) -> TextScratch:
    of_trees = trees.new_scratch(arena, sources.trees, reach, eligibility)
    has_texts = eligibility.selection.shelves.longest_text > 0
    of_words = words.new_scratch(arena, sources.words, reach)
    of_embeddings = embeddings.new_scratch(arena, sources.embeddings, reach)
    keys = take(arena, deep_depth(reach) * has_texts, np.int64)
    most = trees.most_proposals(of_trees) + words.most_proposals(of_words)
    most += embeddings.most_proposals(of_embeddings) + finding.N_SEARCHES * len(keys)
    of_clicks = clicks.new_scratch(arena, sources.clicks, reach)
    most += clicks.most_proposals(of_clicks)
    n_tokens = MOST_TOKENS * (has_texts or not sources.trees.is_alone)
    typed, tokens = take(arena, n_tokens, TOKEN), take(arena, n_tokens, TOKEN)
    regrouping = new_regrouping(arena)
    return TextScratch(
        of_trees, most, of_words, of_embeddings, of_clicks, regrouping, keys, typed, tokens
    )


@helper
def _vector_proposals(
    sources: VectorSources,
    query: Query,
    round: Round,
    eligibility: Eligibility,
    scratch: VectorScratch,
    union: Union,
) -> int:
    return trees.propose(sources.trees, query, round, eligibility, scratch.trees, union, TREES)


@helper
def _text_proposals(
    sources: TextSources,
    query: Query,
    round: Round,
    eligibility: Eligibility,
    scratch: TextScratch,
    union: Union,
) -> int:
    supply = Supply.NONE.value
    if words.is_present(sources.words):
        supply = words.propose(
            sources.words, query, round, eligibility, scratch.words, union, WORDS
        )
    if embeddings.is_present(sources.embeddings):
        its = embeddings.propose(
            sources.embeddings, query, round, eligibility, scratch.embeddings, union, EMBEDDINGS
        )
        supply = max(supply, its)
    if clicks.is_present(sources.clicks):
        its = clicks.propose(
            sources.clicks, sources.words.dictionary, query, round, eligibility,
            scratch.clicks, union, CLICKS,
        )  # fmt: skip
        supply = max(supply, its)
    if len(scratch.keys):
        its = finding.propose(
            sources.words.dictionary, query, round, eligibility, scratch.words, scratch.embeddings,
            scratch.regrouping, scratch.keys, union, (WORDS, EMBEDDINGS),
        )  # fmt: skip
        supply = max(supply, its)
    its = trees.propose(sources.trees, query, round, eligibility, scratch.trees, union, TREES)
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


@helper
def _describe_no_ads(
    sources: VectorSources,
    query: Query,
    eligibility: Eligibility,
    scratch: VectorScratch,
    notes: Notes,
    union: Union,
    reranker: Reranker,
    inputs: Inputs,
) -> None:
    pass


@helper
def _describe_own_ads(
    sources: TextSources,
    query: Query,
    eligibility: Eligibility,
    scratch: TextScratch,
    notes: Notes,
    union: Union,
    reranker: Reranker,
    inputs: Inputs,
) -> None:
    if takes_plain(union):
        blending.weigh_renamed(sources.clicks, eligibility, reranker, inputs, scratch.clicks, union)
    scoring.describe(
        sources.words.dictionary, eligibility.table, eligibility.selection.shelves, query,
        scratch.words, scratch.embeddings, (scratch.trees.best[0], sources.trees.is_alone), notes,
        scratch.regrouping, union, inputs.known,
    )  # fmt: skip


@helper
def _blend_nothing(
    sources: VectorSources, eligibility: Eligibility, scratch: VectorScratch, union: Union
) -> None:
    pass


@helper
def _blend_clicks(
    sources: TextSources, eligibility: Eligibility, scratch: TextScratch, union: Union
) -> None:
    blending.blend(sources.clicks, eligibility, scratch.clicks, union, CLICKS)


# Scratch for any round that goes no further than the given reach.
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
# Then write them again for the catalogue's new and renamed ads, and give those a score.
describe_ads: Callable[..., None] = by_kind(
    {VectorSources: _describe_no_ads, TextSources: _describe_own_ads}
)
# Turn the scores of this round's labels into shares of the clicks, or rates.
blend: Callable[..., None] = by_kind({VectorSources: _blend_nothing, TextSources: _blend_clicks})
