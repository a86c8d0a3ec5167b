"""Printing results."""

import sys
from collections.abc import Iterable, Sequence

import click
import msgspec


def printable(text: str) -> str:
    """Users' text on one line, with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def print_notice(message: str) -> None:
    click.echo(printable(message), sys.stderr)  # progress bars redirect this, and draw below it


def print_warning(message: object) -> None:
    print_notice(f"warning: {message}")


def print_json(value: object) -> None:
    click.echo(msgspec.json.encode(value))


def print_table(rows: Iterable[Sequence[str]]) -> None:
    """The first column to the left, and the others to the right."""
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for first, *others in table:
        cells = (cell.rjust(width) for cell, width in zip(others, widths[1:], strict=True))
        click.echo("  ".join([first.ljust(widths[0]), *cells]))


def megabytes(n_bytes: int) -> str:
    return f"{n_bytes / 1e6:,.1f} MB" if n_bytes >= 100_000 else f"{n_bytes / 1e3:.1f} kB"
