"""`parabel publish`, `parabel promote` and `parabel rollback`."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from model_store.errors import ModelError, OptionError
from model_store.options import parse_options
from parabel.cli.flags import READING, RUNNING, flags, take
from parabel.cli.output import print_notice, print_table, print_warning, printable
from parabel.cli.sections import Flag, SectionedCommand
from parabel.options import PerClickOptions, PublishOptions, Resources
from parabel.reports.tables import UNSERVABLE
from trainer.readers.options import ReadOptions

if TYPE_CHECKING:
    from model_store.catalogue.catalogue import Catalogue
    from model_store.model.model_file import ModelFile
    from model_store.store.catalogues import Recompile
    from model_store.store.ledger import Ledger

_CHECKING = "Checking it against the current model"


class TurnedDownError(click.ClickException):
    """A change to a store that was understood, but that a safeguard refused."""

    exit_code = 3


@click.command(cls=SectionedCommand)
@click.argument("model", type=Path)
@click.argument("store", type=Path)
@flags(PublishOptions, but=["max_drop"])
@click.option(
    "--check", type=Path, metavar="DATA", multiple=True, cls=Flag, section=_CHECKING,
    help="Measure both models on DATA, and refuse MODEL if it is worse. Repeat it for more files.",
)  # fmt: skip
@flags(PerClickOptions, section=_CHECKING)
@flags(PublishOptions, "max_drop", section=_CHECKING)
@flags(ReadOptions, section=READING)
@flags(Resources, section=RUNNING)
def publish(model: Path, store: Path, check: Sequence[Path], **given: Any) -> None:
    """Copy MODEL into STORE, and make it current or the canary.

    STORE is a folder, which is made if it is not there, or s3://BUCKET/PREFIX. Its servers take up
    the model within a second or two. --check compares P@1 and P@5 or, with --per-click, hit@1 and
    hit@5. If it refuses the model, nothing changes and the exit status is 3.
    """
    for name in ("max_drop", "per_click"):
        if not check and given[name] is not None:
            raise OptionError(f"--{name.replace('_', '-')} does nothing without --check DATA")
    publish_model(model, store, check, given)


def publish_model(model: Path, place: Path, check: Sequence[Path], given: dict[str, Any]) -> None:
    from model_store.store import changes
    from model_store.store.storage.places import storage_at
    from parabel.cli.progress import announce_compiling
    from parabel.judging.gate import Gate, change_for_clients

    store = storage_at(place)  # before --check reads its data
    options = parse_options(take(given, PublishOptions), PublishOptions)
    announce_compiling()
    reading, per_click = take(given, ReadOptions), bool(given.get("per_click"))
    gate = Gate(check, reading, given.get("threads"), per_click) if check else None

    def approve(ledger: "Ledger | None", new: "ModelFile") -> None:
        is_canary = options.canary is not None
        change = change_for_clients(store, ledger, new, is_canary) if ledger else None
        if gate is not None:
            checked = gate.check(store, ledger, new)
            print_table(checked.table())
            if checked.n_unservable:
                click.echo(f"Rows left out, since {UNSERVABLE}: {checked.n_unservable:,}.")
            if ledger is None:
                print_warning("the store has no current model to compare with")
            if fault := checked.fault(options.max_drop):
                raise TurnedDownError(f"{model}: not published: {fault}")
        if change:
            print_warning(change)

    before, after = changes.publish(
        model, store, note=options.note, keep=options.keep, canary=options.canary, approve=approve,
        on_wait=say_waiting, recompile=_recompiler(given.get("threads")),
    )  # fmt: skip
    _say_served(store, before, after)


@click.command()
@click.argument("store", type=Path)
def promote(store: Path) -> None:
    """Make the canary of STORE its current model, for all requests.

    A rollback then goes back to the model that it replaced.
    """
    from model_store.store import changes
    from model_store.store.opening import open_version
    from model_store.store.storage.places import storage_at
    from parabel.cli.progress import announce_compiling
    from parabel.judging.gate import note_lost_clicks

    announce_compiling()
    storage = storage_at(store)
    ledgers = changes.promote(storage, say_waiting, _recompiler(None))
    _say_served(storage, *ledgers)
    with contextlib.suppress(ModelError):  # the model that it replaced may be damaged
        if note := note_lost_clicks(*(open_version(storage, one.current) for one in ledgers)):
            print_warning(note)


@click.command()
@click.argument("store", type=Path)
@click.option(
    "--to", metavar="MODEL_ID",
    help="Go to this model of the store instead. The first digits of its id are enough.",
)  # fmt: skip
def rollback(store: Path, to: str | None) -> None:
    """Go back to the model that was current in STORE before.

    Each further rollback goes one more step back. If STORE has a canary, only that is dropped.
    The catalogue stays as it is; `parabel catalogue STORE --undo` takes back a change to that.
    """
    from model_store.store import changes
    from model_store.store.storage.places import storage_at
    from parabel.cli.progress import announce_compiling

    announce_compiling()
    storage = storage_at(store)
    before, after = changes.rollback(storage, to, say_waiting, _recompiler(None))
    _say_served(storage, before, after)
    if after.catalogue:
        click.echo("The catalogue stays as it is; `parabel catalogue --undo` takes back a change.")


def _recompiler(threads: int | None) -> "Recompile":
    def recompile(catalogue: "Catalogue", model: "ModelFile") -> "Catalogue":
        from parabel.catalogues import recompiler

        print_notice(f"Compiling the catalogue for model {model.info.model_id}.")
        return recompiler(threads)(catalogue, model)

    return recompile


def say_waiting() -> None:
    click.echo("Waiting for another command that is changing the store.", err=True)


def _say_served(store: object, before: "Ledger | None", after: "Ledger") -> None:
    change = ""
    if before is not None:
        change = " still" if before.current == after.current else f", in place of {before.current}"
    click.echo(f"{printable(str(store))}: model {after.current} is current{change}.")
    canary, old_canary = after.canary, before.canary if before else None
    if old_canary and old_canary.model_id == after.current:
        click.echo("It was the canary, and now gets all requests.")
    elif old_canary and old_canary.model_id != (canary and canary.model_id):
        click.echo(f"The canary {old_canary.model_id} is dropped.")
    if canary:
        click.echo(f"Model {canary.model_id} is the canary, for {canary.percent:g}% of requests.")
