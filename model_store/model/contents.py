"""What a model holds, and the names of its parts in the file."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from model_store.inputs.features import InputColumns, Vocabulary
from model_store.inputs.strings import Strings
from model_store.kernels.arrays import MAX_WIDTH, SparseRows
from model_store.model.clicks import ClickFacts, Clicks, Counts, History
from model_store.model.container import Container, Pieces, damaged, write_container
from model_store.model.embeddings import Embeddings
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
from model_store.model.reranker import FORMAT_1_INPUTS, Input, Reranker, make_reranker
from model_store.model.settings import SOURCES, Settings, Source
from model_store.model.sources import named_arrays, read_source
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


class _Facts(msgspec.Struct):
    settings: dict[str, Any]
    input: Literal["text", "vector"]
    dense: bool
    label_strings: bool
    label_names: bool
    n_rows: Annotated[int, msgspec.Meta(ge=1, le=2**32)]
    n_features: Annotated[int, msgspec.Meta(ge=1, le=MAX_WIDTH)]
    n_labels: Annotated[int, msgspec.Meta(ge=1, le=MAX_WIDTH)]


class _Format2Facts(msgspec.Struct, omit_defaults=True):
    sources: list[Source]
    inputs: list[str]  # of the re-ranker
    clicks: ClickFacts | None = None
    n_added_labels: Annotated[int, msgspec.Meta(ge=0, lt=MAX_WIDTH)] = 0


class _Decisive(msgspec.Struct):
    """The settings that answers depend on. Their ranges are the format's, not the trainer's."""

    trees: Annotated[int, msgspec.Meta(ge=1, le=100)]
    loss: Literal["hinge", "log"]
    hinge_power: Literal[2, 3]
    ngrams: Literal[0, 1, 2, 3]
    rerank: bool


# Any setting's value. It is safe to print, and to write as JSON.
_Recorded = (
    bool
    | int
    | Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
    | Annotated[str, msgspec.Meta(pattern=r"\A[ -~]*\Z")]
    | None
)


# The arrays of each part, in the order of its fields. In the file they are named `part.field`.
_DTYPES = {
    "vocabulary": {"terms": "<u8", "buckets": "<u4", "idf": "<f4"},
    "columns": {"seen": "<u4"},
    "labels": {"offsets": "<i8", "data": "|u1"},
    "names": {"offsets": "<i8", "data": "|u1"},
    "label_counts": {"labels": "<u4", "counts": "<u4"},
    "forest": {
        "roots": "<u4", "is_leaf": "|u1", "node_columns": "<i8", "node_blocks": "<i8",
        "targets": "<u4", "biases": "<f4", "scales": "<f4",
    },
    "paths": {"label_columns": "<u4", "node_edges": "<i8"},
    "reranker": {
        "priors": "<f4", "text_offsets": "<i8", "texts": "|u1", "vector_offsets": "<i8",
        "features": "<u4", "values": "<f4", "network": "<f4",
    },
    "weights": {
        "feature_runs": "<i8", "feature_bytes": "<i8", "run_groups": "<u4", "run_starts": "<u4",
        "runs": "|u1",
    },
    "dense_weights": {"matrix": "|i1"},
}  # fmt: skip


def edge_cost(settings: Settings) -> int:
    if settings.loss == "log":
        return LOGISTIC
    return SQUARED_HINGE if settings.hinge_power == 2 else CUBED_HINGE


def write_contents(path: Path, contents: Contents) -> None:
    """`Pieces` may stand for any of its arrays."""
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
    arrays = {
        f"{name}.{field}": _typed(array, dtype)
        for name, part in parts.items()
        if part is not None
        for (field, dtype), array in zip(_DTYPES[name].items(), part, strict=False)
    }
    clicks = contents.clicks
    memory: list[Any] = [clicks.counts, clicks.history] if clicks else []
    for source in filter(None, [contents.words, contents.embeddings, *memory]):
        arrays |= {
            name: _typed(array, kind) for (name, kind), array in named_arrays(source).items()
        }
    settings = msgspec.structs.asdict(contents.settings)
    del settings["sources"]  # format 1 has no such setting, and format 2 has it as a fact
    facts = _Facts(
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
        more = _Format2Facts([*contents.sources], names, clicks and clicks.facts, labels.n_added)
        write_container(path, arrays, msgspec.to_builtins(facts) | msgspec.to_builtins(more), 2)


def read_contents(container: Container) -> Contents:
    """Views of the arrays, not yet checked. Unknown facts and arrays are passed over."""
    try:
        facts = msgspec.convert(container.facts, _Facts)
        msgspec.convert(facts.settings, _Decisive)
        settings = Settings(**recorded_settings(container))
        more = _read_format_2(container)
        sources, inputs = more.sources, [Input[name.upper()] for name in more.inputs]
    except (msgspec.ValidationError, KeyError):
        raise damaged("its header does not describe a model") from None
    space: Vocabulary | InputColumns
    if facts.input == "text":
        space = Vocabulary(**_part(container, "vocabulary"), ngrams=settings.ngrams)
        if len(space.terms) != facts.n_features:
            raise damaged("bad vocabulary")
    else:
        space = InputColumns(**_part(container, "columns"), width=facts.n_features)
    labels, reranker = _read_labels(container, facts), None
    if settings.rerank:
        labels, reranker = _read_reranker(container, labels, inputs)
    weights: AnyWeights
    if facts.dense:
        weights = DenseWeights(**_part(container, "dense_weights"))
    else:
        weights = Weights(**_part(container, "weights"))
    find, clicks = partial(_array, container), None
    if more.clicks is not None:
        clicks = Clicks(read_source(Counts, find), read_source(History, find), more.clicks)
    return Contents(
        settings,
        facts.n_rows,
        space,
        LabelTable(facts.n_labels, labels, more.n_added_labels if clicks else 0),
        Forest(**_part(container, "forest"), edge_cost=edge_cost(settings)),
        Paths(**_part(container, "paths")),
        weights,
        reranker,
        read_source(Words, find) if "words" in sources else None,
        read_source(Embeddings, find) if "embeddings" in sources else None,
        clicks,
    )


def placeholder() -> Contents:
    """It has the types of a model of text, to compile for. It must not be searched."""

    def part(name: str) -> dict[str, Any]:
        return {field: np.arange(2, dtype=dtype) for field, dtype in _DTYPES[name].items()}

    space = Vocabulary(**part("vocabulary"), ngrams=1)
    labels = LabelTable(2, LabelArrays(*part("label_counts").values()))
    forest = Forest(**part("forest"), edge_cost=0)._replace(is_leaf=np.ones(1, np.uint8))
    paths, weights = Paths(**part("paths")), Weights(**part("weights"))
    return Contents(Settings(), 1, space, labels, forest, paths, weights, None)


def recorded_settings(container: Container) -> dict[str, Any]:
    """Those that this release knows. The writer may have had fewer, or other ranges."""
    written = dict(container.facts["settings"])
    if container.version > 1:
        written["sources"] = ",".join(_read_format_2(container).sources)
    known = {name: written[name] for name in Settings.__struct_fields__ if name in written}
    return msgspec.convert(known, dict[str, _Recorded])


def _read_format_2(container: Container) -> _Format2Facts:
    """Or what they are for every model of format 1."""
    if container.version == 1:
        return _Format2Facts(["trees"], [member.name for member in FORMAT_1_INPUTS])
    facts = msgspec.convert(container.facts, _Format2Facts)
    facts.sources = [name for name in SOURCES if name in ("trees", *facts.sources)]
    return facts


def _read_labels(container: Container, facts: _Facts) -> LabelArrays:
    numbers, counts = _part(container, "label_counts").values()
    strings = Strings(**_part(container, "labels")) if facts.label_strings else NO_STRINGS
    names = Strings(**_part(container, "names")) if facts.label_names else NO_STRINGS
    return LabelArrays(numbers, counts, strings, names)


def _read_reranker(
    container: Container, labels: LabelArrays, inputs: Sequence[Input]
) -> tuple[LabelArrays, Reranker]:
    """Its part of the file also has the columns of the label table that only it reads."""
    part = _part(container, "reranker")
    labels = labels._replace(
        priors=part["priors"],
        texts=Strings(part["text_offsets"], part["texts"]),
        vectors=SparseRows(part["vector_offsets"], part["features"], part["values"]),
    )
    return labels, make_reranker(inputs, part["network"])


def _reranker_part(labels: LabelArrays, reranker: Reranker) -> Sequence[Any]:
    return labels.priors, *labels.texts, *labels.vectors, reranker.network


def _typed(array: NDArray[Any] | Pieces, dtype: str) -> Pieces:
    return Pieces(
        np.dtype(dtype), array.size, array.parts if isinstance(array, Pieces) else [array]
    )


def _part(container: Container, name: str) -> dict[str, NDArray[Any]]:
    fields = _DTYPES[name].items()
    return {field: _array(container, f"{name}.{field}", dtype) for field, dtype in fields}


def _array(container: Container, name: str, dtype: str) -> NDArray[Any]:
    array = container.arrays.get(name)
    if array is None or array.dtype != np.dtype(dtype):
        raise damaged(f"it has no array {name} of type {dtype}")
    return array
