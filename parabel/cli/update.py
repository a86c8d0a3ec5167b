"""`parabel update`."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from model_store.disk.files import is_store
from model_store.errors import OptionError
from model_store.wording import counted
from parabel.cli.flags import READING, RUNNING, flags, take
from parabel.cli.output import print_warning
from parabel.cli.sections import SectionedCommand
from parabel.cli.train import describe_memory, say_written
from parabel.options import Resources, count_threads
from trainer.readers.options import ReadOptions


@click.command(cls=SectionedCommand)
@click.argument("model", type=Path)
@click.argument("log", type=Path, nargs=-1, required=True)
@click.option("--out", "-o", type=Path, required=True, metavar="NEW", help="The file to write.")
@flags(ReadOptions, section=READING)
@flags(Resources, section=RUNNING)
def update(model: Path, log: Sequence[Path], out: Path, **given: Any) -> None:
    """Add the newer clicks of LOG to MODEL, without training again.

    MODEL must have been trained with --score clicks, and is not changed. It may be a store, for its
    current model; publish NEW to serve it. Lines that are no newer than the model's are left out,
    so a log that is given twice counts once.
    """
    from model_store.model.model_file import check_destination
    from model_store.store.opening import open_plain
    from parabel.cli.progress import announce_compiling, progress_bars
    from parabel.updating import update_file
    from trainer.readers.data import GivenData, refuse_overwriting

    started, reading = time.perf_counter(), take(given, ReadOptions)
    _refuse_changing(model, out)
    check_destination(out)
    refuse_overwriting(out, log, reading)
    announce_compiling()
    old = open_plain(model)
    with progress_bars() as progress:
        given_data, threads = GivenData(log, None, None, reading), count_threads(given["threads"])
        new, n_lines, n_faded, omissions, warnings = update_file(old, given_data, threads, progress)
    new.save(out)
    for warning in warnings:
        print_warning(warning)
    click.echo(f"Took in {counted(n_lines, 'line')} in {time.perf_counter() - started:.1f} s.")
    for omission in omissions:
        click.echo(f"Skipped {omission}.")
    if n_faded:
        click.echo(f"Forgot {counted(n_faded, 'pair')} whose clicks had faded.")
    click.echo(describe_memory(new.info))
    say_written(out, new.info)


def _refuse_changing(model: Path, out: Path) -> None:
    if is_store(model) and out.resolve().is_relative_to(model.resolve()):
        raise OptionError(f"{out}: --out is in the store; name another file, and publish that")
    if out.exists() and model.exists() and out.samefile(model):
        raise OptionError(f"{out}: --out would overwrite the model; name another file")
