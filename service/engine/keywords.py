"""Words and phrases as people list them, in a blocklist or on a command line."""

import re
from collections.abc import Sequence

import msgspec

from model_store.errors import OptionError
from service.engine.keyword_report import read_report

# A label in brackets, a phrase in quotes, a comment, or what comes before a separator or comment.
# 1,5 is one word, and #8 is a size.
_ENTRY = re.compile(
    r"""(?x) [ ]*+ (?: (?: "?-?\[([^\[\]]*+)\]"? | "([^"]*+)" ) [ ]*+(?=[,;\t]|$|\#(?!\d))
    | \#(?!\d).* | ((?:[^,;\t#]|(?<=\d),(?=\d)|(?<![ ])\#|\#(?=\d))*+) )"""
)
_JSON = re.compile(r'\s*(\{|\[\s*("|$)|\[\s*\]\s*$)')
_ARGUMENT = re.compile(
    r"""(?x) [ ]*+ (?: "([^"]*+)" [ ]*+(?=,|$)
    | ( -?\[[^\[\]"']*+\] [ ]*+(?=,|$) | (?:[^,]|(?<=\d),(?=\d{3}(?!\d)))*+ ) )"""
)
_EXACT = re.compile(r'\s*+"?-?\[([^\[\]]++)\]"?\s*+')  # ad platforms put a minus before it


def parse_blocklist(text: str) -> tuple[list[str], list[str]]:
    """The whole labels, which are written in brackets, and the words and phrases."""
    if _JSON.match(text):
        try:
            return part_exact(msgspec.json.decode(text, type=list[str]))
        except (msgspec.DecodeError, RecursionError):
            raise OptionError("it starts as JSON, but is not a list of strings") from None
    if (reported := read_report(text)) is not None:
        return part_exact(reported)
    labels, keywords = [], []
    for line in text.splitlines():
        for label, quoted, plain in _ENTRY.findall(line):
            labels.append(label.strip())
            keywords.append((quoted or plain).strip())
    return list(filter(None, labels)), list(filter(None, keywords))


def part_exact(entries: Sequence[str]) -> tuple[list[str], list[str]]:
    """What stands in brackets, which is a whole label, and the other entries."""
    labels, keywords = [], []
    for entry in entries:
        if "[" in entry and (exact := _EXACT.fullmatch(entry)):
            labels.append(exact[1].strip())
        else:
            keywords.append(entry)
    return labels, keywords


def split_argument(value: str) -> list[str]:
    """Split at line ends and commas, except for commas in quotes, brackets or numbers (1,000)."""
    entries = (
        quoted or plain for line in value.splitlines() for quoted, plain in _ARGUMENT.findall(line)
    )
    return list(filter(None, map(str.strip, entries)))
