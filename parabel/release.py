"""Identifying this build, so that a resumed run or a cluster never mixes the work of two."""

import functools
import importlib.metadata
from pathlib import Path

import xxhash

_PACKAGE = Path(__file__).parent
_BESIDE_IT = "model_store", "service", "trainer"  # in a checkout; a wheel has them inside it


@functools.cache
def release() -> str:
    """The version, and a digest of the code, since installs from git may share a version.

    A checkout and its wheel differ too: a pickled task names the trainer's modules, and those have
    other names in a wheel.
    """
    is_checkout = not (_PACKAGE / "_trainer").is_dir()
    digest = xxhash.xxh32()
    for folder in [_PACKAGE, *(_PACKAGE.with_name(name) for name in _BESIDE_IT if is_checkout)]:
        for path in sorted(folder.rglob("*.py")):
            digest.update(path.read_bytes())
    form = "a checkout" if is_checkout else "a wheel"
    return f"{importlib.metadata.version('parabel')}+{digest.hexdigest()} from {form}"
