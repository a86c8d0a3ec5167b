"""A model with any header and a right checksum is refused, or else is safe to search.

The first byte picks the model that gives the arrays. The rest is the header.
"""

import struct
import tempfile
from pathlib import Path

import xxhash

from tests.fuzz.models import models, pick
from tests.fuzz.targets.model_arrays import load_and_search

QUICK_RUNS = 300


def seeds():
    return [bytes([number]) + _split(path)[0] for number, path in enumerate(models())]


def check(data):
    """Says whether it loaded."""
    header, arrays = data[1:], _split(pick(data))[1]
    version = pick(data).read_bytes()[8]
    rest = header + bytes(-(24 + len(header)) % 64) + arrays
    body = struct.pack("<8sIIQ", b"PARABEL", version, len(header), 24 + len(rest) + 8) + rest
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model").write_bytes(body + xxhash.xxh3_64_digest(body))
        return load_and_search(Path(folder, "model"))


def _split(path):
    data = path.read_bytes()
    end = 24 + int.from_bytes(data[12:16], "little")
    return data[24:end], data[end + -end % 64 : -8]
