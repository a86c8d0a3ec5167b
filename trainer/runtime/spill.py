"""Large arrays in nameless mapped files, which the system can drop from memory as it needs to.

Small arrays stay in memory, and so do all where the folder is None.
"""

import ctypes
import functools
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from model_store.inputs.strings import Strings
from model_store.kernels.arrays import DenseRows, SparseRows
from model_store.model.container import map_file
from trainer.runtime.allowance import count_cores, count_memory
from trainer.runtime.scratch import writing_scratch

_MOST_IN_MEMORY = 2**24  # bytes of one array
_MOST_FOR_A_WHILE: int | None = None  # the same for an `empty_array`; None is `_share_of_memory`

Ragged = TypeVar("Ragged", SparseRows, DenseRows, Strings)


class Spool:
    """An array that grows at its end."""

    def __init__(self, dtype: DTypeLike, folder: Path | None) -> None:
        self._dtype, self._folder = np.dtype(dtype), folder
        self._buffer = bytearray()
        self._file: BinaryIO | None = None
        self.length = 0

    def append(self, array: NDArray[Any]) -> None:
        data = np.ascontiguousarray(array, self._dtype).view(np.uint8).data
        self.length += len(array)
        if self._folder is None or self.length * self._dtype.itemsize <= _MOST_IN_MEMORY:
            self._buffer += data
            return
        with writing_scratch(self._folder):
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            with open(self._file.fileno(), "wb", closefd=False) as writer:
                writer.writelines([self._buffer, data])
        self._buffer = bytearray()

    def finish(self, writeable: bool = True) -> NDArray[Any]:
        """numba compiles a kernel again for an array that differs in `writeable`."""
        buffer = self._buffer if self._file is None else map_file(self._file, mmap.ACCESS_WRITE)
        array = np.frombuffer(buffer, self._dtype)
        array.flags.writeable = writeable
        return array


class RaggedSpool(Generic[Ragged]):
    """Rows or strings that grow at their end. Each part's offsets run from 0 to its end."""

    def __init__(self, first: Ragged, folder: Path | None) -> None:
        self._kind: type[Ragged] = type(first)
        self._offsets, *self._entries = (Spool(array.dtype, folder) for array in first)
        self._offsets.append(np.zeros(1, np.int64))
        self.append(first)

    def append(self, part: Ragged) -> None:
        self._offsets.append(part.offsets[1:] + self._entries[0].length)
        for spool, array in zip(self._entries, part[1:], strict=True):
            spool.append(array)

    def finish(self) -> Ragged:
        arrays: list[Any] = [spool.finish(self._kind is not Strings) for spool in self._entries]
        return self._kind._make([self._offsets.finish(), *arrays])


def join_parts(parts: Iterable[Ragged], folder: Path | None) -> Ragged:
    """There must be at least one part. Only one need be in memory at a time."""
    rest = iter(parts)
    spool = RaggedSpool(next(rest), folder)
    for part in rest:
        spool.append(part)
    return spool.finish()


def spilled(array: NDArray[Any], folder: Path | None) -> NDArray[Any]:
    if array.nbytes <= _MOST_IN_MEMORY or _is_mapped(array):
        return array
    spool = Spool(array.dtype, folder)
    spool.append(array)
    return spool.finish(array.flags.writeable)


def empty_array(length: int, dtype: DTypeLike, folder: Path | None) -> NDArray[Any]:
    """For an array that is soon dropped, so it goes to disk only if memory would run short."""
    size, most = length * np.dtype(dtype).itemsize, _MOST_FOR_A_WHILE or _share_of_memory()
    # Unless the room is reserved first, a full disk kills the process with SIGBUS.
    if folder is None or size <= most or not hasattr(os, "posix_fallocate"):
        return np.empty(length, dtype)
    with writing_scratch(folder), tempfile.TemporaryFile(dir=folder) as file:
        os.posix_fallocate(file.fileno(), 0, size)
        return np.frombuffer(map_file(file, mmap.ACCESS_WRITE), dtype)


def return_free_memory() -> None:
    """glibc keeps what a stage has freed, which was a third of the peak at a million labels."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


@functools.cache
def _share_of_memory() -> int:
    """A thread has up to four `empty_array`s, so together they take a quarter of the memory."""
    return max(_MOST_IN_MEMORY, count_memory() // (16 * count_cores()))


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(getattr(array, "obj", array), mmap.mmap)
