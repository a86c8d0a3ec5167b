"""`parabel evaluate`."""

from pathlib import Path
from typing import Any

import click

from model_store.disk.files import is_store
from model_store.options import parse_options
from parabel.cli.flags import READING, RUNNING, flags, json_flag, report_flag, take
from parabel.cli.opening import catalogue_flag, catalogue_reading_flags, open_with_catalogue
from parabel.cli.output import print_json, print_table, printable
from parabel.cli.sections import SectionedCommand
from parabel.options import (
    MEASURED_SEARCH_OPTIONS,
    MetricOptions,
    PerClickOptions,
    Resources,
    ThresholdOptions,
    count_threads,
)
from parabel.reports.tables import clicks_table, count_measured, metrics_table, new_labels_table
from service.engine.options import SearchOptions
from trainer.readers.options import ReadOptions


@click.command(cls=SectionedCommand)
@click.argument("model", type=Path)
@click.argument("data", type=Path, nargs=-1, required=True)
@flags(PerClickOptions)
@flags(MetricOptions)
@flags(ThresholdOptions)
@catalogue_flag()
@json_flag
@report_flag
@flags(SearchOptions, *MEASURED_SEARCH_OPTIONS, section="Searching")
@flags(ReadOptions, section=READING)
@catalogue_reading_flags
@flags(Resources, section=RUNNING)
def evaluate(
    model: Path, data: tuple[Path, ...], as_json: bool, report: Path | None, **given: Any
) -> None:
    """Measure MODEL on the labelled rows of DATA, or on each click of a log.

    MODEL may be a store, for its current model and catalogue. The metrics are in percent. Each k is
    measured on what a request for k labels gets, and the report is about the largest k.
    """
    from parabel.cli.progress import announce_compiling
    from parabel.evaluation import evaluate_file, parse_measuring
    from parabel.reports.destination import check_report
    from trainer.readers.data import GivenData, read_options

    reading, threads = take(given, ReadOptions), count_threads(given["threads"])
    options, search = parse_measuring(*(given[n] for n in ("k", "propensity", "beam", "tail")))
    min_score = parse_options(take(given, ThresholdOptions), ThresholdOptions).min_score
    if report is not None:
        others = None if is_store(model) else model, given["catalogue"]
        check_report(report, [*data, *filter(None, others)], reading)
    announce_compiling()
    file, given_data = open_with_catalogue(model, given), GivenData(data, None, None, reading)
    per_click = bool(given["per_click"])
    judge, metrics = evaluate_file(file, given_data, options, search, min_score, threads, per_click)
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
        least = metrics["min_score"]
        click.echo(f"The last three lines count only the labels that score {least:g} or more.")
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
