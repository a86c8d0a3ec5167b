"""numba's cache of compiled code, made safe to share and harmless to lose.

As it comes, it misses a change in a callee's file or in the bounds-check switch, and raises if its
disk is full or a file is damaged. It also numbers a function's files without a lock, so two
processes that compile for different types or CPUs can leave one's code under the other's key.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import xxhash
from numba.core.caching import FunctionCache, NullCache

from model_store.kernel_cache import cache_root


class SavedKernel(NullCache):  # type: ignore[misc]
    """One function's cache, with a folder for each signature and kind of CPU."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._sources = _digest_sources(Path(inspect.getfile(function)).parent)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(OSError):
            cache = self._cache(signature, context.codegen())
            try:
                return cache.load_overload(signature, context)
            except Exception:  # a damaged pickle can raise anything
                cache.flush()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            self._cache(signature, compiled.codegen).save_overload(signature, compiled)

    def _cache(self, signature: Any, codegen: Any) -> Any:
        variant = signature, codegen.magic_tuple(), numba.__version__, numba.config.BOUNDSCHECK
        folder = cache_root() / self._sources / xxhash.xxh3_64_hexdigest(repr(variant).encode())
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            cache = FunctionCache(self._function)
        except RuntimeError:  # no folder can be written
            return NullCache()
        finally:
            numba.config.CACHE_DIR = theirs
        # If it cannot write ours, numba picks a folder that no change of ours would retire.
        return cache if Path(cache.cache_path).is_relative_to(folder) else NullCache()


@functools.cache
def _digest_sources(sources: Path) -> str:
    digest = xxhash.xxh3_64()
    for folder in (Path(__file__).parent, sources):
        for path in sorted(folder.glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
