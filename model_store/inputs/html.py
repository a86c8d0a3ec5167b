"""The text of a landing page: its title, description, headings and main text.

It reads tags in one pass and builds no tree. A parser that follows the HTML standard takes
quadratic time or worse on markup that is deeply nested or badly closed.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from model_store.errors import DataError

# Every branch runs to the page's end if nothing closes it, so no character is scanned twice.
_TOKEN = re.compile(
    r"""(?sx) <!--(?:-?>|.*?(?:--!?>|\Z))
    | <(/?)([a-zA-Z][^\s/>]*+)((?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+)>?
    | <[!?/][^>]*+>?"""
)
_ATTRIBUTE = re.compile(r"""([^\s/=]++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""")
_TELLING = re.compile(r"hidden|none|nav|foot|side|bread|cookie|role|menu|cky|gdpr|onetrust|head")
_HIDING_STYLE = re.compile(r"display\s*+:\s*+none|visibility\s*+:\s*+hidden")
_ENDLESS_NUMBER = re.compile(r"&#[0-9]{20,};?")  # which `int` would refuse

# Their content is not markup. A title that is never closed must not take the whole page.
_RAW_ENDS = {
    name: re.compile(rf"(?i)</{name}(?![^\s/>])")
    for name in ("script", "style", "textarea", "iframe", "noscript", "noembed", "noframes")
} | {"title": re.compile(r"(?i)<(?:/title|/head|body|meta|link|script|style|h1|div|p)(?![^\s/>])")}
_VOID = frozenset([
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track",
    "wbr",
])  # fmt: skip
_INLINE = frozenset([
    "a", "abbr", "b", "em", "font", "i", "mark", "small", "span", "strong", "sub", "sup", "u",
    "wbr",
])  # fmt: skip
# End tags that may be left out: what a start tag closes, unless one of the others is open inside.
_IMPLIED_ENDS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = (
    dict.fromkeys(
        ("article", "div", "h1", "h2", "h3", "main", "ol", "p", "section", "table", "ul"),
        (("p",), ("button", "table", "template")),
    )
    | dict.fromkeys(("td", "th"), (("td", "th"), ("table",)))
    | dict.fromkeys(("dd", "dt"), (("dd", "dt"), ("dl",)))
    | {"tr": (("tr",), ("table",)), "li": (("li",), ("menu", "ol", "ul"))}
)
_HEADINGS = frozenset(["h1", "h2", "h3", "h4", "h5", "h6"])
_DESCRIPTIONS = ("description", "og:description", "twitter:description")

# What an element makes of the text in it.
_UNSEEN, _NAVIGATION, _BANNER, _MAIN, _ARTICLE, _HEADING, _TOP_HEADING = (1 << i for i in range(7))
_BY_TAG = (
    dict.fromkeys(("button", "datalist", "dialog", "select", "svg", "template"), _UNSEEN)
    | dict.fromkeys(("aside", "footer", "menu", "nav"), _NAVIGATION)
    | dict.fromkeys(_HEADINGS, _HEADING)
    | dict.fromkeys(("article", "section"), _ARTICLE)
    | {"header": _BANNER, "main": _MAIN, "h1": _HEADING | _TOP_HEADING}
)
_BY_ROLE = dict.fromkeys(
    ("complementary", "contentinfo", "dialog", "menu", "menubar", "navigation", "search"),
    _NAVIGATION,
) | {"alertdialog": _NAVIGATION, "banner": _BANNER, "main": _MAIN}
# Whole ids and classes.
_NAVIGATION_NAME = re.compile(
    r"""(?x) breadcrumbs? | sidebar | (?:site-|main-)?(?:footer|nav|navbar|navigation)
    | (?:main|nav|site|top)-menu
    | (?:cookies?|cky|gdpr|onetrust)[-_]?(?:banner|bar|consent|law|notice|popup)
      [-0-9_a-z\x80-\U0010ffff]*+"""
)
_BANNER_IDS = ("header", "masthead", "site-header")


class _Tag(NamedTuple):
    name: str  # empty for a comment or a declaration
    is_end: bool
    attributes: str
    content: str  # of a title


def page_text(page: str) -> str:
    """The title, description, headings and main text of an HTML page, in that order.

    Scripts, styles, hidden parts and navigation are dropped. Any string is taken, in linear time.
    """
    if not isinstance(page, str):
        raise DataError(f"a page must be a string, not {type(page).__name__}")
    reader = _read(page, trusts_h1=False)
    if reader.has_lost_its_body():
        reader = _read(page, trusts_h1=True)
    return " ".join(html.unescape(_ENDLESS_NUMBER.sub(" ", reader.text())).split())


def _read(page: str, trusts_h1: bool) -> "_Reader":
    reader = _Reader(trusts_h1)
    for text, tag in _tokens(page):
        if text:
            reader.add_text(text)
        if tag.name:
            reader.add_tag(tag)
    return reader


def _tokens(page: str) -> Iterator[tuple[str, _Tag]]:
    """Each tag, with the text before it."""
    at = 0
    while match := _TOKEN.search(page, at):
        text, at, content = page[at : match.start()], match.end(), ""
        slash, name, attributes = match.groups("")
        name = name.lower() if name.isascii() else name  # the same in every version of Unicode
        if name in _RAW_ENDS and not slash and not _closes_itself(attributes):
            end = _RAW_ENDS[name].search(page, at)
            stop = end.start() if end else len(page)
            content, at = page[at:stop] if name == "title" else "", stop
        yield text, _Tag(name, bool(slash), attributes, content)
    yield page[at:], _Tag("", False, "", "")


def _attributes(source: str) -> dict[str, str]:
    pairs = _ATTRIBUTE.findall(source)
    return {name.lower(): "".join(value) for name, *value in reversed(pairs)}


def _closes_itself(attributes: str) -> bool:
    """As `<svg/>` does, but not `<a href=/tools/>`."""
    return attributes == "/" or attributes.endswith((" /", '"/', "'/"))


def _kind(tag: _Tag) -> int:
    kind = _BY_TAG.get(tag.name, 0)
    if tag.name in ("html", "body") or not _TELLING.search(tag.attributes.lower()):
        return kind  # a script shows a page that starts hidden
    given = _attributes(tag.attributes.lower())
    if "hidden" in given or _HIDING_STYLE.search(given.get("style", "")):
        return _UNSEEN
    names = [given.get("id", ""), *given.get("class", "").split()]
    kind |= _NAVIGATION * any(map(_NAVIGATION_NAME.fullmatch, names))
    kind |= _BANNER * (names[0] in _BANNER_IDS)
    return kind | _BY_ROLE.get(given.get("role", ""), 0)


class _Reader:
    def __init__(self, trusts_h1: bool) -> None:
        """If it `trusts_h1`, what is around the first `h1` is content, whatever it says it is."""
        self._trusts_h1, self._has_h1 = trusts_h1, False
        self._open = [("", 0)]  # elements, each with the kinds of itself and those around it
        self._depths: defaultdict[str, list[int]] = defaultdict(list)  # of the open ones, by name
        self._title, self._meta = "", dict[str, str]()
        self._pieces: list[tuple[int, str]] = []
        self._is_joined = self._has_closed = False

    def add_text(self, text: str) -> None:
        kinds = self._open[-1][1]
        is_banner = kinds & _BANNER and not kinds & (_MAIN | _ARTICLE | _TOP_HEADING)
        if not (kinds & (_UNSEEN | _NAVIGATION) or is_banner):
            self._pieces.append((kinds, text if self._is_joined else " " + text))
        self._is_joined, self._has_closed = True, False

    def add_tag(self, tag: _Tag) -> None:
        """`<b>d</b>rill` is one word, and `<a>saw</a><a>drill</a>` two."""
        name = tag.name
        self._is_joined &= name in _INLINE and (tag.is_end or not self._has_closed)
        self._has_closed = tag.is_end
        if tag.is_end:
            self._close(name)
        elif name == "meta":
            given = _attributes(tag.attributes)
            if content := given.get("content", "").strip():
                self._meta.setdefault(given.get("name", given.get("property", "")).lower(), content)
        elif name == "title" and not self._open[-1][1] & _UNSEEN:  # an SVG has titles, too
            self._title = self._title or tag.content.strip()
        elif name not in _VOID and name not in _RAW_ENDS and not _closes_itself(tag.attributes):
            self._begin(name, _kind(tag))

    def has_lost_its_body(self) -> bool:
        """As when a menu is never closed, or a script is to show the page."""
        return self._has_h1 and all(text.isspace() for _, text in self._pieces)

    def text(self) -> str:
        """Where the page marks its main text, the only other body text kept is an `h1`."""
        pieces = self._pieces
        if any(kinds & _MAIN and not text.isspace() for kinds, text in pieces):
            pieces = [piece for piece in pieces if piece[0] & (_MAIN | _TOP_HEADING)]
        description = next(filter(None, map(self._meta.get, _DESCRIPTIONS)), "")
        headings = "".join(text for kinds, text in pieces if kinds & _HEADING)
        body = "".join(text for kinds, text in pieces if not kinds & _HEADING)
        return f"{self._title or self._meta.get('og:title', '')} {description} {headings} {body}"

    def _begin(self, name: str, kind: int) -> None:
        closed, fences = _IMPLIED_ENDS.get(name, ((), ()))
        if closed and (depth := self._deepest(closed)) and depth > self._deepest(fences):
            self._close_from(depth)
        if name == "h1" and not self._has_h1:
            self._has_h1 = True
            if self._trusts_h1:
                self._open = [(outer, 0) for outer, _ in self._open]
        around = 0 if kind & _MAIN else self._open[-1][1]  # even inside what was never closed
        self._depths[name].append(len(self._open))
        self._open.append((name, around | kind))

    def _close(self, name: str) -> None:
        """It also closes what is open inside it. Any heading's end tag closes any heading."""
        if name in _HEADINGS and self._open[-1][0] in _HEADINGS:
            name = self._open[-1][0]
        if depths := self._depths.get(name):
            self._close_from(depths[-1])

    def _close_from(self, depth: int) -> None:
        while len(self._open) > depth:
            self._depths[self._open.pop()[0]].pop()

    def _deepest(self, names: tuple[str, ...]) -> int:
        return max((depths[-1] for name in names if (depths := self._depths[name])), default=0)
