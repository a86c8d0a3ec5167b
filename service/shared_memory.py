"""Memory that the supervisor shares with its workers, as nameless files that they inherit."""

import mmap
import os
import tempfile
from typing import BinaryIO


def new_shared_file() -> BinaryIO:
    """In memory where the system allows, since writing to a mapped file can wait for the disk."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("parabel"), "r+b")
    return tempfile.TemporaryFile()


def map_shared(descriptor: int, size: int) -> memoryview:
    """It starts as zeros. Every process must give the same size."""
    os.ftruncate(descriptor, size)
    return memoryview(mmap.mmap(descriptor, size))
