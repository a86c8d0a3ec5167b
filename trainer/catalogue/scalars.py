"""Reading one cell as a number, a boolean or a string. Each gives None if it is no such thing."""

import math
import re
from typing import Any

from model_store.catalogue.values import normal_string
from trainer.readers.row_labels import spell_label
from trainer.readers.weights import DecimalMark, plain_number

_TRUE = "true", "yes", "wahr", "vrai", "verdadero", "vero", "waar"  # as spreadsheets write them
_FALSE = "false", "no", "falsch", "faux", "falso", "onwaar"
BOOLEAN_WORDS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
_BOOLEANS = BOOLEAN_WORDS | {"1": True, "y": True, "t": True, "0": False, "n": False, "f": False}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_CURRENCY = r"[A-Z]{0,2}[$£¥\u20a0-\u20c0]"  # the last are € and the other currency signs
_AMOUNT = re.compile(rf"(-?)(?:({_CURRENCY})\s*([-\d.,' ]+)|([\d.,' ]+?)\s*({_CURRENCY}))")


def split_amount(cell: Any) -> tuple[str, str] | None:
    """The currency sign and the number of a cell such as `$0.31` or `0,31 €`."""
    if type(cell) is not str or len(cell) > 40 or not (match := _AMOUNT.fullmatch(cell)):
        return None
    return match[2] or match[5], match[1] + (match[3] or match[4])


def is_number(cell: str, mark: DecimalMark) -> bool:
    return _NUMBER.fullmatch(plain_number(cell, mark)) is not None


def read_number(cell: Any, mark: DecimalMark) -> float | None:
    if type(cell) is str:
        cell = float(plain_number(cell, mark)) if is_number(cell, mark) else None
    is_finite = type(cell) in (int, float) and abs(cell) < 1e308 and math.isfinite(cell)
    return float(cell) if is_finite else None


def read_boolean(cell: Any) -> bool | None:
    return _BOOLEANS.get(str(cell).casefold().removesuffix(".0"))


def read_string(cell: Any) -> str | None:
    if type(cell) is str:
        return normal_string(cell.strip().encode(errors="replace").decode())
    if type(cell) in (int, float):
        return spell_label(cell) if abs(cell) < 2**53 and cell % 1 == 0 else str(cell)
    return str(cell).lower() if type(cell) is bool else None
