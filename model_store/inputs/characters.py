"""What Unicode 14.0 says of each character, whichever version Python itself has.

Each Python knows more letters than the last, and so would find other words in the same text.
"""

import functools
import re
import sys
from pathlib import Path
from typing import NamedTuple


class Span(NamedTuple):
    start: int
    stop: int
    letter: str  # its class, as in `characters.txt`


@functools.cache
def character_spans() -> list[Span]:
    table = (Path(__file__).parents[1] / "characters.txt").read_text("ascii")
    points, letters = zip(*re.findall(r"([0-9A-F]+):([A-Z])", table), strict=True)
    starts = [int(point, 16) for point in points]
    return list(map(Span, starts, [*starts[1:], sys.maxunicode + 1], letters))


@functools.cache
def unassigned() -> re.Pattern[str]:
    """Matches and captures one character that Unicode 14.0 does not have."""
    spans = [span for span in character_spans() if span.letter == "U"]
    ranges = [f"{chr(start)}-{chr(stop - 1)}" for start, stop, _ in spans]
    low = [text for text in ranges if text[0] <= "\uffff"]
    # `re` tries the ranges above U+FFFF one by one, so only characters up there meet them.
    return re.compile(f"([{''.join(low)}\U00010000-\U0010ffff])(?<=[{''.join(ranges)}])")
