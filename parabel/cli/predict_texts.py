"""The texts and pages that `parabel predict` reads, other than with `--input`."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import click

from model_store.errors import DataError, OptionError


def read_pages(arguments: tuple[str, ...], encoding: str | None) -> Iterator[str]:
    """Each argument is a page's file or its markup. With none, standard input is one page."""
    from w3lib.encoding import html_body_declared_encoding, read_bom

    def decode(data: bytes, place: str) -> str:
        named = read_bom(data)[0] or encoding or html_body_declared_encoding(data)
        return _decode(data, place, named or "utf-8", "name its --encoding")

    if not arguments:
        yield decode(_input().read(), "standard input")
    for argument in arguments:
        if os.path.exists(argument) and not Path(argument).is_dir():  # noqa: PTH110
            yield decode(Path(argument).read_bytes(), argument)
        elif "<" in argument:
            yield argument
        else:
            raise DataError(f"{argument}: with --html it must be a file or markup, and is neither")


def read_input_lines() -> Iterator[str]:
    lines = _input()
    if lines.isatty():
        click.echo("Type one text a line, and Ctrl-D to end.", err=True)
    for number, line in enumerate(lines, 1):
        yield _decode(line, f"standard input, line {number}").rstrip("\r\n")


def _input() -> BinaryIO:
    if not sys.stdin:
        raise DataError("standard input is closed; give the texts as arguments")
    return sys.stdin.buffer


def _decode(data: bytes, place: str, encoding: str = "utf-8", cure: str = "convert it") -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise DataError(f"{place}: it is not {encoding.upper()}; {cure}") from None
    except LookupError:
        raise OptionError(f"--encoding {encoding!r} is not a known text encoding") from None
