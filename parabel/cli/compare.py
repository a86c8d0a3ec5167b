"""`parabel compare`."""

from pathlib import Path
from typing import Any

import click

from parabel.cli.flags import READING, RUNNING, flags, json_flag
from parabel.cli.output import print_json, print_table, printable
from parabel.cli.sections import SectionedCommand
from parabel.options import MEASURED_SEARCH_OPTIONS, MetricOptions, PerClickOptions, Resources
from parabel.reports.tables import (
    click_changes_table,
    click_parts,
    count_measured,
    count_trained,
    shorten,
)
from service.engine.options import SearchOptions
from trainer.readers.options import ReadOptions

_LISTINGS = {
    "vanished": "Vanished",
    "appeared": "Appeared",
    "lost": "Lost hits",
    "gained": "Gained hits",
}
_MOST_ROWS, _LONGEST_LABEL, _LONGEST_LINE = 10, 44, 80


@click.command(cls=SectionedCommand)
@click.argument("old", type=Path)
@click.argument("new", type=Path)
@click.argument("data", type=Path, nargs=-1, required=True)
@flags(PerClickOptions)
@flags(MetricOptions)
@json_flag
@flags(SearchOptions, *MEASURED_SEARCH_OPTIONS, section="Searching")
@flags(ReadOptions, section=READING)
@flags(Resources, section=RUNNING)
def compare(old: Path, new: Path, data: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Show what changed from the model OLD to NEW, on DATA.

    Either may be a store, for its current model. A change that looks like a fault is printed first,
    as an ALARM. The exit status is still 0.
    """
    import parabel
    from parabel.cli.progress import announce_compiling

    announce_compiling()
    found = parabel.compare(parabel.load(old), parabel.load(new), data, **options)
    if as_json:
        print_json(found)
        return
    _print_summary(found)
    _print_metrics(found)
    if "clicks" in found:
        _print_clicks(found["clicks"])
    _print_changes("Words that collapsed", found["collapsed_words"], found["k"])
    for key, title in _LISTINGS.items():
        _print_changes(title, found[key]["labels"], found["k"])


def _print_summary(found: dict[str, Any]) -> None:
    for role in ("old", "new"):
        model = found[role]
        sizes = count_trained(model["n_labels"], model["n_rows"])
        click.echo(f"{role}: model {model['model_id']}, {sizes}")
    click.echo()
    for alarm in found["alarms"]:
        click.secho(f"ALARM: {printable(alarm)}.", fg="red", bold=True)
    click.echo("" if found["alarms"] else "No alarm.\n")
    for key, title in _LISTINGS.items():
        names = ", ".join(printable(c["name"] or c["label"]) for c in found[key]["labels"])
        line = f"{title:<11} {found[key]['n_labels']:>6,}  {names}"
        click.echo(shorten(line.rstrip(), _LONGEST_LINE))
    overlaps = ", ".join(f"{share:.1f}% of the top {k}" for k, share in found["overlap"].items())
    click.echo(f"Both give {overlaps}.")


def _print_metrics(found: dict[str, Any]) -> None:
    click.echo(f"\nIn percent, on {count_measured(found)}:")
    cells = "{old:.2f}", "{new:.2f}", "{change:+.2f}", "{low:+.2f} to {high:+.2f}"
    rows = ([name, *(cell.format_map(m) for cell in cells)] for name, m in found["metrics"].items())
    print_table([["", "old", "new", "change", "95% interval"], *rows])


def _print_clicks(clicks: dict[str, Any]) -> None:
    for name, part in click_parts(clicks).items():
        texts = "all texts" if name == "all" else name
        click.echo(f"\nFor each of {part['n']:,.0f} clicks, on {texts}:")
        print_table(click_changes_table(part))


def _print_changes(title: str, changes: list[dict[str, Any]], k: int) -> None:
    if changes:
        click.echo()
        rows = (
            [
                _describe(change),
                "{old_hits:,} -> {new_hits:,}".format_map(change),
                "{old_pairs:,} -> {new_pairs:,}".format_map(change),
            ]
            for change in changes[:_MOST_ROWS]
        )
        print_table([[title, f"hits in the top {k}", "training pairs"], *rows])


def _describe(change: dict[str, Any]) -> str:
    label = change["word"] if "word" in change else change["label"]
    named = f"{change['name']} ({label})" if change.get("name") else label
    return f"  {shorten(printable(named), _LONGEST_LABEL)}"
