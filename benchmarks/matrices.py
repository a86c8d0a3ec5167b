"""The same matrices for every system, sparse or dense as the rows are."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from benchmarks.data import texts_of
from model_store.inputs.rows import Vectors
from model_store.inputs.strings import Strings
from model_store.kernels.arrays import DenseRows, Longs, SparseRows
from trainer.prepare.vocabulary import choose_ngrams, count_words
from trainer.readers.dataset import Dataset
from trainer.runtime.sparse import as_scipy

_N_SMALL_ROWS = 500


class Truth(NamedTuple):
    """The test rows' labels, as `score_rankings` takes them."""

    offsets: Longs
    labels: Longs


def write_matrices(train: Dataset, test: Dataset, folder: Path) -> Truth:
    """Rows with no label are left out, and so are training rows with no feature."""
    x, test_x = _features(train, test)
    is_dense = isinstance(train.rows, Vectors) and isinstance(train.rows.rows, DenseRows)

    def save(name: str, rows: Any) -> None:
        if is_dense:
            np.save(folder / f"{name}.x.npy", rows.toarray())
        else:
            scipy.sparse.save_npz(folder / f"{name}.x.npz", rows, compressed=False)

    offsets, numbers, labels, _ = train.label_lists
    ones = np.ones(len(numbers), np.float32)
    y = as_scipy(SparseRows(offsets, numbers.astype(np.uint32), ones), len(labels))
    kept = (x.getnnz(axis=1) > 0) & (y.getnnz(axis=1) > 0)
    x, y = x[kept], y[kept]
    small_y = y[:_N_SMALL_ROWS]
    small = x[:_N_SMALL_ROWS], small_y[:, small_y.getnnz(axis=0) > 0]
    for part, (rows, truth) in {"train": (x, y), "small": small}.items():
        save(part, rows)
        _write(folder, part, rows, truth)
    offsets, numbers, test_labels, _ = test.label_lists
    test_x = test_x[np.diff(offsets) > 0]
    save("test", test_x)
    save("first", test_x[:1])
    return Truth(np.unique(offsets), labels.find(test_labels, numbers))


def _features(train: Dataset, test: Dataset) -> list[Any]:
    if isinstance(train.rows, Strings) and isinstance(test.rows, Strings):
        ngrams = choose_ngrams(count_words(train.rows))
        vectoriser = TfidfVectorizer(min_df=2, sublinear_tf=True, ngram_range=(1, ngrams))
        matrices = [
            vectoriser.fit_transform(texts_of(train.rows)),
            vectoriser.transform(texts_of(test.rows)),
        ]
    elif isinstance(train.rows, Vectors) and isinstance(test.rows, Vectors):
        matrices = [as_scipy(rows.rows, train.rows.width) for rows in (train.rows, test.rows)]
    else:
        raise SystemExit("the train and test files must both hold text, or both vectors")
    for matrix in matrices:
        matrix.sum_duplicates()
    return [normalize(matrix).astype(np.float32) for matrix in matrices]


def _write(folder: Path, part: str, x: Any, y: Any) -> None:
    scipy.sparse.save_npz(folder / f"{part}.y.npz", y, compressed=False)
    with (folder / f"{part}.txt").open("w") as file:  # omikuji trains only from a file
        print(*x.shape, y.shape[1], file=file)
        for row, labels in zip(x, y, strict=True):
            pairs = map("{}:{:.7g}".format, row.indices.tolist(), row.data.tolist())
            print(",".join(map(str, labels.indices.tolist())), *pairs, file=file)
