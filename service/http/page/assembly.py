"""The page at `/`: one document, whose policy lets nothing run but its own script and style."""

import base64
import hashlib
from importlib.resources import files
from string import Template
from typing import NamedTuple


class Page(NamedTuple):
    html: str
    headers: dict[str, str]


def load_page() -> Page:
    html, style, script = (
        (files(__package__) / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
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


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
