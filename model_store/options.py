"""Checking named options against the struct that defines them."""

import re
from collections.abc import Mapping, Set
from typing import Any, TypeVar

import msgspec

from model_store.errors import OptionError

Options = TypeVar("Options", bound=msgspec.Struct)

_AT_FIELD = re.compile(r"(?s)(.*) - at `\$\.([^`]*)`")
_LONGEST_MESSAGE = 200
_PLAIN = frozenset({str, int, float, list})


def parse_options(given: Mapping[str, Any], kind: type[Options]) -> Options:
    """Build `kind` from the options that are not None, or raise an error that names the field."""
    plain = {
        name: value if type(value) in _PLAIN else _plain(value)
        for name, value in given.items()
        if value is not None
    }
    try:
        return msgspec.convert(plain, kind)
    except msgspec.ValidationError as error:
        problem = str(error)
        if located := _AT_FIELD.fullmatch(problem):
            problem = (
                f"`{located[2].removesuffix('[...]')}`: {located[1][:1].lower()}{located[1][1:]}"
            )
        raise OptionError(problem[:_LONGEST_MESSAGE]) from None
    except UnicodeError:
        raise OptionError("an option holds text that is not valid Unicode") from None


def _plain(value: Any) -> Any:
    """Lists for other collections, and Python's numbers for the numpy ones of a grid search."""
    if isinstance(value, tuple | range | Set):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value
