"""The names and types of format 1's arrays. `sources` has those that format 2 adds."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.model.container import Container, Pieces, with_dtype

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


def name_part(name: str, fields: Iterable[Any]) -> dict[str, Pieces]:
    """A part's arrays by their names in the file. Fields that follow its arrays are not stored."""
    return {
        f"{name}.{field}": with_dtype(array, dtype)
        for (field, dtype), array in zip(_DTYPES[name].items(), fields, strict=False)
    }


def read_part(container: Container, name: str) -> dict[str, NDArray[Any]]:
    """Its arrays, by field."""
    fields = _DTYPES[name].items()
    return {field: container.array(f"{name}.{field}", dtype) for field, dtype in fields}


def placeholder_part(name: str) -> dict[str, Any]:
    """As `read_part`, with arrays that have only the right types."""
    return {field: np.arange(2, dtype=dtype) for field, dtype in _DTYPES[name].items()}
