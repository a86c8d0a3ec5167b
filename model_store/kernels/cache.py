"""numba's cache of compiled code, made safe to share and harmless to lose.

As it comes, it misses a change in a callee's file or in the bounds-check switch, and raises if its
disk is full or a file is damaged. It also numbers a function's files without a lock, so two
processes that compile for different types or CPUs can leave one's code under the other's key.
"""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import xxhash
from numba.core.caching import FunctionCache, NullCache

from model_store.kernels.cache_folder import cache_root
from model_store.kernels.sources import digest_sources


class SavedKernel(NullCache):  # type: ignore[misc]
    """One function's cache, with a folder for each signature and kind of CPU."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._sources = digest_sources(function.__module__)

    def folder(self) -> Path:
        return cache_root() / self._sources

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
        versions = numba.__version__, np.__version__
        variant = signature, codegen.magic_tuple(), versions, numba.config.BOUNDSCHECK
        folder = self.folder() / xxhash.xxh3_64_hexdigest(repr(variant).encode())
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            cache = FunctionCache(self._function)
        except RuntimeError:  # no folder can be written
            return NullCache()
        finally:
            numba.config.CACHE_DIR = theirs
        # If it cannot write ours, numba picks a folder that no change of ours would retire.
        return cache if Path(cache.cache_path).is_relative_to(folder) else NullCache()
