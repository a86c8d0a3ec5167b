"""Opening a command's MODEL, with its `--catalogue`."""

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from model_store.errors import OptionError, ParabelError
from parabel.cli.flags import Command, flags
from parabel.cli.sections import FIRST, Flag
from trainer.catalogue.options import CatalogueOptions

if TYPE_CHECKING:
    from model_store.model.model_file import ModelFile

_SECTION = "Reading the catalogue"
_UNPREFIXED = "types", "name_column"
_PREFIXED = "label-column", "format", "encoding", "sheet"  # since DATA has options of these names
_READING_NAMES = (*_UNPREFIXED, *(f"catalogue_{flag.replace('-', '_')}" for flag in _PREFIXED))


def catalogue_flag(section: str = FIRST, envvar: str | None = None) -> Callable[[Command], Command]:
    return click.option(
        "--catalogue", type=Path, metavar="FILE", envvar=envvar, show_envvar=bool(envvar),
        cls=Flag, section=section, once=True,
        help="Use only the ads in this table. See `parabel catalogue --help`.",
    )  # fmt: skip


def catalogue_reading_flags(command: Command) -> Command:
    for flag in reversed(_PREFIXED):
        help = f"The same as --{flag} of `parabel catalogue`."
        command = click.option(f"--catalogue-{flag}", cls=Flag, section=_SECTION, help=help)(
            command
        )
    return flags(CatalogueOptions, *_UNPREFIXED, section=_SECTION)(command)


def catalogue_reading(given: dict[str, Any]) -> dict[str, Any]:
    """The options of `catalogue_reading_flags` that were given, without their prefix."""
    used = [name for name in _READING_NAMES if given[name] is not None]
    if used and given["catalogue"] is None:
        raise OptionError(f"--{used[0].replace('_', '-')} does nothing without --catalogue FILE")
    return {name.removeprefix("catalogue_"): given[name] for name in used}


@contextlib.contextmanager
def prefixing_flags() -> Iterator[None]:
    """Where an error about the catalogue suggests `--format`, make it say `--catalogue-format`."""
    try:
        yield
    except ParabelError as error:
        message = re.sub(f" --({'|'.join(_PREFIXED)})", r" --catalogue-\1", str(error))
        raise type(error)(message) from None


def open_with_catalogue(path: Path, given: dict[str, Any], *, copy: bool = False) -> "ModelFile":
    """`--catalogue` takes the place of a store's own."""
    from model_store.store.opening import open_model_or_store, open_plain

    reading = catalogue_reading(given)
    if given["catalogue"] is None:
        return open_model_or_store(path, copy=copy, key=given.get("key"))

    from parabel.catalogues import attach_catalogue, catalogue_options

    model = open_plain(path, copy=copy, key=given.get("key"))
    with prefixing_flags():
        options = catalogue_options(reading)
        return attach_catalogue(model, given["catalogue"], options, given["threads"])
