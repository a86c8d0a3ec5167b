"""Named tuples within named tuples, as flat mappings whose keys are dotted paths."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, get_type_hints

Record = TypeVar("Record")


def flatten(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """In the order of the fields."""
    for field, value in record._asdict().items():
        if hasattr(value, "_fields") and hasattr(field_types(type(record))[field], "_fields"):
            yield from flatten(value, f"{prefix}{field}.")
        else:
            yield prefix + field, value


def unflatten(kind: type[Record], find: Callable[[str], Any], prefix: str = "") -> Record:
    """`find` gives the value at a path."""
    return kind(
        *(
            unflatten(part, find, f"{prefix}{field}.")
            if hasattr(part, "_fields")
            else find(prefix + field)
            for field, part in field_types(kind).items()
        )
    )


field_types: Callable[[type], dict[str, Any]] = functools.cache(get_type_hints)
