"""The checksum that ends a model's or a catalogue's file. In hexadecimal, it is the file's id."""

from typing import Annotated

import xxhash
from msgspec import Meta

CHECKSUM_SIZE = 8
ID_PATTERN = "[0-9a-f]{16}"

Id = Annotated[str, Meta(pattern=f"^{ID_PATTERN}$", max_length=16)]  # `$` would pass a newline


def new_checksum() -> xxhash.xxh3_64:
    return xxhash.xxh3_64()
