"""The page at `/`: one document, whose policy lets nothing run but its own script and style."""

import base64
import hashlib
from importlib.resources import files
from string import Template
from typing import NamedTuple

# They are joined in this order. The last starts the page, so all else is defined by then.
_SCRIPTS = "shared", "pastes", "request", "server", "display", "events"


class Page(NamedTuple):
    html: str
    headers: dict[str, str]


def load_page() -> Page:
    html, style = _read("page.html"), _read("page.css")
    script = "\n".join(_read(f"scripts/{name}.js") for name in _SCRIPTS)
    policy = (
        "default-src 'none'",
        f"script-src {_hash_source(script)}",
        f"style-src {_hash_source(style)}",
        "connect-src 'self'",
        "img-src data:",  # an empty icon, so that browsers do not ask for /favicon.ico
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
        "require-trusted-types-for 'script'",  # no string can become markup
    )
    headers = {
        "content-security-policy": "; ".join(policy),
        "x-content-type-options": "nosniff",
        "cache-control": "no-cache",
    }
    return Page(Template(html).substitute(style=style, script=script), headers)


def _read(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
