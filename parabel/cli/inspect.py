"""`parabel inspect`."""

from pathlib import Path

import click
import msgspec

from parabel.cli.flags import json_flag
from parabel.cli.output import print_json, print_table


@click.command()
@click.argument("model", type=Path)
@json_flag
def inspect(model: Path, as_json: bool) -> None:
    """Check MODEL, and describe it."""
    from model_store.model_file import open_model
    from parabel.cli.progress import announce_compiling

    announce_compiling()
    info = open_model(model).info
    if as_json:
        print_json(info)
    else:
        facts = msgspec.structs.asdict(info)
        settings = facts.pop("settings")
        print_table([name, _show(value)] for name, value in (facts | settings).items())


def _show(value: object) -> str:
    return f"{value:,}" if type(value) is int else str(value).lower()
