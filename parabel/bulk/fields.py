"""A catalogue's columns in a table of predictions."""

from typing import Any

import msgspec


def spell_field(value: Any) -> str:
    """The value as it would be written in a catalogue's CSV file."""
    if isinstance(value, list):
        return "|".join(value)
    if value is None or isinstance(value, str):
        return value or ""
    return msgspec.json.encode(value).decode()
