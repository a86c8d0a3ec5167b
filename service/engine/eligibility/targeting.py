"""From a request's `where`, `boost_by` and `max_per` to the *targeting* that the kernel takes."""

import bisect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np

from model_store.catalogue.catalogue import Catalogue
from model_store.catalogue.segment import Segment
from model_store.catalogue.values import (
    NEGATIVE_KEYWORDS,
    ColumnType,
    fold_column,
    normal_string,
)
from model_store.errors import OptionError
from model_store.inputs.strings import Strings, find_strings, pack_strings
from model_store.kernels.arrays import Longs
from service.engine.conditions import Junction, Scalar, Test, Where, show
from service.engine.eligibility.selection import HEIGHT, NO_TARGETING, Step, make_solver
from service.engine.eligibility.shelves import Shelves
from service.engine.options import MAX_K, SearchOptions

_KINDS = {"number": float, "boolean": bool, "string": str, "list": str}
_HOLDS = {
    "number": "numbers", "boolean": "true or false", "string": "strings", "list": "lists of strings"
}  # fmt: skip
_MOST_SHOWN = 12  # columns, in a message
_N_REMEMBERED, _LONGEST_REMEMBERED = 1024, 512  # targetings, and bytes of the key of one
_FEW_VALUES = 4  # are found sooner in Python than by a kernel's call
MANY_ADS = 2**17  # with fewer, `where` takes a few tens of microseconds, and is not worth solving
_MOST_SOLVED_BYTES = 2**25  # of all the solved targetings together
_PUSH, _FLIP, _ADD, _NOT, _AND, _OR = map(int, Step)


class Targeter:
    """For one catalogue, which never changes. It remembers the targetings of recent requests.

    In a large catalogue, one that comes again is also solved: it keeps the ads that match.
    """

    def __init__(self, catalogue: Catalogue, shelves: Shelves) -> None:
        self._catalogue, bitmap = catalogue, shelves.servable
        self._indexes = [_Index(file.segment) for file in catalogue.files]
        self._remembered: dict[bytes, Longs] = {}
        self._solved: dict[bytes, Longs] = {}
        self._solve = make_solver(shelves) if 64 * len(bitmap) > MANY_ADS else None
        self._most_solved = _MOST_SOLVED_BYTES // bitmap.nbytes + 1

    def targeting(self, options: SearchOptions) -> Longs:
        if options.where is None and options.boost_by is None and options.max_per is None:
            return NO_TARGETING
        key = _key_of(options)
        if (targeting := self._solved.get(key)) is not None:
            return targeting
        if (targeting := self._remembered.get(key)) is None:
            targeting = self._compile(options)
            if 0 < len(key) <= _LONGEST_REMEMBERED:
                _remember(self._remembered, _N_REMEMBERED, key, targeting)
        elif self._solve and targeting[HEIGHT]:
            targeting = self._solve(targeting)
            _remember(self._solved, self._most_solved, key, targeting)
        return targeting

    def is_solved(self, options: SearchOptions) -> bool:
        """Whether its `where` would cost nothing now."""
        return bool(self._solved) and _key_of(options) in self._solved

    def field_reader(self, name: str) -> Callable[[int], Any] | None:
        """It takes an ad's number. None for `label` and `name`, which every prediction has."""
        if self._catalogue.column(name) is None and fold_column(name) in ("label", "name"):
            return None
        return partial(self._catalogue.value, column=self._find("fields", name)[0])

    def _compile(self, options: SearchOptions) -> Longs:
        boost, caps, height = -1, list[int](), 0
        programs: list[list[int]] = [[], []]
        if options.boost_by is not None:
            boost, kind = self._find("boost_by", options.boost_by)
            if kind != "number" and self._catalogue.has_values(boost):
                raise _wrong_kind("boost_by", options.boost_by, kind, "it must be a number column")
        for name, most in (options.max_per or {}).items():
            column, kind = self._find("max_per", name)
            if kind == "list":
                raise _wrong_kind("max_per", name, kind, "it must have one value for each ad")
            caps += column, min(most, MAX_K)
        if options.where:
            height = self._write(Where(options.where).condition, programs[: len(self._indexes)])
        headings = boost, len(caps) // 2, height, -1, *map(len, programs)
        return np.array([*headings, *programs[0], *programs[1], *caps], np.int64)

    def _write(self, condition: Junction | Test, programs: list[list[int]]) -> int:
        """Add the steps that push its bitmap. Gives how many bitmaps they need."""
        if isinstance(condition, Test):
            column, kind = self._check(condition)
            for index, program in zip(self._indexes, programs, strict=True):
                program += index.steps(condition, column, kind)
            return 2
        height = 1
        for i, part in enumerate(condition.parts):
            height = max(height, (i > 0) + self._write(part, programs))
            for program in programs if i else ():
                program += _AND if condition.operator == "$and" else _OR, 0, 0
        for program in () if condition.parts else programs:
            program += _PUSH, 0, 0, _NOT, 0, 0
        return height

    def _check(self, test: Test) -> tuple[int, ColumnType]:
        column, kind = self._find("where", test.column)
        if test.operator != "$in" and kind in ("boolean", "list"):
            raise _wrong_kind("where", test.column, kind, f"it cannot take `{test.operator}`")
        for value in test.values:
            if value is not None and fold_column(test.column) == NEGATIVE_KEYWORDS:
                raise OptionError(f"`where`: {show(test.column)} takes only `$exists`")
            is_wrong = value is not None and not isinstance(value, _KINDS[kind])
            if is_wrong and self._catalogue.has_values(column):
                raise _wrong_kind("where", test.column, kind, f"it cannot match {_show(value)}")
        return column, kind

    def _find(self, option: str, name: str) -> tuple[int, ColumnType]:
        if (column := self._catalogue.column(name)) is not None:
            return column, self._catalogue.types[column]
        names = list(self._catalogue.info.columns)
        shown = ", ".join([*map(show, names[:_MOST_SHOWN]), *["..."] * (len(names) > _MOST_SHOWN)])
        problem = f"the catalogue has no column {show(name)}; its columns are {shown or 'none'}"
        if fold_column(name) in ("label", "name"):
            problem = f"{show(name)} is no attribute; use `candidates` or `exclude_labels`"
        raise OptionError(f"`{option}`: {problem}")


