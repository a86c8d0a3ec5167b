"""A matrix of rows, with one of labels in another file: `.npz`, `.npy` or sparse text."""

import contextlib
import itertools
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from model_store.errors import DataError
from model_store.inputs.rows import Rows, Vectors, as_rows, count_rows
from model_store.inputs.strings import Strings, pack_strings
from model_store.inputs.text import normalise
from model_store.model.labels import Labels
from model_store.wording import counted
from trainer.readers.dataset import Dataset, LabelLists, join_chunks, spelt_out
from trainer.readers.lines import read_batches
from trainer.readers.memory import read_label_lists
from trainer.readers.reading import Chunk, Reading
from trainer.readers.xc import are_xc, read_xc
from trainer.runtime.sparse import as_scipy

_BINARY = (".npz", ".npy")
_CHUNK_NUMBERS, _SAMPLE_LINES = 2**20, 50
# Some sparse formats state a number of rows without storing anything for each.
_MOST_EMPTY_ROWS = 2**24


def read_matrix(path: Path, reading: Reading) -> Iterator[Chunk]:
    y = reading.options.y
    if not reading.labelled:
        return map(Chunk, _unlabelled(path, reading))
    if y is None:
        raise DataError(f"{path}: a matrix has no labels; give their matrix with --y")
    rows = join_chunks(_unlabelled(path, reading, may_be_texts=True), reading.folder).rows
    lists = _labels(Path(y), reading)
    if isinstance(rows, Strings):  # a model of text has strings for labels
        lists, n_rows = spelt_out(lists), len(lists.offsets) - 1
        if n_rows < count_rows(rows) and rows.offsets[n_rows] == rows.offsets[-1]:
            rows = Strings(rows.offsets[: n_rows + 1], rows.data)  # without blank lines at the end
    if count_rows(rows) != len(lists.offsets) - 1:
        raise DataError(
            f"{path} has {counted(count_rows(rows), 'row')}, but {y} has "
            f"{len(lists.offsets) - 1:,}; --y needs one row for each, with a column for each label"
        )
    return iter([Chunk(Dataset(rows, lists))])


def _unlabelled(path: Path, reading: Reading, may_be_texts: bool = False) -> Iterator[Dataset]:
    if path.suffix.lower() in _BINARY:
        return _binary_chunks(path, reading)
    return _text_chunks(path, reading, may_be_texts)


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
            return read_label_lists(_load(path))
    vectors = join_chunks(_text_chunks(path, reading)).rows
    if not isinstance(vectors, Vectors):
        raise DataError(f"{path}: it has no rows")
    with _naming(path):
        return read_label_lists(as_scipy(vectors.rows, vectors.width))


def _text_chunks(path: Path, reading: Reading, may_be_texts: bool = False) -> Iterator[Dataset]:
    """Of texts, every line is a row, even a blank one."""
    batches = read_batches(path, reading.options.encoding, reading.progress)
    head = list(itertools.islice(batches, 2))
    sample = [line for batch in head for _, line in batch[:_SAMPLE_LINES] if line.strip()]
    batches, format = itertools.chain(head, batches), reading.options.format
    if may_be_texts and (format == "lines" or (format is None and not are_xc(sample))):
        for batch in batches:
            yield _without_labels(pack_strings([normalise(line.strip()) for _, line in batch]))
        return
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
