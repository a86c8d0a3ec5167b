"""Cells that hold a row as a dense vector, such as an embedding."""

from collections.abc import Sequence

import numpy as np

from model_store.errors import DataError
from model_store.inputs.layouts import as_sparse
from model_store.inputs.rows import Vectors, finite_floats, matrix_vectors
from model_store.kernels.arrays import Floats, SparseRows, offsets_of

_NO_VECTOR = np.empty(0, np.float32)
_SHAPE = "the vector must be a flat list of numbers, such as [0.1, -0.2]"


def read_vector(cell: object) -> Floats:
    """From a list, or one written out as JSON, numpy or PostgreSQL do. It may be missing."""
    if cell is None:
        return _NO_VECTOR
    if isinstance(cell, str):
        cell = cell.strip().strip("[]{}()").replace(",", " ").split()
        if "..." in cell:
            raise DataError("the vector was cut short with ...; write it as a list, not an array")
    try:
        numbers = np.array(cell, np.float64)
    except (ValueError, TypeError, OverflowError):
        raise DataError(_SHAPE) from None
    if numbers.shape[:-1] not in ((), (1,)) or not numbers.ndim:  # an encoder gives a batch of one
        raise DataError(_SHAPE)
    return finite_floats(numbers.ravel(), "the vector's numbers, none of them missing,")


def stack_vectors(vectors: Sequence[Floats | bytes]) -> Vectors:
    """Those that are not empty have one width. An empty one becomes a row of zeros."""
    width = max(map(len, vectors), default=0)
    if width == 0:
        rows = SparseRows(np.zeros(len(vectors) + 1, np.int64), np.empty(0, np.uint32), _NO_VECTOR)
        return Vectors(rows, 0, exact_width=False)
    filled = [vector for vector in vectors if len(vector)]
    if 2 * len(filled) < len(vectors):  # rows of zeros could take far more room than the file
        rows = as_sparse(matrix_vectors(filled, "the vectors").rows, width)
        places = offsets_of([len(vector) > 0 for vector in vectors])
        return Vectors(rows._replace(offsets=rows.offsets[places]), width, dense=True)
    zeros = np.zeros(width, np.float32)
    return matrix_vectors([vector if len(vector) else zeros for vector in vectors], "the vectors")
