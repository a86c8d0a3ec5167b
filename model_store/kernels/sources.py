"""Which source files a kernel's compiled code can depend on.

A kernel can call, or read a constant from, only what its module imports, directly or through other
modules. So its cache is keyed by those files, and an edit to any other file keeps the cache.
"""

import functools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import xxhash

# Parsing every file with `ast` would add a tenth to the time that a command takes to start.
_IMPORT = re.compile(r"\n *(?:from ([\w.]+) )?import (\([^)]*|.*)")
_COMMENT, _NAME = re.compile("#.*"), re.compile(r"[\w.]+")

# Our packages lie in this folder. In a wheel it is `parabel`, and that name comes before theirs.
_HOME = Path(__file__).parents[2]
_PREFIX = __name__.split(".")[:-3]


@functools.cache
def digest_sources(module: str) -> str:
    """A digest of a loaded module's file, and of every file that it imports, libraries aside."""
    path = Path(sys.modules[module].__file__ or "")
    # A kernel outside our packages, such as a test's, may also import the modules beside its own.
    own_root = None if path.is_relative_to(_HOME) else path.parents[module.count(".")]
    digests, waiting = {}, [path]
    while waiting:
        if (file := waiting.pop()) not in digests:
            digests[file], names = _read(file)
            waiting += [found for name in names for found in _files_of(name, own_root)]
    return xxhash.xxh3_64_hexdigest(repr(sorted(digests.values())).encode())


@functools.cache
def _read(file: Path) -> tuple[int, list[str]]:
    """A file's digest, and the names in its imports. ruff holds those to be absolute."""
    source = file.read_bytes()
    names = _imported_names("\n" + _COMMENT.sub("", source.decode()))
    return xxhash.xxh3_64_intdigest(source), list(names)


def _imported_names(source: str) -> Iterator[str]:
    """All that could be modules. In `from a import b`, both `a` and `a.b` could."""
    for parent, listed in _IMPORT.findall(source):
        names = _NAME.findall(listed)
        yield from [parent, *(f"{parent}.{name}" for name in names)] if parent else names


@functools.cache
def _files_of(name: str, own_root: Path | None) -> list[Path]:
    """None for a library, or for a name that is no module."""
    parts = name.split(".")
    stems = [own_root.joinpath(*parts)] if own_root else []
    if parts[: len(_PREFIX)] == _PREFIX:
        stems.append(_HOME.joinpath(*parts[len(_PREFIX) :]))
    files = (file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py"))
    return [file for file in files if file.is_file()]
