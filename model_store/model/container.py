"""A file of named arrays that are read in place: a model, a catalogue, or scratch."""

import contextlib
import mmap
import os
import struct
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal, NamedTuple

import msgpack
import msgspec
import numpy as np
from numpy.typing import NDArray

from model_store.disk.atomic import atomic_write
from model_store.disk.checksum import CHECKSUM_SIZE, new_checksum
from model_store.errors import ModelError

FORMAT_VERSION = 2  # the newest. A file has the oldest version that can hold it.

_MAGIC = b"PARABEL\0"
_PREFIX = struct.Struct("<8sIIQ")  # magic, format version, header size, file size
_ALIGNMENT = 64
_SLICE = 2**26
_LONGEST_LIST = 1024  # in a header; msgpack makes room for a list before it reads any of it

Arrays = Mapping[str, NDArray[Any]]


class DamageError(ModelError):
    problem: str  # so that a catalogue, which has another cure, can word it again


class LaterFormatError(ModelError):
    """A file that a later release wrote, and that this one would misread."""


class Pieces(NamedTuple):
    """An array to be written, whose parts need not be in memory together."""

    dtype: np.dtype[Any]
    size: int
    parts: Iterable[NDArray[Any]]


class _Entry(msgspec.Struct):
    dtype: Literal["|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8", "<f4", "<f8"]
    offset: Annotated[int, msgspec.Meta(ge=0, multiple_of=_ALIGNMENT)]  # from the first array
    length: Annotated[int, msgspec.Meta(ge=0)]


class _Header(msgspec.Struct):
    facts: dict[str, Any]
    arrays: dict[str, _Entry]


class Container(NamedTuple):
    facts: dict[str, Any]
    arrays: Arrays  # read-only views of `buffer`
    buffer: mmap.mmap

    @property
    def version(self) -> int:
        return int(_PREFIX.unpack_from(self.buffer)[1])

    @property
    def checksum(self) -> str:
        return self.buffer[-CHECKSUM_SIZE:].hex()

    def array(self, name: str, dtype: str) -> NDArray[Any]:
        """One that the file must have."""
        array = self.arrays.get(name)
        if array is None or array.dtype != np.dtype(dtype):
            raise damaged(f"it has no array {name} of type {dtype}")
        return array


def with_dtype(array: NDArray[Any] | Pieces, dtype: str) -> Pieces:
    """It is converted as it is written."""
    parts = array.parts if isinstance(array, Pieces) else [array]
    return Pieces(np.dtype(dtype), array.size, parts)


def write_container(
    path: Path,
    arrays: Mapping[str, NDArray[Any] | Pieces],
    facts: Mapping[str, Any],
    version: int = 1,
) -> None:
    """Write one-dimensional arrays, in order. The file appears whole, but is not synced."""
    entries, end = {}, 0
    for name, array in arrays.items():
        entries[name] = {"dtype": array.dtype.str, "offset": end, "length": array.size}
        end += _aligned(array.size * array.dtype.itemsize)
    header = msgpack.packb({"facts": facts, "arrays": entries})
    size = _aligned(_PREFIX.size + len(header)) + end + CHECKSUM_SIZE
    opening = _PREFIX.pack(_MAGIC, version, len(header), size) + header
    checksum = new_checksum()
    with atomic_write(path, sync=False) as file:
        for array in (np.frombuffer(opening, np.uint8), *arrays.values()):
            for piece in _padded_bytes(array):
                checksum.update(piece)
                file.write(piece)
        file.write(checksum.digest())


def map_file(file: BinaryIO, access: int = mmap.ACCESS_READ, size: int = 0) -> mmap.mmap:
    buffer = mmap.mmap(file.fileno(), size, access=access)
    with contextlib.suppress(AttributeError, OSError):  # a hint, which only Linux knows
        buffer.madvise(mmap.MADV_HUGEPAGE)
    return buffer


def in_slices(data: memoryview) -> Iterator[memoryview]:
    """Python attends to Ctrl-C between them."""
    return (data[start : start + _SLICE] for start in range(0, len(data), _SLICE))


def map_container(file: BinaryIO, *, verify: bool = True) -> Container:
    """Map an open file, which may then be closed. A `ModelError` says what is wrong with it."""
    header_size, size = _read_prefix(file)
    buffer = map_file(file, size=size)
    body = memoryview(buffer)[:-CHECKSUM_SIZE]
    if verify and _checksum(body) != buffer[-CHECKSUM_SIZE:]:
        raise damaged("its checksum does not match")
    first = _aligned(_PREFIX.size + header_size)
    try:
        packed = body[_PREFIX.size : _PREFIX.size + header_size]
        header = msgspec.convert(msgpack.unpackb(packed, max_array_len=_LONGEST_LIST), _Header)
        arrays = {
            name: np.frombuffer(body, entry.dtype, entry.length, first + entry.offset)
            for name, entry in header.arrays.items()
        }
    except (ValueError, OverflowError, msgspec.ValidationError):
        raise damaged("its header does not describe it") from None
    return Container(header.facts, arrays, buffer)


def damaged(problem: str) -> DamageError:
    error = DamageError(f"the model is damaged ({problem}); copy or train it again")
    error.problem = problem
    return error


def _padded_bytes(array: NDArray[Any] | Pieces) -> Iterator[memoryview]:
    for part in array.parts if isinstance(array, Pieces) else [array]:
        yield from in_slices(np.ascontiguousarray(part, array.dtype).view(np.uint8).data)
    yield memoryview(bytes(-array.size * array.dtype.itemsize % _ALIGNMENT))


def _checksum(body: memoryview) -> bytes:
    checksum = new_checksum()
    for piece in in_slices(body):
        checksum.update(piece)
    return checksum.digest()


def _read_prefix(file: BinaryIO) -> tuple[int, int]:
    prefix = os.pread(file.fileno(), _PREFIX.size, 0)  # workers share the descriptor's position
    if not prefix or not _MAGIC.startswith(prefix[: len(_MAGIC)]):
        raise ModelError("not a Parabel model; `parabel train DATA --out MODEL` writes one")
    if len(prefix) < _PREFIX.size:
        raise damaged(f"it is cut short, at {len(prefix)} bytes")
    _, version, header_size, size = _PREFIX.unpack(prefix)
    if version > FORMAT_VERSION:
        raise LaterFormatError(
            f"the model has format version {version}, and this Parabel reads up to version "
            f"{FORMAT_VERSION}; upgrade Parabel"
        )
    if version < 1:
        raise damaged("it has no format version")
    actual = os.fstat(file.fileno()).st_size
    if actual < size:
        raise damaged(f"it is cut short, at {actual:,} of {size:,} bytes")
    if actual > size:
        raise damaged(f"it has {actual:,} bytes, not {size:,}")
    return header_size, size


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT
