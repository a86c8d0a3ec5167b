"""A matrix of rows, with one of labels in another file: `.npz`, `.npy` or sparse text."""

import contextlib
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from model_store.errors import DataError
from model_store.inputs.rows import Rows, Vectors, as_rows, count_rows
from model_store.model.labels import Labels
from trainer.readers.dataset import Dataset, LabelLists, join_chunks
from trainer.readers.lines import read_batches
from trainer.readers.memory import read_labels
from trainer.readers.reading import Chunk, Reading
from trainer.readers.xc import read_xc
from trainer.runtime.sparse import as_scipy

_BINARY = (".npz", ".npy")
_CHUNK_NUMBERS = 2**20
# Some sparse formats state a number of rows without storing anything for each.
_MOST_EMPTY_ROWS = 2**24


def read_matrix(path: Path, reading: Reading) -> Iterator[Chunk]:
    y = reading.options.y
    if not reading.labelled:
        return map(Chunk, _unlabelled(path, reading))
    if y is None:
        raise DataError(f"{path}: a matrix has no labels; give their matrix with --y")
    rows = join_chunks(_unlabelled(path, reading), reading.folder).rows
    lists = _labels(Path(y), reading)
    if count_rows(rows) != len(lists.offsets) - 1:
        raise DataError(
            f"{path} has {count_rows(rows):,} rows, but {y} has {len(lists.offsets) - 1:,}; "
            "--y needs one row for each, with a column for each label"
        )
    return iter([Chunk(Dataset(rows, lists))])


def _unlabelled(path: Path, reading: Reading) -> Iterator[Dataset]:
    return (_binary_chunks if path.suffix.lower() in _BINARY else _text_chunks)(path, reading)


def _binary_chunks(path: Path, reading: Reading) -> Iterator[Dataset]:
    with _naming(path):
        matrix = _load(path)
        n_rows = matrix.shape[0]
        step = max(_CHUNK_NUMBERS * n_rows // max(matrix.size, n_rows, 1), 1)
        if scipy.sparse.issparse(matrix):  # it is checked before it is cut
            vectors = as_rows(matrix)
            assert isinstance(vectors, Vectors)
            matrix = as_scipy(vectors.rows, vectors.width)
    for start in range(0, n_rows, step):
        with _naming(path):
            rows = as_rows(matrix[start : start + step])
        yield _without_labels(rows)
        reading.progress("Reading", min((start + step) / n_rows, 1.0))


def _labels(path: Path, reading: Reading) -> LabelLists:
    if path.suffix.lower() in _BINARY:
        with _naming(path):
            return read_labels(_load(path))
    vectors = join_chunks(_text_chunks(path, reading)).rows
    if not isinstance(vectors, Vectors):
        raise DataError(f"{path}: it has no rows")
    with _naming(path):
        return read_labels(as_scipy(vectors.rows, vectors.width))


def _text_chunks(path: Path, reading: Reading) -> Iterator[Dataset]:
    batches = read_batches(path, reading.options.encoding, reading.progress)
    for dataset, _ in read_xc(path, batches, reading._replace(labelled=False)):
        if len(dataset.label_lists.numbers):
            raise DataError(
                f"{path}: it has labels of its own; a matrix, as with --y, is a header "
                "`rows columns` and then only column:value pairs"
            )
        yield dataset


def _without_labels(rows: Rows) -> Dataset:
    offsets = np.zeros(count_rows(rows) + 1, np.int64)
    return Dataset(rows, LabelLists(offsets, offsets[:0], Labels(0)))


def _load(path: Path) -> Any:
    """No pickle is ever loaded. A `.npy` is mapped, not read."""
    matrix: Any
    if path.suffix.lower() == ".npy":
        matrix = np.lib.format.open_memmap(path, "r")
    else:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            if "format" not in arrays and len(arrays) != 1:
                raise DataError(f"it holds {len(arrays)} arrays; save one matrix in a file")
            matrix = scipy.sparse.load_npz(path) if "format" in arrays else arrays[arrays.files[0]]
    if not getattr(matrix, "ndim", 0):
        raise DataError("it holds no matrix; save one with scipy.sparse.save_npz or numpy.save")
    if matrix.dtype.itemsize == 0:  # it could state any size
        raise DataError("its items are empty; save a matrix of numbers")
    if matrix.shape[0] - matrix.size > _MOST_EMPTY_ROWS:
        raise DataError(f"the limit is {_MOST_EMPTY_ROWS:,} more rows than entries")
    return matrix


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    except OSError as error:
        raise DataError(f"{path}: cannot read it: {error.strerror or error}") from None
    except Exception as error:  # numpy, scipy and zipfile raise a dozen kinds for a damaged file
        why = textwrap.shorten(str(error), 200)
        raise DataError(
            f"{path}: not a whole matrix from scipy.sparse.save_npz or numpy.save ({why})"
        ) from None
