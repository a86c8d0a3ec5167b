"""Tables of results, and their places in the docs."""

import argparse
import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks.environments import ROOT

PAGE = ROOT / "docs" / "benchmarks.md"


def docs_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--docs", action="store_true", help="rewrite its tables in docs/")
    return parser


def table(rows: Sequence[Sequence[str]]) -> str:
    header, *body = rows
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))


def hardware() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"Measured on {os.cpu_count()} cores of {names[0] if names else platform.machine()} with "
        f"{gib:.0f} GiB, under Python {platform.python_version()}.\n"
    )


def publish(sections: dict[str, str], to_docs: bool, page: Path = PAGE) -> None:
    """Print the sections and, if asked, put each between its markers in the page."""
    for name, text in (sections | {"hardware": hardware()}).items():
        print(text)
        if to_docs:
            start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
            before, _, rest = page.read_text().partition(start)
            page.write_text(before + start + text + rest[rest.index(end) :])
