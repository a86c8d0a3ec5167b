"""Each label's text: its name, or else its own words, unless those are only an id."""

import random
import re

import numpy as np

from model_store.inputs.strings import Strings, join_strings, pack_strings, string_at
from model_store.inputs.text import normalise
from model_store.kernels.arrays import Indices, Longs, SparseRows
from model_store.model.labels import Labels

_CHUNK = 2**16
_SAMPLE_PAIRS, _SAMPLE_BYTES = 1000, 4096
# The share of a label's 4-grams that its rows have, minus the share that other rows have. On real
# data that is 0.3 or more for labels that are words, and about 0 for ids.
_LEAST_LIFT = 0.03
_GRAM = 4  # bytes
_NOT_IN_A_WORD = re.compile(rb"[^0-9a-z\x80-\xff]+")


def label_texts(labels: Labels, numbers: Indices, names: Strings | None) -> Strings:
    """Normalised. `names` has one for each of the `numbers`."""
    parts = []
    for start in range(0, len(numbers), _CHUNK):
        texts = labels.spell(numbers[start : start + _CHUNK].tolist())
        if names is not None:
            texts = [string_at(names, i).decode() or own for i, own in enumerate(texts, start)]
        parts.append(pack_strings(list(map(normalise, texts))))
    return join_strings(parts)


def are_ids(texts: Strings, which: Longs, label_rows: SparseRows, rows: Strings) -> bool:
    """Whether the labels `which`, each of which has a row, are ids that mean nothing as text.

    They are if most have a digit, and their rows do not repeat them, as rows do repeat a part
    number or a size.
    """
    rng, n_rows, lift = random.Random(0), len(rows.offsets) - 1, 0.0
    sample = [
        (i, _spaced(texts, i)) for i in which[rng.choices(range(len(which)), k=_SAMPLE_PAIRS)]
    ]
    if 2 * sum(bool(re.search(rb"\d", text)) for _, text in sample) <= _SAMPLE_PAIRS:
        return False
    for label, text in sample:
        row = int(label_rows.indices[rng.randrange(*label_rows.offsets[label : label + 2])])
        other = (row + 1 + rng.randrange(max(n_rows - 1, 1))) % n_rows
        lift += _share_found(text, _spaced(rows, row)) - _share_found(text, _spaced(rows, other))
    return lift < _LEAST_LIFT * _SAMPLE_PAIRS


def _spaced(strings: Strings, i: int) -> bytes:
    start, stop = strings.offsets[i : i + 2]
    text = strings.data[start : min(stop, start + _SAMPLE_BYTES)].tobytes()
    return _NOT_IN_A_WORD.sub(b" ", b" " + text + b" ")


def _share_found(label: bytes, row: bytes) -> float:
    starts = range(max(len(label) - _GRAM + 1, 1))
    return float(np.mean([label[i : i + _GRAM] in row for i in starts]))
