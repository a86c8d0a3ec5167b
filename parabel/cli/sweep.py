"""`parabel sweep`."""

from pathlib import Path
from typing import Any

import click

from model_store.errors import OptionError
from model_store.model.settings import Settings
from model_store.options import parse_options
from parabel.cli.evaluate import save_report
from parabel.cli.flags import READING, RUNNING, flags, json_flag, label_file_flag, report_flag, take
from parabel.cli.output import print_json, print_table, print_warning
from parabel.cli.sections import Flag, SectionedCommand
from parabel.options import MEASURED_SEARCH_OPTIONS, MetricOptions, Resources, count_threads
from parabel.reports.tables import count_measured, shown_depths, sweep_table
from service.engine.options import SearchOptions
from trainer.readers.options import ReadOptions


@click.command(cls=SectionedCommand)
@click.argument("train", type=Path)
@click.argument("test", type=Path)
@label_file_flag
@flags(MetricOptions)
@json_flag
@report_flag
@flags(Settings, several=True, section="Training settings to try")
@flags(SearchOptions, *MEASURED_SEARCH_OPTIONS, several=True, section="Search options to try")
@flags(ReadOptions, section=READING)
@click.option(
    "--test-y", metavar="FILE", cls=Flag, section=READING,
    help="The file of TEST's label matrix. --y is then TRAIN's.",
)  # fmt: skip
@flags(Resources, section=RUNNING)
def sweep(
    train: Path,
    test: Path,
    as_json: bool,
    report: Path | None,
    label_file: Path | None,
    test_y: str | None,
    **given: Any,
) -> None:
    """Train on TRAIN with a grid of settings, and measure on TEST.

    Each setting takes a list, as in --trees 1,3,5 --rerank yes,no. Join the sources of one model
    with +, as in --sources trees,trees+words. A model is trained for each combination, with scores
    of relevance, and is searched with every --beam and --tail. No model is saved.
    """
    from parabel.cli.progress import announce_compiling, progress_bars
    from parabel.judging import sweep as sweeping
    from parabel.judging.grid import make_grid
    from parabel.pipeline.run import read_training
    from parabel.reports.destination import check_report
    from trainer.readers.data import GivenData, read_data

    swept = (*Settings.__struct_fields__, *MEASURED_SEARCH_OPTIONS)
    grid = make_grid({name: given[name] for name in swept if given[name] is not None})
    metrics = parse_options(take(given, MetricOptions), MetricOptions)
    reading, threads = take(given, ReadOptions), count_threads(given["threads"])
    if (reading["y"] is None) != (test_y is None):
        raise OptionError("matrices need both --y, with TRAIN's labels, and --test-y, with TEST's")
    if report is not None:
        others = (Path(path) for path in (label_file, test_y) if path)
        check_report(report, [train, test, *others], reading)
    announce_compiling()
    warnings: list[str] = []
    with progress_bars() as progress:
        given_data = GivenData([test], None, None, reading | {"y": test_y})
        test_data = read_data(given_data, threads, others=[label_file] if label_file else [])
        given_data = GivenData([train], None, None, reading)
        train_data, listed = read_training(given_data, label_file, threads, progress)
        results = sweeping.sweep(
            train_data, test_data, grid, metrics,
            listed=listed, threads=threads, progress=progress, warn=warnings.append,
            block_depths=shown_depths(metrics.k) if report else (),
        )  # fmt: skip
    for warning in dict.fromkeys(warnings + test_data.report.notes):
        print_warning(warning)
    if as_json:
        names = [name for name in sweeping.Result.__struct_fields__ if name != "blocks"]
        print_json({"results": [{name: getattr(one, name) for name in names} for one in results]})
    else:
        print_table(sweep_table(results, metrics.k))
        click.echo(f"{count_measured(results[0].metrics)}; µs is the median of one query")
    if report is not None:
        from parabel.reports.sweep import sweep_page

        save_report(report, sweep_page(results, metrics.k, str(train), str(test)))
