"""The form of `where`, which is MongoDB's, and its limits. None of this needs a catalogue."""

import math
import reprlib
from collections.abc import Set
from typing import Any, Literal, NamedTuple

from model_store.errors import OptionError

MOST_DEPTH, MOST_TESTS, MOST_VALUES = 8, 100, 10_000

RANGES = "$gt", "$gte", "$lt", "$lte"
_OPERATORS = "$eq", "$ne", "$in", "$nin", *RANGES, "$exists"

Scalar = str | float | bool | None


class Test(NamedTuple):
    """`$eq` is `$in` with one value. `$exists: false` is `$in` with None, an empty cell."""

    column: str
    operator: str  # `$in`, or one of the `RANGES`
    values: list[Scalar]
    is_negated: bool = False


class Junction(NamedTuple):
    operator: Literal["$and", "$or"]
    parts: list["Junction | Test"]


class Where:
    """Parsing stops at the first limit that is passed."""

    def __init__(self, given: object) -> None:
        self.n_tests = self.n_values = 0
        self.condition = self._read_object(given, 1)

    def _read_object(self, given: object, depth: int) -> Junction:
        if not isinstance(given, dict):
            raise _wrong(
                f'a condition is an object, such as {{"markets": "mx"}}, not {show(given)}'
            )
        if depth > MOST_DEPTH:
            raise _wrong(f"`$and` and `$or` may be nested {MOST_DEPTH - 1} deep at most")
        parts: list[Junction | Test] = []
        self._count(not given, 0)
        for key, value in given.items():
            if key in ("$and", "$or"):
                if not isinstance(value, list | tuple) or not value:
                    raise _wrong(f"`{key}` takes a list of one condition or more")
                parts.append(Junction(key, [self._read_object(one, depth + 1) for one in value]))
            elif not isinstance(key, str) or key.startswith("$"):
                raise _wrong(f"{show(key)} is neither a column, `$and` nor `$or`")
            elif not isinstance(value, dict):
                parts.append(self._read_test(key, "$eq", value))
            elif value:
                parts += [self._read_test(key, *item) for item in value.items()]
            else:
                raise _wrong(f"{show(key)} has no operator; they are {' '.join(_OPERATORS)}")
        return Junction("$and", parts)

    def _read_test(self, column: str, operator: object, given: Any) -> Test:
        if operator not in _OPERATORS:
            known = " ".join(_OPERATORS)
            raise _wrong(f"{show(column)} has the unknown operator {show(operator)}; use {known}")
        given = given.tolist() if hasattr(given, "tolist") else given
        is_several = isinstance(given, list | tuple | Set)
        if is_several != (operator in ("$in", "$nin")):
            wanted = 'one value; for any of several, use {"$in": [...]}' if is_several else "a list"
            raise _wrong(f"`{operator}` of {show(column)} takes {wanted}")
        self._count(1, len(given) if is_several else 1)
        values = [_scalar(column, one) for one in (given if is_several else [given])]
        if operator == "$exists":
            if not isinstance(given, bool):
                raise _wrong(f"`$exists` of {show(column)} takes true or false")
            return Test(column, "$in", [None], given)
        if operator not in RANGES:
            return Test(column, "$in", values, operator in ("$ne", "$nin"))
        if given is None:
            raise _wrong(f"`{operator}` of {show(column)} takes a value, not null")
        return Test(column, str(operator), values)

    def _count(self, n_tests: int, n_values: int) -> None:
        self.n_tests, self.n_values = self.n_tests + n_tests, self.n_values + n_values
        if self.n_tests > MOST_TESTS:
            raise _wrong(f"it may have {MOST_TESTS} conditions at most")
        if self.n_values > MOST_VALUES:
            raise _wrong(f"it may have {MOST_VALUES:,} values at most")


def show(given: object) -> str:
    """A client's value, short and safe to encode."""
    shown = repr(given[:60]) if isinstance(given, str) else reprlib.repr(given)
    return {"True": "true", "False": "false", "None": "null"}.get(shown, shown)


def _scalar(column: str, given: Any) -> Scalar:
    given = given.tolist() if hasattr(given, "tolist") else given
    if given is None or isinstance(given, str | bool):
        return given
    if isinstance(given, int | float) and abs(given) < 1e308 and math.isfinite(given):
        return float(given)
    kinds = "a string, a finite number, true, false or null"
    raise _wrong(f"a value for {show(column)} must be {kinds}")


def _wrong(problem: str) -> OptionError:
    return OptionError(f"`where`: {problem}")
