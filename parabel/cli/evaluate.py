"""`parabel evaluate`."""

from pathlib import Path
from typing import Any

import click

from model_store.disk.files import is_store
from model_store.options import parse_options
from parabel.cli.flags import flags, json_flag, report_flag, take
from parabel.cli.opening import catalogue_flags, open_with_catalogue
from parabel.cli.output import print_json, print_table, printable
from parabel.cli.sections import sectioned_command
from parabel.options import (
    MetricOptions,
    PerClickOptions,
    Resources,
    ThresholdOptions,
    count_threads,
)
from parabel.reports.tables import clicks_table, count_measured, metrics_table, new_labels_table
from service.engine.options import SearchOptions
from trainer.readers.options import ReadOptions


@sectioned_command("k", "min_score")
@click.argument("model", type=Path)
@click.argument("data", type=Path, nargs=-1, required=True)
@json_flag
@report_flag
@catalogue_flags
@flags(PerClickOptions)
@flags(MetricOptions)
@flags(ThresholdOptions)
@flags(SearchOptions, "beam", "tail")
@flags(Resources)
@flags(ReadOptions)
def evaluate(
    model: Path, data: tuple[Path, ...], as_json: bool, report: Path | None, **given: Any
) -> None:
    """Measure MODEL on the labelled rows of DATA, in percent.

    Each depth is measured on what a request for that many labels gets. The report is about a
    request for the largest.
    """
    from parabel.cli.progress import announce_compiling
    from parabel.evaluation import evaluate_file, parse_measuring
    from parabel.reports.destination import check_report
    from trainer.readers.data import Source, read_options

    reading, threads = take(given, ReadOptions), count_threads(given["threads"])
    options, search = parse_measuring(*(given[n] for n in ("k", "propensity", "beam", "tail")))
    min_score = parse_options(take(given, ThresholdOptions), ThresholdOptions).min_score
    if report is not None:
        read = [*data, *[model] * (not is_store(model)), *filter(None, [given["catalogue"]])]
        check_report(report, read, reading)
    announce_compiling()
    file, source = open_with_catalogue(model, given), Source(data, None, None, reading)
    per_click = bool(given["per_click"])
    judge, metrics = evaluate_file(file, source, options, search, min_score, threads, per_click)
    if as_json:
        print_json(metrics)
    else:
        print_metrics(metrics)
    if report is not None:
        from parabel.reports.evaluation import evaluation_page

        read_as, clicks = read_options(reading), metrics.get("clicks")
        page = evaluation_page(judge, options, search, min_score, data, read_as, clicks)
        save_report(report, page)


def print_metrics(metrics: dict[str, Any]) -> None:
    print_table(metrics_table(metrics))
    click.echo(count_measured(metrics))
    if "min_score" in metrics:
        click.echo(f"The last three are of the labels that score {metrics['min_score']:g} or more.")
    if "no_rows_share" in metrics:
        click.echo("\nLabels without training rows, at the largest k:")
        print_table(new_labels_table(metrics))
    if "clicks" in metrics:
        click.echo("\nFor each click, with hits in percent:")
        print_table(clicks_table(metrics["clicks"]))
        if metrics["clicks"]["seen"] is None:
            click.echo("Only a model of --score clicks knows which texts it has seen.")


def save_report(path: Path, page: str) -> None:
    from parabel.reports.destination import write_report

    write_report(path, page)
    click.echo(f"Wrote {printable(str(path))}.", err=True)
