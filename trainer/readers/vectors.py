"""Cells that hold a row as a dense vector, such as an embedding."""

from collections.abc import Sequence

import numpy as np

from model_store.arrays import Floats, SparseRows
from model_store.errors import DataError
from model_store.rows import Vectors, finite_floats, matrix_vectors

NO_VECTOR = np.empty(0, np.float32)


def read_vector(cell: object) -> Floats:
    """From a list, or one written out as JSON, numpy or PostgreSQL do. It may be missing."""
    if isinstance(cell, str):
        numbers = cell.strip().strip("[]{}()").replace(",", " ").split()
        if "..." in numbers:
            raise DataError("the vector was cut short with ...; write it as a list, not an array")
        try:
            cell = np.array(numbers, np.float64)
        except ValueError:
            raise DataError("the vector must be a list of numbers, such as [0.1, -0.2]") from None
    if cell is None:
        return NO_VECTOR
    vector = finite_floats(cell, "the vector's numbers")
    if vector.ndim == 2 and len(vector) == 1:  # a batch of one, as an encoder gives it
        return vector.ravel()
    if vector.ndim != 1:
        raise DataError("the vector must be a flat list of numbers, such as [0.1, -0.2]")
    return vector


def stack_vectors(vectors: Sequence[Floats | bytes]) -> Vectors:
    """Those that are not empty have one width. An empty one becomes a row of zeros."""
    width = max(map(len, vectors), default=0)
    if width == 0:
        rows = SparseRows(np.zeros(len(vectors) + 1, np.int64), np.empty(0, np.uint32), NO_VECTOR)
        return Vectors(rows, 0, exact_width=False)
    zeros = np.zeros(width, np.float32)
    return matrix_vectors([vector if len(vector) else zeros for vector in vectors], "the vectors")
