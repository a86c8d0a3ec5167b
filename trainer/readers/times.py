"""The one reading of a time: ISO 8601, a Unix time, or a date as reports write it.

A cell such as 01/02/2024 has two readings. Both are kept until another line rules one out.
"""

import functools
import math
import re
import reprlib
from array import array
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from model_store.errors import DataError, OptionError
from model_store.inputs.rows import is_missing
from model_store.kernels.arrays import Reals
from model_store.model.click_settings import DAY, EPOCH, HOUR
from model_store.model.clicks import EARLIEST, LATEST

Time = tuple[float, bool]  # seconds since 1970, and whether it had a zone. If not, it is as UTC.
Readings = tuple[Time | None, Time | None]

_UNREADABLE: Readings = None, None
_UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
_EXCEL_1970, _EXCEL_2119 = 25_569, 80_000  # in a spreadsheet's days
_NUMBER = re.compile(r"\d+(\.\d*)?([eE]\+?\d\d?)?", re.ASCII)
_COMPACT = re.compile(r"((?:19|20)\d{6})(\d\d|\d{4}|\d{6})?(?:\.0)?", re.ASCII)  # 20240131
_CLOCK = re.compile(
    r"(.+?)(?:[\s,:t]|at)+(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?"
    r"\s*(z|utc|gmt)?\s*(?:([-+])(\d\d?):?([0-5]\d)?)?"
)
_PADDING = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b")
_PLAIN_DATES = "%Y %m %d", *(
    f"{order} {year}" for order in ("%b %d", "%B %d", "%d %b", "%d %B") for year in ("%Y", "%y")
)  # fmt: skip
_FORMATS = "day-first, month-first, unix, excel, or a pattern such as '%d/%m/%Y %H:%M'"
_TIME_OF_DAY = re.compile(r"(?i)\d\d?:[\d:.]{2,15} ?([ap]m)?")
_ORDERS = {"day-first": True, "month-first": False}
_TWO_DIGITS_EACH = re.compile(r"\d\d-\d\d-\d\d")  # its year may be first, too


class Times(NamedTuple):
    seconds: Reals
    has_zones: bool
    is_day_first: bool | None  # None if no date had to say


class TimeColumn:
    """The times of a log's rows, in order."""

    def __init__(self, format: str | None) -> None:
        self._read, self._format = _choose_reader(format), format
        self._sides = array("d"), array("d")  # the day first or Unix, and the other reading
        self._is_ruled_out = [False, False]
        self._zoned: dict[bool, str] = {}  # an example of a cell with a zone, and of one without
        self._doubt: tuple[int, str] | None = None  # the first row whose readings differ
        self._last: tuple[str | None, Readings] = None, _UNREADABLE

    def skip(self) -> None:
        for side in self._sides:
            side.append(math.nan)

    def add(self, given: object) -> None:
        cell = given if isinstance(given, str) else "" if is_missing(given) else str(given)
        if cell != self._last[0]:
            self._last = cell, self._check(cell.strip())
        first, second = self._last[1]
        self._sides[0].append(first[0] if first else math.nan)
        self._sides[1].append(second[0] if second else math.nan)

    def finish(self, place: Callable[[int], str], was_day_first: bool | None) -> Times:
        """`place` names a row. If no line shows whether the day is first, an earlier log does."""
        is_date = self._doubt is not None and not _NUMBER.fullmatch(self._doubt[1])
        if is_date and was_day_first is not None and not any(self._is_ruled_out):
            self._is_ruled_out[was_day_first] = True
        if self._doubt and not any(self._is_ruled_out):
            row, cell = self._doubt
            one, other = (f"{np.datetime64(int(side[row]), 's')}"[:10] for side in self._sides)
            formats = "day-first or month-first"
            if _NUMBER.fullmatch(cell):
                formats = "unix or " + ("'%Y%m%d%H'" if _COMPACT.fullmatch(cell) else "excel")
            raise DataError(
                f"{place(row)}: the time {cell!r} may be {one} or {other}, and no other line "
                f"shows which; give --time-format {formats}"
            )
        is_day_first = self._is_ruled_out[1] if is_date else _ORDERS.get(str(self._format).lower())
        seconds = np.frombuffer(self._sides[self._is_ruled_out[0]])
        return Times(seconds, True in self._zoned, is_day_first)

    def _check(self, cell: str) -> Readings:
        first, second = readings = self._read(cell)
        if first is None and second is None:
            if not cell:
                raise DataError("it has no time; to use no times, give --time-column ''")
            if _TIME_OF_DAY.fullmatch(cell):
                raise DataError(
                    f"the time {cell!r} has no date; name its column with --time-column"
                )
            wanted = (
                f"as {self._format!r}" if self._format else "as a date, ISO 8601 or a Unix time"
            )
            raise DataError(
                f"cannot read the time {reprlib.repr(cell)} {wanted}; correct it, or give "
                f"--time-format with {_FORMATS}"
            )
        if first != second:
            self._doubt = self._doubt or (len(self._sides[0]), cell)
            self._is_ruled_out[0] |= first is None
            self._is_ruled_out[1] |= second is None
            if all(self._is_ruled_out):
                raise DataError(
                    f"the time {cell!r} has its day and month the other way round from earlier "
                    "lines; write all times in one way"
                )
        self._zoned.setdefault(readings[first is None][1], cell)  # type: ignore[index]
        if len(self._zoned) > 1:
            raise DataError(
                f"time zones are mixed: {self._zoned[True]!r} has one, and {self._zoned[False]!r} "
                "has none; give every time a zone, or none of them"
            )
        return readings


