"""Which Parabel this is. Work by two that differ must not be mixed."""

import functools
import importlib.metadata
from pathlib import Path

import xxhash

_PACKAGES = "model_store", "parabel", "service", "trainer"


@functools.cache
def release() -> str:
    """The version, and a digest of the code, since installs from git may share a version."""
    root, digest = Path(__file__).parent.parent, xxhash.xxh32()
    for package in _PACKAGES:
        for path in sorted((root / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return f"{importlib.metadata.version('parabel')}+{digest.hexdigest()}"
