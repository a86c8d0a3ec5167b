"""`parabel inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from model_store.disk.files import is_store
from model_store.errors import ModelError, StoreError
from parabel.cli.flags import json_flag
from parabel.cli.output import megabytes, print_json, print_table, print_warning, printable

if TYPE_CHECKING:
    from model_store.store.ledger import Ledger


@click.command()
@click.argument("path", metavar="MODEL|STORE", type=Path)
@json_flag
def inspect(path: Path, as_json: bool) -> None:
    """Check MODEL, and describe it.

    For a STORE it describes the current model, and lists the versions and any canary.
    """
    from model_store.catalogue.live_model import catalogue_of
    from model_store.model.model_file import open_model
    from model_store.store.ledger import read_ledger
    from model_store.store.opening import open_canary, open_current
    from model_store.store.storage.places import storage_at
    from parabel.cli.progress import announce_compiling

    announce_compiling()
    try:
        ledger, model = open_current(path) if is_store(path) else (None, open_model(path))
    except StoreError:
        raise
    except ModelError:
        if is_store(path) and not as_json:  # so that the user can choose one to go back to
            _print_versions(read_ledger(path))
        raise
    if ledger and ledger.canary:
        try:
            open_canary(storage_at(path), ledger)
        except ModelError as error:
            print_warning(f"the canary is broken, so servers give it no requests: {error}")
    facts = msgspec.structs.asdict(model.info)
    catalogue = catalogue_of(model)
    if as_json:
        facts |= {"catalogue": catalogue.info} if catalogue else {}
        facts |= {"canary": ledger.canary.info} if ledger and ledger.canary else {}
        print_json(facts | ({"versions": ledger.listing()} if ledger else {}))
        return
    settings, memory = facts.pop("settings"), facts.pop("clicks")
    facts |= msgspec.structs.asdict(memory) if memory else {}
    settings.pop("sources", None)
    if catalogue:
        facts |= {"catalogue_id": catalogue.info.catalogue_id, "n_ads": catalogue.info.n_ads}
    print_table([name, _show(value)] for name, value in (facts | settings).items())
    if ledger:
        click.echo()
        _print_versions(ledger)


def _show(value: object) -> str:
    if isinstance(value, list):
        return ",".join(value)
    if isinstance(value, str):
        return value
    return f"{value:,}" if type(value) is int else str(value).lower()


def _print_versions(ledger: "Ledger") -> None:
    canary = ledger.canary
    marks = {ledger.current: "current"} | ({canary.model_id: "canary"} if canary else {})
    click.echo(f"{'':9}{'model_id':18}{'published':25}{'size':>10}  note")
    for version in ledger.listing():
        mark, size = marks.get(version.model_id, ""), megabytes(version.n_bytes)
        published = f"{version.published_at:%Y-%m-%d %H:%M:%S %Z}"
        line = f"{mark:9}{version.model_id:18}{published:25}{size:>10}  {printable(version.note)}"
        click.echo(line.rstrip())
    if canary:
        click.echo(f"\nThe canary's share is {canary.percent:g}% of requests.")