def _choose_reader(format: str | None) -> Callable[[str], Readings]:
    if format is None:
        return _read_any
    if "%" in format:
        try:
            datetime.strptime(_UTC_EPOCH.strftime(format), format)
        except (ValueError, re.error) as error:
            raise OptionError(f"`time_format`: {error}") from None
        if not re.search("%[YyGcx]", format):
            raise OptionError("`time_format`: the pattern has no year, which is %Y")
    readers: dict[str, Callable[[str], Time | None]] = {
        "day-first": lambda cell: _read_any(cell)[0],
        "month-first": lambda cell: _read_any(cell)[1],
        "unix": lambda cell: _read_unix(float(cell)) if _NUMBER.fullmatch(cell) else None,
        "excel": lambda cell: _read_excel(float(cell)) if _NUMBER.fullmatch(cell) else None,
    }
    if "%" not in format and format.lower() not in readers:
        raise OptionError(f"`time_format`: {format[:40]!r} is none of {_FORMATS}")
    read = readers.get(format.lower(), functools.partial(_read_pattern, format))
    return lambda cell: (time := read(cell), time)


def _read_any(cell: str) -> Readings:
    if _NUMBER.fullmatch(cell):
        return _read_number(cell)
    try:
        time = _time_of(datetime.fromisoformat(cell))
    except ValueError:
        return _read_written(cell.lower()) if len(cell) < 80 else _UNREADABLE
    return time, time


def _read_number(cell: str) -> Readings:
    number, compact = float(cell), _COMPACT.fullmatch(cell)
    unix = _read_unix(number)
    if compact:
        clock = compact[2] or ""
        date = _read_pattern("%Y%m%d %H%M%S", f"{compact[1]} {clock:0<6}")
        return (unix, date) if len(clock) == 2 else (date, date)
    if _EXCEL_1970 <= number < _EXCEL_2119 and (date := _read_excel(number)):
        return unix, (date[0], True)
    return unix, None


def _read_unix(number: float) -> Time | None:
    """In seconds, or in thousandths, millionths or billionths of one, going by its size."""
    unit = next((unit for unit in (1, 1e3, 1e6, 1e9) if number < 1e11 * unit), None)
    return (number / unit, True) if unit else None


def _read_excel(days: float) -> Time | None:
    return (round((days - _EXCEL_1970) * DAY, 3), False) if days < 1e6 else None


def _read_written(cell: str) -> Readings:
    seconds, has_zone = 0.0, False
    if clock := _CLOCK.fullmatch(cell):
        cell, hour, minute, second, half, utc, sign, zone_hours, zone_minutes = clock.groups("")
        hours, seconds = int(hour), float(second.replace(",", ".") or 0)
        if hours > (12 if half else 23) or int(minute) > 59 or seconds >= 61:
            return _UNREADABLE
        seconds += HOUR * (hours % 12 + 12 * (half == "p") if half else hours) + 60 * int(minute)
        offset = HOUR * int(zone_hours or 0) + 60 * int(zone_minutes or 0)
        seconds, has_zone = seconds + (offset if sign == "-" else -offset), bool(utc or sign)
    first, other = (date and _in_range(date[0] + seconds, has_zone) for date in _read_date(cell))
    return first, other


@functools.lru_cache(maxsize=2**12)
def _read_date(cell: str) -> Readings:
    """With the day first, and with the month first. Where dots separate them, the day is first."""
    if _TWO_DIGITS_EACH.fullmatch(cell):
        return _UNREADABLE
    parts = " ".join(re.findall(r"[^\W\d_]+|\d+", _PADDING.sub("", cell)))

    def read(*patterns: str) -> Time | None:
        return next(filter(None, (_read_pattern(pattern, parts) for pattern in patterns)), None)

    if plain := read(*_PLAIN_DATES):
        return plain, plain
    day_first = read("%d %m %Y", "%d %m %y")
    return day_first, day_first if "." in cell else read("%m %d %Y", "%m %d %y")


def _read_pattern(pattern: str, cell: str) -> Time | None:
    try:
        return _time_of(datetime.strptime(cell, pattern))
    except ValueError:
        return None


def _time_of(time: datetime) -> Time | None:
    has_zone = time.tzinfo is not None
    return _in_range((time - (_UTC_EPOCH if has_zone else EPOCH)).total_seconds(), has_zone)


def _in_range(seconds: float, has_zone: bool) -> Time | None:
    return (seconds, has_zone) if EARLIEST <= seconds < LATEST else None
