"""`parabel evaluate`."""

from pathlib import Path
from typing import Any

import click

from parabel.cli.flags import flags, json_flag
from parabel.cli.output import print_json, print_table
from parabel.options import MetricOptions, Resources
from service.options import SearchOptions
from trainer.readers.options import ReadOptions


@click.command()
@click.argument("model", type=Path)
@click.argument("data", type=Path, nargs=-1, required=True)
@json_flag
@flags(MetricOptions)
@flags(SearchOptions, "beam", "tail")
@flags(Resources)
@flags(ReadOptions)
def evaluate(model: Path, data: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Measure MODEL on the labelled rows of DATA, in percent."""
    import parabel
    from parabel.cli.progress import announce_compiling

    announce_compiling()
    metrics = parabel.evaluate(parabel.load(model), data, **options)
    if as_json:
        print_json(metrics)
    else:
        print_metrics(metrics)


def print_metrics(metrics: dict[str, float]) -> None:
    families: dict[str, dict[str, str]] = {}
    for name, value in metrics.items():
        family, at, k = name.partition("@")
        if at:
            families.setdefault(family, {})[at + k] = f"{value:.2f}"
    print_table([["", *families["P"]], *([name, *row.values()] for name, row in families.items())])
    left_out = metrics["n_rows_without_labels"]
    note = f"; {left_out:,} with no label left out" if left_out else ""
    click.echo(f"{metrics['n_rows']:,} rows{note}")
