"""What a model holds, and the names of its parts in the file."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from model_store.arrays import MAX_WIDTH, Indices
from model_store.container import Container, damaged, write_container
from model_store.features import InputColumns, Vocabulary
from model_store.forest import CUBED_HINGE, LOGISTIC, SQUARED_HINGE, Forest, Weights
from model_store.labels import Labels
from model_store.settings import Settings
from model_store.strings import Strings


class LabelCounts(NamedTuple):
    """The labels that training saw, ascending, and how many rows carried each."""

    labels: Indices
    counts: Indices


class Contents(NamedTuple):
    settings: Settings
    n_rows: int
    space: Vocabulary | InputColumns
    labels: Labels
    label_counts: LabelCounts
    forest: Forest
    weights: Weights

    @property
    def n_features(self) -> int:
        """The size of the vocabulary, or the width of an input vector."""
        return len(self.space.terms) if isinstance(self.space, Vocabulary) else self.space.width


class _Facts(msgspec.Struct):
    settings: dict[str, Any]
    input: Literal["text", "vector"]
    named_labels: bool
    n_rows: Annotated[int, msgspec.Meta(ge=1, le=2**32)]
    n_features: Annotated[int, msgspec.Meta(ge=1, le=MAX_WIDTH)]
    n_labels: Annotated[int, msgspec.Meta(ge=1, le=MAX_WIDTH)]


# The arrays of each part, in the order of its fields. In the file they are named `part.field`.
_DTYPES = {
    "vocabulary": {"terms": "<u8", "buckets": "<u4", "idf": "<f4"},
    "columns": {"seen": "<u4"},
    "names": {"offsets": "<i8", "data": "|u1"},
    "label_counts": {"labels": "<u4", "counts": "<u4"},
    "forest": {
        "roots": "<u4", "is_leaf": "|u1", "node_columns": "<i8", "node_blocks": "<i8",
        "targets": "<u4", "biases": "<f4", "scales": "<f4",
    },
    "weights": {
        "feature_runs": "<i8", "feature_bytes": "<i8", "run_groups": "<u4", "run_starts": "<u4",
        "runs": "|u1",
    },
}  # fmt: skip


def edge_cost(settings: Settings) -> int:
    if settings.loss == "log":
        return LOGISTIC
    return SQUARED_HINGE if settings.hinge_power == 2 else CUBED_HINGE


def write_contents(path: Path, contents: Contents) -> None:
    is_text = isinstance(contents.space, Vocabulary)
    parts = {
        "vocabulary" if is_text else "columns": contents.space,
        "names": contents.labels.names,
        "label_counts": contents.label_counts,
        "forest": contents.forest,
        "weights": contents.weights,
    }
    arrays = {
        f"{name}.{field}": getattr(part, field).astype(dtype, copy=False)
        for name, part in parts.items()
        if part is not None
        for field, dtype in _DTYPES[name].items()
    }
    facts = _Facts(
        settings=msgspec.structs.asdict(contents.settings),
        input="text" if is_text else "vector",
        named_labels=contents.labels.names is not None,
        n_rows=contents.n_rows,
        n_features=contents.n_features,
        n_labels=len(contents.labels),
    )
    write_container(path, arrays, msgspec.structs.asdict(facts))


def read_contents(container: Container) -> Contents:
    """Views of the arrays, not yet checked. Unknown facts and arrays are passed over."""
    try:
        facts = msgspec.convert(container.facts, _Facts)
        known = {name: facts.settings[name] for name in Settings.__struct_fields__}
        settings = msgspec.convert(known, Settings)
    except (msgspec.ValidationError, KeyError):
        raise damaged("its header does not describe a model") from None
    space: Vocabulary | InputColumns
    if facts.input == "text":
        space = Vocabulary(**_part(container, "vocabulary"), ngrams=settings.ngrams)
    else:
        space = InputColumns(**_part(container, "columns"), width=facts.n_features)
    names = Strings(**_part(container, "names")) if facts.named_labels else None
    return Contents(
        settings,
        facts.n_rows,
        space,
        Labels(facts.n_labels, names),
        LabelCounts(**_part(container, "label_counts")),
        Forest(**_part(container, "forest"), edge_cost=edge_cost(settings)),
        Weights(**_part(container, "weights")),
    )


def _part(container: Container, name: str) -> dict[str, NDArray[Any]]:
    part = {}
    for field, dtype in _DTYPES[name].items():
        array = container.arrays.get(f"{name}.{field}")
        if array is None or array.dtype != np.dtype(dtype):
            raise damaged(f"it has no array {name}.{field} of type {dtype}")
        part[field] = array
    return part
