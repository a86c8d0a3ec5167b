"""Opening a command's MODEL, with its `--catalogue`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from model_store.disk.files import is_store
from model_store.errors import OptionError
from parabel.cli.flags import Command, flags
from trainer.catalogue.options import CatalogueOptions

if TYPE_CHECKING:
    from model_store.model.model_file import ModelFile

_OF_FILE = "types", "name_column"  # the others have the names of DATA's options


def catalogue_flags(command: Command, envvar: str | None = None) -> Command:
    return click.option(
        "--catalogue", type=Path, metavar="FILE", envvar=envvar, show_envvar=bool(envvar),
        help="Serve only the ads of this table. See `parabel catalogue --help`.",
    )(flags(CatalogueOptions, *_OF_FILE)(command))  # fmt: skip


def catalogue_reading(given: dict[str, Any]) -> dict[str, Any]:
    reading = {name: given[name] for name in _OF_FILE if given[name] is not None}
    if reading and given["catalogue"] is None:
        flag = next(iter(reading)).replace("_", "-")
        raise OptionError(f"--{flag} does nothing without --catalogue FILE")
    return reading


def open_served(path: Path, given: dict[str, Any], *, copy: bool = False) -> "ModelFile":
    """`--catalogue` takes the place of a store's own."""
    from model_store.store.ledger import open_model_or_store, open_version, read_ledger

    reading = catalogue_reading(given)
    if given["catalogue"] is None:
        return open_model_or_store(path, copy=copy)

    from parabel.catalogues import attach_catalogue, catalogue_options

    if is_store(path):
        model = open_version(path, read_ledger(path).current)
    else:
        model = open_model_or_store(path, copy=copy)
    return attach_catalogue(model, given["catalogue"], catalogue_options(reading), given["threads"])
