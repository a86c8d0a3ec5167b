"""What training learns from: rows, and the labels with their weights and texts."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash
from msgspec.structs import replace
from numpy.typing import NDArray

from model_store.inputs.layouts import as_matrix, from_matrix
from model_store.inputs.rows import Rows, Vectors, count_rows
from model_store.inputs.strings import (
    Strings,
    take_strings,
)
from model_store.kernels.arrays import DenseRows, Indices, Longs, Mask, SparseRows
from model_store.model.labels import Labels
from trainer.readers.dataset import Dataset
from trainer.runtime.sparse import as_scipy, from_scipy
from trainer.runtime.spill import spilled


class Examples(NamedTuple):
    """Only labels that have rows or a text are trained. The one at place `i` is `numbers[i]`."""

    rows: Rows  # vectors are of unit length
    labels: Labels
    numbers: Indices
    label_rows: SparseRows  # the rows of each label, ascending, with their damped weights
    is_listed: Mask  # in the label file
    names: Strings | None
    texts: Strings | None  # None if labels are learnt from rows alone

    @property
    def counts(self) -> Longs:
        """How many rows each label has."""
        return np.diff(self.label_rows.offsets)

    def spilled(self, folder: Path | None) -> "Examples":
        return Examples._make(_convert(part, lambda array: spilled(array, folder)) for part in self)

    def fingerprint(self) -> str:
        digest = xxhash.xxh3_128()

        def add(array: NDArray[Any]) -> tuple[str, int]:
            digest.update(np.ascontiguousarray(array).view(np.uint8).data)
            return array.dtype.str, len(array)

        outline = [_convert(part, add) for part in self._replace(labels=self.labels.strings)]  # type: ignore[arg-type]
        digest.update(repr([*outline, len(self.labels)]).encode())
        return digest.hexdigest()


def take_rows(rows: Rows, which: Longs) -> Rows:
    """`which` must be ascending and distinct."""
    if len(which) == count_rows(rows):
        return rows
    if isinstance(rows, Strings):
        return take_strings(rows, which)
    if isinstance(rows.rows, DenseRows):
        return replace(rows, rows=from_matrix(as_matrix(rows.rows, rows.width)[which]))
    return replace(rows, rows=from_scipy(as_scipy(rows.rows, rows.width)[which]))


def only_rows(dataset: Dataset, is_kept: Mask) -> Dataset:
    rows, lists = dataset
    lists = lists.only(np.repeat(is_kept, np.diff(lists.offsets)))
    offsets = lists.offsets[np.append(is_kept, True)]
    return Dataset(take_rows(rows, np.flatnonzero(is_kept)), lists._replace(offsets=offsets))


def _convert(part: Any, convert: Callable[[NDArray[Any]], Any]) -> Any:
    """A part of `Examples`, with each of its arrays converted."""
    match part:
        case np.ndarray():
            return convert(part)
        case Labels():
            return Labels(len(part), _convert(part.strings, convert))
        case Vectors():
            return replace(part, rows=_convert(part.rows, convert))
        case Strings() | SparseRows() | DenseRows():
            return type(part)(*(convert(getattr(part, field)) for field in part._fields))
    return part
