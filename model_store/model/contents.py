"""What a model holds, and how that is written to a container and read from one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from model_store.inputs.features import InputColumns, Vocabulary
from model_store.inputs.strings import Strings
from model_store.kernels.arrays import SparseRows
from model_store.model.clicks import Clicks, Counts, History
from model_store.model.container import Container, Pieces, damaged, write_container
from model_store.model.embeddings import Embeddings
from model_store.model.facts import Facts, Format2Facts, read_facts
from model_store.model.forest import (
    CUBED_HINGE,
    LOGISTIC,
    SQUARED_HINGE,
    AnyWeights,
    DenseWeights,
    Forest,
    Paths,
    Weights,
)
from model_store.model.label_table import NO_STRINGS, LabelArrays, LabelTable
from model_store.model.parts import name_part, placeholder_part, read_part
from model_store.model.reranker import FORMAT_1_INPUTS, Input, Reranker, make_reranker
from model_store.model.settings import SOURCES, Settings, Source
from model_store.model.sources import name_source, read_source
from model_store.model.words import Words


class Contents(NamedTuple):
    settings: Settings
    n_rows: int
    space: Vocabulary | InputColumns
    labels: LabelTable
    forest: Forest
    paths: Paths
    weights: AnyWeights
    reranker: Reranker | None
    words: Words | None = None  # a model that has either of these is of text, and has a re-ranker
    embeddings: Embeddings | None = None
    clicks: Clicks | None = None  # if so, it is of text, and its labels are strings

    @property
    def sources(self) -> tuple[Source, ...]:
        """Those that describe labels to the re-ranker, which the clicks do not."""
        parts = self.forest, self.words, self.embeddings
        return tuple(name for name, part in zip(SOURCES, parts, strict=True) if part)

    @property
    def has_only_trees(self) -> bool:
        return self.words is None and self.embeddings is None

    @property
    def is_dense(self) -> bool:
        return isinstance(self.weights, DenseWeights)

    @property
    def n_features(self) -> int:
        """The size of the vocabulary, or the width of an input vector."""
        return len(self.space.terms) if isinstance(self.space, Vocabulary) else self.space.width

    @property
    def n_texts(self) -> int:
        """How many texts the vocabulary's idf was learnt from."""
        return self.n_rows + self.labels.n_trained * bool(self.settings.label_text)


def edge_cost(settings: Settings) -> int:
    if settings.loss == "log":
        return LOGISTIC
    return SQUARED_HINGE if settings.hinge_power == 2 else CUBED_HINGE


def write_contents(path: Path, contents: Contents) -> None:
    """Write it in the oldest format that can hold it. `Pieces` may stand for any array."""
    is_text, labels = isinstance(contents.space, Vocabulary), contents.labels
    parts: dict[str, Sequence[Any] | None] = {
        "vocabulary" if is_text else "columns": contents.space,
        "labels": labels.strings,
        "label_counts": (labels.numbers, labels.counts),
        "names": labels.names,
        "forest": contents.forest,
        "paths": contents.paths,
        "reranker": contents.reranker and _reranker_part(labels.arrays, contents.reranker),
        "dense_weights" if contents.is_dense else "weights": contents.weights,
    }
    arrays: dict[str, Pieces] = {}
    for name, part in parts.items():
        if part is not None:
            arrays |= name_part(name, part)
    clicks = contents.clicks
    memory: list[Any] = [clicks.counts, clicks.history] if clicks else []
    for source in filter(None, [contents.words, contents.embeddings, *memory]):
        arrays |= name_source(source)
    settings = msgspec.structs.asdict(contents.settings)
    del settings["sources"]  # format 1 has no such setting, and format 2 has it as a fact
    facts = Facts(
        settings=settings,
        input="text" if is_text else "vector",
        dense=contents.is_dense,
        label_strings=labels.strings is not None,
        label_names=labels.names is not None,
        n_rows=contents.n_rows,
        n_features=contents.n_features,
        n_labels=len(labels),
    )
    inputs = [Input(i) for i in contents.reranker.inputs] if contents.reranker else []
    if contents.has_only_trees and clicks is None:
        assert tuple(inputs) in ((), FORMAT_1_INPUTS), "format 1 has no room for another list"
        write_container(path, arrays, msgspec.structs.asdict(facts))
    else:
        names = [member.name.lower() for member in inputs]
        more = Format2Facts([*contents.sources], names, clicks and clicks.facts, labels.n_added)
        write_container(path, arrays, msgspec.to_builtins(facts) | msgspec.to_builtins(more), 2)


def read_contents(container: Container) -> Contents:
    """Views of the arrays, not yet checked. Unknown facts and arrays are passed over."""
    facts, more, settings = read_facts(container)
    space: Vocabulary | InputColumns
    if facts.input == "text":
        space = Vocabulary(**read_part(container, "vocabulary"), ngrams=settings.ngrams)
        if len(space.terms) != facts.n_features:
            raise damaged("bad vocabulary")
    else:
        space = InputColumns(**read_part(container, "columns"), width=facts.n_features)
    labels, reranker = _read_labels(container, facts), None
    if settings.rerank:
        inputs = [Input[name.upper()] for name in more.inputs]
        labels, reranker = _read_reranker(container, labels, inputs)
    weights: AnyWeights
    if facts.dense:
        weights = DenseWeights(**read_part(container, "dense_weights"))
    else:
        weights = Weights(**read_part(container, "weights"))
    find, clicks = container.array, None
    if more.clicks is not None:
        clicks = Clicks(read_source(Counts, find), read_source(History, find), more.clicks)
    return Contents(
        settings,
        facts.n_rows,
        space,
        LabelTable(facts.n_labels, labels, more.n_added_labels if clicks else 0),
        Forest(**read_part(container, "forest"), edge_cost=edge_cost(settings)),
        Paths(**read_part(container, "paths")),
        weights,
        reranker,
        read_source(Words, find) if "words" in more.sources else None,
        read_source(Embeddings, find) if "embeddings" in more.sources else None,
        clicks,
    )


def placeholder() -> Contents:
    """It has the types of a model of text, to compile for. It must not be searched."""
    space = Vocabulary(**placeholder_part("vocabulary"), ngrams=1)
    labels = LabelTable(2, LabelArrays(*placeholder_part("label_counts").values()))
    forest = Forest(**placeholder_part("forest"), edge_cost=0)
    forest = forest._replace(is_leaf=np.ones(1, np.uint8))
    paths, weights = Paths(**placeholder_part("paths")), Weights(**placeholder_part("weights"))
    return Contents(Settings(), 1, space, labels, forest, paths, weights, None)


def _read_labels(container: Container, facts: Facts) -> LabelArrays:
    numbers, counts = read_part(container, "label_counts").values()
    strings = Strings(**read_part(container, "labels")) if facts.label_strings else NO_STRINGS
    names = Strings(**read_part(container, "names")) if facts.label_names else NO_STRINGS
    return LabelArrays(numbers, counts, strings, names)


def _read_reranker(
    container: Container, labels: LabelArrays, inputs: Sequence[Input]
) -> tuple[LabelArrays, Reranker]:
    """Its part of the file also has the columns of the label table that only it reads."""
    part = read_part(container, "reranker")
    labels = labels._replace(
        priors=part["priors"],
        texts=Strings(part["text_offsets"], part["texts"]),
        vectors=SparseRows(part["vector_offsets"], part["features"], part["values"]),
    )
    return labels, make_reranker(inputs, part["network"])


def _reranker_part(labels: LabelArrays, reranker: Reranker) -> Sequence[Any]:
    return labels.priors, *labels.texts, *labels.vectors, reranker.network
