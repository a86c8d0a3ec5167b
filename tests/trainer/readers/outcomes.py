"""Any file, however damaged, gives well-formed rows or one line on why not."""

import contextlib
import itertools
import re
import tempfile
from pathlib import Path

import numpy as np

from model_store.errors import ParabelError
from model_store.inputs.strings import Strings
from model_store.kernels.arrays import MAX_WIDTH, SparseRows
from tests.files import write
from trainer.readers.files import read_files
from trainer.readers.options import ReadOptions
from trainer.readers.reading import Reading, Report


@contextlib.contextmanager
def folder_or_refusal():
    """A refusal must be one line, of a readable length, that names a file in the folder."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            yield Path(folder)
        except ParabelError as error:
            message = str(error)
            assert message.encode().decode().splitlines() == [message]
            assert message.startswith(folder), message
            assert len(message) < 2000


def read_or_refuse(name, data, y=None, labelled=True, **options):
    """The data set, or None if it is refused. `y` is the name and content of a second file."""
    with folder_or_refusal() as folder:
        options["y"] = y and str(write(folder / y[0], y[1]))
        reading = Reading(ReadOptions(**options), Report(), labelled)
        dataset = read_files([write(folder / name, data)], reading)
        assert all(len(note.splitlines()) == 1 for note in reading.report.notes)
        _check_rows(dataset.rows)
        _check_lists(dataset.label_lists, dataset.n_rows)
        return dataset
    return None


def lines_of(data):
    return [line.removeprefix("\ufeff") for line in re.split("\r\n|\r|\n", data.decode())]


def split_at(offsets, items):
    assert (offsets[0], offsets[-1]) == (0, len(items))
    assert (np.diff(offsets) >= 0).all()
    return [items[start:stop] for start, stop in itertools.pairwise(offsets.tolist())]


def texts_of(strings):
    return split_at(strings.offsets, strings.data.tobytes())


def label_sets(dataset):
    offsets, numbers, labels, _ = dataset.label_lists
    return list(map(set, split_at(offsets, labels.spell(numbers.tolist()))))


def pairs_of(rows):
    pairs = zip(rows.indices.tolist(), rows.values.tolist(), strict=True)
    return split_at(rows.offsets, list(pairs))


def check_labels(labels):
    assert len(labels) <= MAX_WIDTH
    if labels.strings is not None:
        strings = texts_of(labels.strings)
        assert strings == sorted(set(strings))
        assert len(strings) == len(labels)
        assert all(string and string.decode() == string.decode().strip() for string in strings)


def _check_rows(rows):
    if isinstance(rows, Strings):
        _check_offsets(rows.offsets, rows.data)
        return
    _check_offsets(rows.rows.offsets, rows.rows.values)
    assert rows.rows.values.dtype == np.float32
    assert np.isfinite(rows.rows.values).all()
    assert rows.width <= MAX_WIDTH
    if isinstance(rows.rows, SparseRows):
        assert len(rows.rows.indices) == len(rows.rows.values)
        assert (rows.rows.indices < rows.width).all()
    else:
        assert (np.diff(rows.rows.offsets) == rows.width).all()


def _check_lists(lists, n_rows):
    offsets, numbers, labels, weights = lists
    _check_offsets(offsets, numbers)
    check_labels(labels)
    assert len(offsets) - 1 == n_rows > 0
    assert ((numbers >= 0) & (numbers < len(labels))).all()
    assert np.isin(np.flatnonzero(np.diff(numbers) <= 0) + 1, offsets).all()
    if weights is not None:
        assert len(weights) == len(numbers)
        assert (np.isfinite(weights) & (weights >= 0)).all()


def _check_offsets(offsets, items):
    assert (offsets[0], offsets[-1]) == (0, len(items))
    assert (np.diff(offsets) >= 0).all()