class _Index:
    """The values of one segment."""

    def __init__(self, segment: Segment) -> None:
        columns, self._values = segment.ads.columns, segment.values
        self._starts: list[int] = columns.starts.tolist()
        self._holders, self._many = columns.offsets.data, len(segment.ads.bits)
        self._numbers, self._strings = columns.numbers.data, _Bytes(self._values)

    def steps(self, test: Test, column: int, kind: ColumnType) -> list[int]:
        bounds = self._starts[2 * column : 2 * column + 3]
        start, stop, end = bounds if len(bounds) == 3 else (0, 0, 0)  # the column may be newer
        wanted = [_comparable(value) for value in test.values if value is not None]
        # Only a column that has no value yet may be asked for another type, and is never read.
        values: Any = self._numbers if kind in ("number", "boolean") else self._strings
        if test.operator != "$in":
            is_after = test.operator in ("$gt", "$lte")
            find = bisect.bisect_right if is_after else bisect.bisect_left
            cut = find(values, wanted[0], start, stop)
            span = (cut, stop) if test.operator.startswith("$g") else (start, cut)
            return [_PUSH, 0, 0, _FLIP, *span]
        steps, span = [_PUSH, 0, 0], (stop, end) if kind == "list" else (start, stop)
        if len(wanted) < len(test.values):  # null matches the ads that hold no value
            steps += _FLIP, start, stop, _NOT, 0, 0
        for value in self._find(values, wanted, *span):
            if kind != "list" or len(steps) == 3:  # no ad has been flipped that could hold this
                steps += _FLIP, value, value + 1
            elif self._holders[value + 1] - self._holders[value] < self._many:
                steps += _ADD, value, value + 1
            else:
                steps += _PUSH, 0, 0, _FLIP, value, value + 1, _OR, 0, 0
        return steps + [_NOT, 0, 0] * test.is_negated

    def _find(self, values: Any, wanted: Sequence[Any], start: int, stop: int) -> set[int]:
        if len(wanted) > _FEW_VALUES and values is self._strings and start < stop:
            own = Strings(self._values.offsets[start : stop + 1], self._values.data)
            places = find_strings(own, pack_strings(wanted))
            return set((start + places[places >= 0]).tolist())
        found = ((bisect.bisect_left(values, one, start, stop), one) for one in wanted)
        return {at for at, one in found if at < stop and values[at] == one}


class _Bytes:
    """Strings, for `bisect`."""

    def __init__(self, strings: Strings) -> None:
        self._offsets, self._data = strings.offsets.data, strings.data.data

    def __getitem__(self, i: int) -> bytes:
        return self._data[self._offsets[i] : self._offsets[i + 1]].tobytes()


def _key_of(options: SearchOptions) -> bytes:
    """Empty for a `where` of odd types, which is never remembered.

    The auction is part of the key because it shares an array with the bitmap, which would otherwise
    be copied for each request.
    """
    try:
        return msgspec.msgpack.encode((options.where, options.boost_by, options.max_per))
    except (TypeError, ValueError, OverflowError, RecursionError):
        return b""


def _remember(known: dict[bytes, Longs], most: int, key: bytes, targeting: Longs) -> None:
    if len(known) >= most:
        known.clear()
    known[key] = targeting


def _comparable(value: str | float | bool) -> bytes | float:
    return normal_string(value).encode(errors="surrogatepass") if isinstance(value, str) else value


def _show(value: Scalar) -> str:
    return f"the number {value:g}" if isinstance(value, float) else show(value)


def _wrong_kind(option: str, name: str, kind: ColumnType, so: str) -> OptionError:
    word = "but" if so.startswith("it must") else "so"
    return OptionError(f"`{option}`: the column {show(name)} holds {_HOLDS[kind]}, {word} {so}")
