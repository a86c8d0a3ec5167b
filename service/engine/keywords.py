"""Words and phrases as people list them, in a blocklist or on a command line."""

import re

import msgspec

from model_store.errors import OptionError

# A label in brackets, a phrase in quotes, a comment, or what comes before a separator or comment.
# 1,5 is one word, and #8 is a size.
_ENTRY = re.compile(
    r"""(?x) [ ]*+ (?: (?: "?\[([^\[\]]*+)\]"? | "([^"]*+)" ) [ ]*+(?=[,;\t]|$|\#(?!\d))
    | \#(?!\d).* | ((?:[^,;\t#]|(?<=\d),(?=\d)|(?<![ ])\#|\#(?=\d))*+) )"""
)
_JSON = re.compile(r'\s*(\{|\[\s*("|$)|\[\s*\]\s*$)')
_ARGUMENT = re.compile(r'[ ]*+(?:"([^"]*+)"[ ]*+(?=,|$)|((?:[^,]|(?<=\d),(?=\d{3}(?!\d)))*+))')


def parse_blocklist(text: str) -> tuple[list[str], list[str]]:
    """The whole labels, which are written in brackets, and the words and phrases."""
    if _JSON.match(text):
        try:
            return [], msgspec.json.decode(text, type=list[str])
        except (msgspec.DecodeError, RecursionError):
            raise OptionError("it starts as JSON, but is not a list of strings") from None
    labels, keywords = [], []
    for line in text.splitlines():
        for label, quoted, plain in _ENTRY.findall(line):
            labels.append(label.strip())
            keywords.append((quoted or plain).strip())
    return list(filter(None, labels)), list(filter(None, keywords))


def split_argument(value: str) -> list[str]:
    """At line ends and commas, but for those in quotes or in a number such as 1,000."""
    entries = (
        quoted or plain for line in value.splitlines() for quoted, plain in _ARGUMENT.findall(line)
    )
    return list(filter(None, map(str.strip, entries)))
