"""`parabel catalogue`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from model_store.errors import OptionError
from parabel.cli.flags import RUNNING, flags, json_flag, take
from parabel.cli.output import print_json, print_table, printable
from parabel.cli.publish import TurnedDownError, say_waiting
from parabel.cli.sections import Flag, SectionedCommand
from parabel.options import Resources
from trainer.catalogue.options import CatalogueOptions

if TYPE_CHECKING:
    from model_store.catalogue.catalogue import Catalogue
    from model_store.store.storage.contract import Storage
    from parabel.catalogues import Outcome

_NO_CATALOGUE: dict[str, Any] = {"catalogue_id": None, "n_ads": 0, "n_new": 0, "columns": {}}

_file_flag = partial(click.option, type=Path, metavar="FILE", cls=Flag, once=True)


@click.command(cls=SectionedCommand)
@click.argument("store", type=Path)
@_file_flag("--set", help="Replace the catalogue with these ads.")
@_file_flag("--upsert", help="Add ads, or change just the columns that FILE has.")
@_file_flag("--remove", help="Remove ads: FILE has a column `label`, or one label on each line.")
@click.option("--undo", is_flag=True, help="Go back to before the last change.")
@click.option("--clear", is_flag=True, help="Drop the catalogue, and serve all the model's labels.")
@click.option("--force", is_flag=True, help="Allow a change that takes away over half of the ads.")
@json_flag
@flags(CatalogueOptions, section="Reading FILE")
@flags(Resources, section=RUNNING)
def catalogue(store: Path, force: bool, as_json: bool, threads: int | None, **given: Any) -> None:
    """Change or describe the catalogue: the ads that STORE may serve.

    FILE is a table with the columns `label`, `name`, `negative_keywords` and any attributes, such
    as `bid`. Only `label` is needed. Servers of STORE follow within a second or two, with no
    training. If a change would take away more than half of the ads, nothing changes and the exit
    status is 3.
    """
    actions = [name for name in ("set", "upsert", "remove", "undo", "clear") if given[name]]
    if len(actions) > 1:
        raise OptionError(f"--{actions[0]} and --{actions[1]} are two changes; make one at a time")
    action, reading = next(iter(actions), None), take(given, CatalogueOptions)
    unused = [name for name, value in reading.items() if value is not None]
    if unused and action in (None, "undo", "clear"):
        raise OptionError(f"--{unused[0].replace('_', '-')} does nothing without a FILE to read")

    from model_store.catalogue.live_model import catalogue_of
    from model_store.store.opening import open_current
    from model_store.store.storage.places import storage_at
    from parabel.cli.progress import announce_compiling

    announce_compiling()
    storage, summary, current = storage_at(store), "", None
    if action in ("set", "upsert", "remove"):
        outcome = change_ads(storage, action, given[action], reading, threads, force)
        summary, current = _summarise(outcome, action), outcome.catalogue
    else:
        if action is not None:
            _undo_or_clear(storage, action, threads)
        current = catalogue_of(open_current(storage, is_checked=True)[1])
    if as_json:
        print_json(current.info if current else _NO_CATALOGUE)
        return
    click.echo(summary, nl=bool(summary))
    _describe(storage, current)


def change_ads(
    store: "Storage",
    action: str,
    path: Path,
    reading: dict[str, Any],
    threads: int | None = None,
    force: bool = False,
) -> "Outcome":
    from parabel.catalogues import StoreEditor, TooManyGoneError, catalogue_options

    editor = StoreEditor(store, catalogue_options(reading), threads, force, say_waiting)
    try:
        return {"set": editor.set, "upsert": editor.upsert, "remove": editor.remove}[action](path)
    except TooManyGoneError as error:
        raise TurnedDownError(str(error)) from None


def _undo_or_clear(store: "Storage", action: str, threads: int | None) -> None:
    from model_store.store.catalogues import change_catalogue, undo_catalogue
    from parabel.catalogues import recompiler

    if action == "undo":
        undo_catalogue(store, recompiler(threads), say_waiting)
    else:
        change_catalogue(store, lambda *_: None, say_waiting)


def _summarise(outcome: "Outcome", action: str) -> str:
    other = (
        f"updated: {outcome.n_updated:,}"
        if action == "upsert"
        else f"removed: {outcome.n_removed:,}"
    )
    lines = [f"Ads added: {outcome.n_added:,}. Ads {other}."]
    if outcome.new_columns:
        lines.append(printable(f"New columns: {', '.join(outcome.new_columns)}."))
    if action == "set" and outcome.n_unlisted:
        lines.append(
            f"The model's labels that are not listed, and not served: {outcome.n_unlisted:,}."
        )
    return "\n".join(lines)


def _describe(store: "Storage", current: "Catalogue | None") -> None:
    if current is None:
        click.echo(
            f"{printable(str(store))}: no catalogue, so all of the model's labels are served."
        )
        return
    info = current.info
    sizes = [["n_ads", f"{info.n_ads:,}"], ["n_new", f"{info.n_new:,}"]]
    print_table([["catalogue_id", info.catalogue_id], *sizes])
    if info.columns:
        click.echo()
        print_table(
            [["column", "type"], *([printable(n), kind] for n, kind in info.columns.items())]
        )
