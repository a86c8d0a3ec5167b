"""A changed model with a right checksum is refused, or else is safe to search.

The first byte picks a model. Each eight after it are an edit: its kind, an array, a value, a place.
"""

import functools
import json
import struct
import tempfile
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse

import parabel
from model_store.model.container import write_container
from tests.fuzz.models import models, pick
from tests.released.reader import read_file

QUICK_RUNS = 50  # and more in the tests of the model file, which also run with bounds checks

EDIT = struct.Struct("<BBHI")
_MOST_EDITS = 4
_MOST_BYTES = 2**26  # that loading and searching may hold at once; a model has up to 2^21
_TEXTS = [
    "Torvex cordless drill 18v zzz", "无线电钻 hiking boots for men, steel kettle", "", "saw",
    "cordles drill",
    "cordles drlil ricecooker micro wave wirelesheadphones sófa",
    " ".join(map(str, range(100, 400))),
]  # fmt: skip
_FLOATS = [
    0, -0.0, 1, -1, 1e-45, 1e-30, 1.99, -1.99, 88, 9.9e4, 9.9e6, -9.9e6, 3e38, np.inf, np.nan,
]  # fmt: skip
_WHOLE = [
    0, 1, 2, 3, 15, 16, 17, 32, 33, 127, 128, 255, 256, 2**16, 2**31 - 1, 2**32 - 1, 2**63, -1,
]  # fmt: skip
_FACTS = [
    *_WHOLE, True, False, None, 0.5, "", "text", "vector", "log", "hinge", b"\xff", [], {},
    ["words"], ["embeddings"], ["one"] * 300, ["closeness"], "number", "list", "string", "boolean",
]  # fmt: skip


def seeds():
    return [
        bytes([model]) + EDIT.pack(kind, array, array + kind, 1009 * array)
        for model, path in enumerate(models())
        for kind in range(len(KINDS))
        for array in range((5 * model + kind) % 15, len(read_file(path)[1]), 15)
    ]


def check(data):
    """Says whether it loaded."""
    facts, arrays = read_file(pick(data))
    apply_edits(data[1:], facts, arrays)
    with tempfile.TemporaryDirectory() as folder:
        write_container(Path(folder, "model"), arrays, facts, pick(data).read_bytes()[8])
        return load_and_search(Path(folder, "model"))


def apply_edits(data, facts, arrays):
    edits = data[: _MOST_EDITS * EDIT.size]
    for kind, which, value, at in EDIT.iter_unpack(edits + bytes(-len(edits) % EDIT.size)):
        name = list(arrays)[which % len(arrays)]
        edit = KINDS[kind % len(KINDS)]
        if edit is _set_fact:
            _set_fact(facts, which, value)
        elif len(arrays[name]):
            with np.errstate(all="ignore"):
                arrays[name] = edit(arrays[name], at % len(arrays[name]), value)


def _edge(array, value):
    if array.dtype.kind == "f":
        return _FLOATS[value % len(_FLOATS)]
    edges = [*_WHOLE, len(array) - 1, len(array), int(array.max()), int(array.max()) + 1]
    return np.uint64(edges[value % len(edges)] % 2**64).astype(array.dtype)


def _put(array, at, value):
    array[at] = _edge(array, value)
    return array


def _fill(array, at, value):
    array[at * (value >> 8 & 1) :] = _edge(array, value)
    return array


def _nudge(array, at, value):
    array[at] += np.int64(value % 9 - 4).astype(array.dtype)
    return array


def _swap(array, at, value):
    other = (at + 1 + value % 16) % len(array)
    array[[at, other]] = array[[other, at]]
    return array


def _resize(array, at, value):
    return np.resize(array, max([0, at, len(array) + value % 33 - 16][value % 3], 0))


def _set_fact(facts, which, value):
    tables = [facts, *(inner for inner in facts.values() if isinstance(inner, dict))]
    table, name = (fields := [(t, name) for t in tables for name in t])[which % len(fields)]
    table[name] = _FACTS[value % len(_FACTS)]


ARRAY_EDITS = [_put, _fill, _nudge, _swap, _resize]
KINDS = [*ARRAY_EDITS, _set_fact]


def load_and_search(path):
    """Says whether it loaded."""
    _compile()
    tracemalloc.start()
    try:
        with warnings.catch_warnings(action="error"):
            try:
                model = parabel.load(path)
            except parabel.ModelError:
                return False
            _search(model)
            return True
    finally:
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < _MOST_BYTES


@functools.cache
def _compile():
    for path in models():
        _search(parabel.load(path))


def _search(model):
    info = json.loads(json.dumps(model.info, allow_nan=False))
    labels = model.labels[:400] + model.labels[-1:]
    rows, one_row = _rows(info)
    for options in (
        {"k": 1, "beam": 1},
        {"k": 1000, "beam": 200},
        {"candidates": labels, "k": 1000},
        {"exclude_labels": labels[2:], "negative_keywords": ["drill", "7"], "tail": 1},
    ):
        indices, scores = model.predict_many(rows, threads=1, **options)
        assert ((indices >= -1) & (indices < len(model.labels))).all()
        assert ((scores >= 0) & (scores <= 1)).all()
    for label, score in model.predict(one_row, explain=info["input"] == "text"):
        assert 0 <= score <= 1
        assert model.name_of(label) != ""


def _rows(info):
    if info["input"] == "text":
        return _TEXTS, " ".join(_TEXTS)
    width = info["n_features"]
    indices = np.append(np.arange(min(width, 1200)), width - 1)
    values = np.cos(indices)
    offsets = [0, 0, min(3, width), len(indices)]
    rows = scipy.sparse.csr_array((values, indices, offsets), (3, width))
    return rows, (rows.toarray()[2] if width < 2**16 else (indices, values))
