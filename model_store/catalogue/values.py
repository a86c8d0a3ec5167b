"""The types of a catalogue's columns, and their values as bytes that sort as the values do."""

import math
import re
import struct
import unicodedata
from typing import Literal

import msgspec

from model_store.errors import CatalogueError

ColumnType = Literal["number", "boolean", "string", "list"]
Value = float | bool | str | list[str]

NEGATIVE_KEYWORDS = "negative_keywords"  # the one column that has a meaning of its own

_NEGATIVE_KEYWORDS = re.compile("negative_?key_?words?")
_SIGN, _ALL = 1 << 63, (1 << 64) - 1


def fold_column(name: str) -> str:
    """`In Stock`, `in-stock` and `in_stock` are one column."""
    folded = "_".join(name.casefold().replace("-", " ").replace("_", " ").split())
    return NEGATIVE_KEYWORDS if _NEGATIVE_KEYWORDS.fullmatch(folded) else folded or name.strip()


def normal_string(value: str) -> str:
    """An accent is the same whether it is a character of its own or not."""
    return unicodedata.normalize("NFC", value)


def encode_value(value: Value) -> bytes:
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, list):
        return msgspec.json.encode(value)
    bits = int.from_bytes(struct.pack(">d", value + 0.0))  # the sum turns -0 into 0
    return (bits ^ (_ALL if bits & _SIGN else _SIGN)).to_bytes(8)


def decode_value(data: bytes, kind: ColumnType) -> Value:
    """A whole number is an `int`, so that it is written without a point."""
    if kind == "string":
        return data.decode()
    if kind == "list":
        return decode_list(data)
    bits = int.from_bytes(data)
    number: float = struct.unpack(">d", (bits ^ (_SIGN if bits & _SIGN else _ALL)).to_bytes(8))[0]
    if not math.isfinite(number):
        raise CatalogueError("the catalogue is damaged: a number in it is not finite")
    if kind == "boolean":
        return bool(number)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def decode_list(data: bytes) -> list[str]:
    """Loading does not parse every list, which would take seconds in a large catalogue."""
    try:
        return msgspec.json.decode(data, type=list[str])
    except (msgspec.DecodeError, UnicodeError):
        raise CatalogueError("the catalogue is damaged: a list in it cannot be read") from None
