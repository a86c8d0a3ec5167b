"""Building a page. A plain string is always text; only `Html` is markup."""

import html
import importlib.resources
from collections.abc import Collection, Iterable, Sequence

_VOID = "img", "meta"
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Html(str):
    """Markup that this module made."""


def tag(element: str, /, *children: str, **attributes: str) -> Html:
    """`class_` stands for `class`, and `aria_label` for `aria-label`."""
    opening = element + "".join(
        f' {name.rstrip("_").replace("_", "-")}="{html.escape(value)}"'
        for name, value in attributes.items()
    )
    inside = "".join(child if isinstance(child, Html) else html.escape(child) for child in children)
    return Html(f"<{opening}>" if element in _VOID else f"<{opening}>{inside}</{element}>")


def table(rows: Iterable[Sequence[str]], marked: Collection[int] = ()) -> Html:
    """The first row is the header. `marked` rows, counted from the next, stand out."""
    header, *body = rows
    lines = (
        tag(
            "tr",
            *(tag("td", cell) for cell in row),
            **({"class_": "marked"} if i in marked else {}),
        )
        for i, row in enumerate(body)
    )
    head = tag("thead", tag("tr", *(tag("th", cell, scope="col") for cell in header)))
    return tag("div", tag("table", head, tag("tbody", *lines)), class_="scrolls", tabindex="0")


def section(title: str, note: str, *parts: Html) -> Html:
    """The parts stand side by side where there is room."""
    return tag("section", tag("h2", title), tag("p", note), tag("div", *parts, class_="parts"))


def page(title: str, summary: str, sections: Iterable[Html]) -> str:
    style = importlib.resources.files(__package__).joinpath("report.css").read_text("utf-8")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", title),
        tag("style", Html(style)),
    )
    body = tag("body", tag("header", tag("h1", title), tag("p", summary)), tag("main", *sections))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"
