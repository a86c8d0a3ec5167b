"""`.npy` and `.npz` files, as X and as Y.

A zip file's checksums would stop most damage, so its members are also damaged before it is made.
"""

import io
import zipfile

import numpy as np
import scipy.sparse

from tests.trainer.readers.outcomes import read_or_refuse

QUICK_RUNS = 150
MATRIX = np.array([[1, 0, 0.5], [0, 1, 0]])
GAP = b"\n--\n"  # between the names and the contents of members


def seeds():
    arrays = MATRIX, MATRIX.astype(">i2").T.copy().T, np.array(["a", "b"]), np.array([3, 4])
    formats = "csr", "csc", "coo", "bsr", "dia"
    matrices = [scipy.sparse.csr_array(MATRIX).asformat(name) for name in formats]
    zipped = [_saved(scipy.sparse.save_npz, matrix) for matrix in matrices]
    zipped.append(_saved(np.savez, MATRIX))
    return [*(_saved(np.save, array) for array in arrays), *map(_members, zipped), zipped[0]]


def check(data):
    extension = "npy" if data.startswith(b"\x93") else "npz"
    data = _zipped(data) if GAP in data else data
    good = _saved(np.save, MATRIX)
    read_or_refuse(f"x.{extension}", data, labelled=False)
    if dataset := read_or_refuse("x.npy", good, (f"y.{extension}", data)):
        assert dataset.n_rows == len(MATRIX)


def _saved(save, array):
    save(file := io.BytesIO(), array)
    return file.getvalue()


def _members(zipped):
    with zipfile.ZipFile(io.BytesIO(zipped)) as archive:
        return GAP.join(name.encode() + GAP + archive.read(name) for name in archive.namelist())


def _zipped(members):
    parts, file = members.split(GAP), io.BytesIO()
    names = [name.partition(b"\0")[0].decode("latin-1") or "a" for name in parts[::2]]
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in dict(zip(names, parts[1::2], strict=False)).items():
            archive.writestr(name, content)
    return file.getvalue()
