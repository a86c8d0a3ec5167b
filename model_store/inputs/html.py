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
from model_store.inputs.page_data import structured_texts

# Every branch runs to the page's end if nothing closes it, so no character is scanned twice.
_TOKEN = re.compile(
    r"""(?sx) <!--(?:-?>|.*?(?:--!?>|\Z))
    | <(/?)([a-zA-Z][^\s/>]*+)((?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+)>?
    | <[!?/][^>]*+>?"""
)
_ATTRIBUTE = re.compile(r"""([^\s/=]++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""")
# Attributes with none of these cannot change an element's kind, so they need not be parsed.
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
_HIDDEN, _INERT = 1 << 7, 1 << 8  # unseen on purpose, so that a `main` inside is too
_BY_TAG = (
    dict.fromkeys(("button", "datalist", "select", "svg"), _UNSEEN)
    | {"dialog": _UNSEEN | _HIDDEN, "template": _UNSEEN | _INERT}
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
# React sends a part of the page late, in a hidden S:1, and moves it to the template B:1 or P:1.
_STREAMED = re.compile(r"(.*)([SBP]):([0-9a-f]+)")
# No stray end tag closes one of these, if its own is still to come.
_STURDY_ENDS = {name: re.compile(rf"(?i)</{name}(?![^\s/>])") for name in ("main", "table")}
_FEW_WORDS = 3  # a body as short as "Loading, please wait" is filled out from the metadata
_BANNER_IDS = ("header", "masthead", "site-header")


class _Tag(NamedTuple):
    name: str  # empty for a comment or a declaration
    is_end: bool
    attributes: str
    content: str  # of a title or a script


def page_text(page: str) -> str:
    """The title, description, headings and main text of an HTML page, in that order.

    Scripts, styles, hidden parts and navigation are dropped. Any string is taken, in linear time.
    """
    if not isinstance(page, str):
        raise DataError(f"a page must be a string, not {type(page).__name__}")
    reader = _read(page, is_lenient=False)
    if reader.has_lost_its_body():
        reader = _read(page, is_lenient=True)
    return " ".join(html.unescape(_ENDLESS_NUMBER.sub(" ", reader.text())).split())


def _read(page: str, is_lenient: bool) -> "_Reader":
    reader = _Reader(
        is_lenient, {name: len(end.findall(page)) for name, end in _STURDY_ENDS.items()}
    )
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
            content, at = page[at:stop] if name in ("title", "script") else "", stop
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
        return _UNSEEN | _HIDDEN | (kind & (_MAIN | _INERT))
    names = [given.get("id", ""), *given.get("class", "").split()]
    kind |= _NAVIGATION * any(map(_NAVIGATION_NAME.fullmatch, names))
    kind |= _BANNER * (names[0] in _BANNER_IDS)
    return kind | _BY_ROLE.get(given.get("role", ""), 0)


class _Reader:
    def __init__(self, is_lenient: bool, n_ends: dict[str, int]) -> None:
        """If it `is_lenient`, a hidden `main` is content, and so is what is around the first `h1`.

        `n_ends` counts the end tags of some elements in all of the page.
        """
        self._is_lenient, self._n_ends = is_lenient, n_ends
        self._has_h1 = self._has_main = False
        self._slots: dict[tuple[str, str], int] = {}  # the kinds around each of React's templates
        self._structured: list[str] = []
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
        elif name == "script" and "ld+json" in tag.attributes.lower():
            self._structured.append(tag.content)
        elif name not in _VOID and name not in _RAW_ENDS and not _closes_itself(tag.attributes):
            self._begin(name, _kind(tag))
            if ":" in tag.attributes and name in ("template", "div", "table", "tbody", "tr"):
                self._follow_stream(name, _attributes(tag.attributes).get("id", ""))

    def has_lost_its_body(self) -> bool:
        """As when a menu is never closed, or a script is to show the page."""
        return (self._has_h1 or self._has_main) and all(text.isspace() for _, text in self._pieces)

    def text(self) -> str:
        """Where the page marks its main text, the only other body text kept is an `h1`."""
        pieces = self._pieces
        if any(kinds & _MAIN and not text.isspace() for kinds, text in pieces):
            pieces = [piece for piece in pieces if piece[0] & (_MAIN | _TOP_HEADING)]
        description = next(filter(None, map(self._meta.get, _DESCRIPTIONS)), "")
        headings = "".join(text for kinds, text in pieces if kinds & _HEADING)
        body = "".join(text for kinds, text in pieces if not kinds & _HEADING)
        text = f"{self._title or self._meta.get('og:title', '')} {description} {headings} {body}"
        if len(f"{headings} {body}".split(None, _FEW_WORDS)) > _FEW_WORDS:
            return text
        said = [self._meta.get(name, "") for name in ("og:title", "twitter:title", *_DESCRIPTIONS)]
        said += (
            _TOKEN.sub(" ", one) for script in self._structured for one in structured_texts(script)
        )
        start = f" {text[:4096]} "  # so that the time stays linear
        return " ".join([text, *(one for one in dict.fromkeys(said) if f" {one} " not in start)])

    def _follow_stream(self, name: str, element_id: str) -> None:
        if (streamed := _STREAMED.fullmatch(element_id)) is None:
            return
        key = streamed[1], streamed[3]
        if name == "template" and streamed[2] != "S":
            self._slots[key] = self._open[-2][1]
        elif streamed[2] == "S" and self._open[-1][1] & _HIDDEN:
            self._open[-1] = name, self._slots.get(key, _MAIN * self._has_main)

    def _begin(self, name: str, kind: int) -> None:
        closed, fences = _IMPLIED_ENDS.get(name, ((), ()))
        if closed and (depth := self._deepest(closed)) and depth > self._deepest(fences):
            self._close_from(depth)
        if name == "h1" and not self._has_h1:
            self._has_h1 = True
            if self._is_lenient:
                self._open = [(outer, 0) for outer, _ in self._open]
        around = self._open[-1][1]
        if kind & _MAIN and not around & _INERT:
            self._has_main = True
            if self._is_lenient or not (kind | around) & _HIDDEN:  # even in what was never closed
                around, kind = 0, kind & ~(_UNSEEN | _HIDDEN)
        self._depths[name].append(len(self._open))
        self._open.append((name, around | kind))

    def _close(self, name: str) -> None:
        """It also closes what is open inside it. Any heading's end tag closes any heading."""
        if name in _HEADINGS and self._open[-1][0] in _HEADINGS:
            name = self._open[-1][0]
        if name in self._n_ends:
            self._n_ends[name] -= 1
        sturdy = tuple(
            other for other, n in self._n_ends.items() if n > 0 and name not in ("main", "template")
        )
        if (depths := self._depths.get(name)) and depths[-1] >= self._deepest(sturdy):
            self._close_from(depths[-1])

    def _close_from(self, depth: int) -> None:
        while len(self._open) > depth:
            self._depths[self._open.pop()[0]].pop()

    def _deepest(self, names: tuple[str, ...]) -> int:
        return max((depths[-1] for name in names if (depths := self._depths[name])), default=0)
