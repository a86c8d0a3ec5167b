"""The one reading of a weight, from a table's cell, from JSON or from Python."""

import math
import re
import reprlib
import unicodedata
from typing import Any, Literal, get_args

from model_store.inputs.rows import LARGEST_VALUE

DecimalMark = Literal[".", ","]
DECIMAL_MARKS: tuple[DecimalMark, ...] = get_args(DecimalMark)

_GAPS = " '’\xa0\u202f"  # these may separate thousands, as may the other of . and ,
_WITH_POINT = re.compile(rf"[1-9]\d?\d?([,{_GAPS}]\d\d\d)+(\.\d*)?", re.ASCII)
_WITH_COMMA = re.compile(rf"-?(\d+|[1-9]\d?\d?([.{_GAPS}]\d\d\d)+)(,\d+)?([eE][-+]?\d+)?", re.ASCII)
_AMOUNT = re.compile(r"([^\d\s.,+-]{0,4})\s?(\d(?:[\d.,'’\s]*\d)?)\s?([^\d\s]{0,4})")
_CURRENCY = re.compile(r"[A-Z]{3}|kr\.?|zł|Kč|Ft|lei|円|元")  # beside those that have a symbol
_TO_PLAIN = {".": str.maketrans("", "", f",{_GAPS}"), ",": str.maketrans(",", ".", f".{_GAPS}")}


def read_weight(given: Any, mark: DecimalMark | None = None) -> float | None:
    """A missing weight is 1. None if it is not a finite number of 0 or more.

    An export may write a number as a string. Only where the column's decimal `mark` is known may
    that be 1,234.5 or 1.234,5, since a lone cell cannot show what its comma means.
    """
    if given is None or (isinstance(given, str) and not given):
        return 1.0
    try:
        weight = float(given if mark is None else plain_number(given, mark))
    except (TypeError, ValueError, OverflowError):
        weight = math.nan
    return weight if 0 <= weight <= LARGEST_VALUE else None


def read_amount(cell: str | None, mark: DecimalMark) -> float | None:
    """A weight that may have a currency or a percent sign, as reports write it. 12% is 0.12."""
    if (weight := read_weight(cell, mark)) is not None:
        return weight
    if not (parts := _AMOUNT.fullmatch(cell or "")):
        return None
    before, number, after = parts.groups()
    unit = before or after
    is_currency = _CURRENCY.fullmatch(unit) or any(unicodedata.category(c) == "Sc" for c in unit)
    if (before and after) or not (is_currency or unit == "%"):
        return None
    weight = read_weight(number, mark)
    return weight / 100 if weight and unit == "%" else weight


def describe_bad_weight(given: object) -> str:
    return f"a weight must be a finite number, 0 or more, not {reprlib.repr(given)}"


def plain_number(cell: str, mark: DecimalMark) -> str:
    """As Python writes numbers, or else something that `float` refuses."""
    if mark == "," and ("." in cell or "," in cell):
        return cell.translate(_TO_PLAIN[","]) if _WITH_COMMA.fullmatch(cell) else ""
    return cell.translate(_TO_PLAIN["."]) if _WITH_POINT.fullmatch(cell) else cell
