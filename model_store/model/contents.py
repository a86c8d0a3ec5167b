"""What a model holds, and the names of its parts in the file."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from model_store.inputs.features import InputColumns, Vocabulary
from model_store.inputs.strings import Strings
from model_store.kernels.arrays import MAX_WIDTH
from model_store.model.container import Container, Pieces, damaged, write_container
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
from model_store.model.label_counts import LabelCounts
from model_store.model.labels import Labels
from model_store.model.reranker import Reranker
from model_store.model.settings import Settings


class Contents(NamedTuple):
    settings: Settings
    n_rows: int
    space: Vocabulary | InputColumns
    labels: Labels
    label_counts: LabelCounts
    names: Strings | None  # at each label's place; empty where it has none
    forest: Forest
    paths: Paths
    weights: AnyWeights
    reranker: Reranker | None

    @property
    def is_dense(self) -> bool:
        return isinstance(self.weights, DenseWeights)

    @property
    def n_features(self) -> int:
        """The size of the vocabulary, or the width of an input vector."""
        return len(self.space.terms) if isinstance(self.space, Vocabulary) else self.space.width

    def spell_names(self, numbers: list[int]) -> list[str | None]:
        """The names of trained labels, in a model that has `names`."""
        assert self.names is not None
        if len(self.label_counts.labels) < len(self.labels):
            numbers = self.label_counts.places(np.array(numbers, np.int64)).tolist()
        offsets, data = self.names.offsets.data, self.names.data.data
        return [str(data[offsets[i] : offsets[i + 1]], "utf-8") or None for i in numbers]


class _Facts(msgspec.Struct):
    settings: dict[str, Any]
    input: Literal["text", "vector"]
    dense: bool
    label_strings: bool
    label_names: bool
    n_rows: Annotated[int, msgspec.Meta(ge=1, le=2**32)]
    n_features: Annotated[int, msgspec.Meta(ge=1, le=MAX_WIDTH)]
    n_labels: Annotated[int, msgspec.Meta(ge=1, le=MAX_WIDTH)]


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
    is_text = isinstance(contents.space, Vocabulary)
    parts = {
        "vocabulary" if is_text else "columns": contents.space,
        "labels": contents.labels.strings,
        "label_counts": contents.label_counts,
        "names": contents.names,
        "forest": contents.forest,
        "paths": contents.paths,
        "reranker": contents.reranker,
        "dense_weights" if contents.is_dense else "weights": contents.weights,
    }
    arrays = {
        f"{name}.{field}": _typed(getattr(part, field), dtype)
        for name, part in parts.items()
        if part is not None
        for field, dtype in _DTYPES[name].items()
    }
    facts = _Facts(
        settings=msgspec.structs.asdict(contents.settings),
        input="text" if is_text else "vector",
        dense=contents.is_dense,
        label_strings=contents.labels.strings is not None,
        label_names=contents.names is not None,
        n_rows=contents.n_rows,
        n_features=contents.n_features,
        n_labels=len(contents.labels),
    )
    write_container(path, arrays, msgspec.structs.asdict(facts))


def read_contents(container: Container) -> Contents:
    """Views of the arrays, not yet checked. Unknown facts and arrays are passed over."""
    try:
        facts = msgspec.convert(container.facts, _Facts)
        msgspec.convert(facts.settings, _Decisive)
        settings = Settings(**recorded_settings(container))
    except msgspec.ValidationError:
        raise damaged("its header does not describe a model") from None
    space: Vocabulary | InputColumns
    if facts.input == "text":
        space = Vocabulary(**_part(container, "vocabulary"), ngrams=settings.ngrams)
        if len(space.terms) != facts.n_features:
            raise damaged("bad vocabulary")
    else:
        space = InputColumns(**_part(container, "columns"), width=facts.n_features)
    strings = Strings(**_part(container, "labels")) if facts.label_strings else None
    counts = LabelCounts(**_part(container, "label_counts"))
    weights: AnyWeights
    if facts.dense:
        weights = DenseWeights(**_part(container, "dense_weights"))
    else:
        weights = Weights(**_part(container, "weights"))
    return Contents(
        settings,
        facts.n_rows,
        space,
        Labels(facts.n_labels, strings),
        counts,
        Strings(**_part(container, "names")) if facts.label_names else None,
        Forest(**_part(container, "forest"), edge_cost=edge_cost(settings)),
        Paths(**_part(container, "paths")),
        weights,
        Reranker(counts.labels, **_part(container, "reranker")) if settings.rerank else None,
    )


def recorded_settings(container: Container) -> dict[str, Any]:
    """Those that this release knows. The writer may have had fewer, or other ranges."""
    written = container.facts["settings"]
    known = {name: written[name] for name in Settings.__struct_fields__ if name in written}
    return msgspec.convert(known, dict[str, _Recorded])


def _typed(array: NDArray[Any] | Pieces, dtype: str) -> Pieces:
    return Pieces(
        np.dtype(dtype), array.size, array.parts if isinstance(array, Pieces) else [array]
    )


def _part(container: Container, name: str) -> dict[str, NDArray[Any]]:
    part = {}
    for field, dtype in _DTYPES[name].items():
        array = container.arrays.get(f"{name}.{field}")
        if array is None or array.dtype != np.dtype(dtype):
            raise damaged(f"it has no array {name}.{field} of type {dtype}")
        part[field] = array
    return part
