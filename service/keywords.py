"""Words and phrases as people list them, in a blocklist or on a command line."""

import re

# A label in brackets, a phrase in quotes, or what comes before a separator. 1,000 is one word.
_ENTRY = re.compile(
    r"""(?x) [ ]*+ (?: "?\[([^\[\]]*+)\]"?[ ]*+(?=[,;\t]|$) | "([^"]*+)"[ ]*+(?=[,;\t]|$)
    | ((?:[^,;\t]|(?<=\d),(?=\d))*+) )"""
)


def parse_keywords(text: str) -> tuple[list[str], list[str]]:
    """The whole labels, which are written in brackets, and the words and phrases.

    Entries are parted by line ends, commas, semicolons or tabs. `# ` starts a line of comment.
    """
    labels, keywords = [], []
    for line in text.splitlines():
        if line.split(None, 1)[:1] != ["#"]:
            for label, quoted, plain in _ENTRY.findall(line):
                labels.append(label.strip())
                keywords.append((quoted or plain).strip())
    return list(filter(None, labels)), list(filter(None, keywords))
