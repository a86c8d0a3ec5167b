"""`parabel train`."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from model_store.model.click_settings import ClickSettings
from model_store.model.settings import Settings
from model_store.wording import counted
from parabel.cli.evaluate import print_metrics
from parabel.cli.flags import READING, RUNNING, flags, label_file_flag, take
from parabel.cli.output import megabytes, print_notice, print_warning, printable
from parabel.cli.sections import Flag, SectionedCommand
from parabel.options import HoldoutOptions, Resources
from trainer.readers.options import ReadOptions

if TYPE_CHECKING:
    from model_store.model.model_file import ModelInfo
    from parabel.pipeline.run import Trained

_OF_MODEL = "sources", "rerank", "label_text", "min_label_count", "fold_labels", "preset", "seed"
_MEANINGS = {"clicks": "shares of a text's next clicks", "click_rate": "click-through rates"}
_GAINS = " What each added, on training rows that a trial model did not see:"


@click.command(cls=SectionedCommand)
@click.argument("data", type=Path, nargs=-1, required=True)
@click.option("--out", "-o", type=Path, required=True, metavar="MODEL", help="The file to write.")
@flags(ClickSettings, "score")
@label_file_flag
@flags(HoldoutOptions)
@flags(ClickSettings, but=["score"], section="With --score clicks")
@flags(ReadOptions, section=READING)
@flags(Settings, *_OF_MODEL, section="What the model learns")
@flags(Settings, but=_OF_MODEL, section="Tuning the trees")
@flags(Resources, section=RUNNING)
@click.option(
    "--work-dir", type=Path, metavar="DIR", cls=Flag, section=RUNNING,
    help="Keep the work in this folder. If the run is cut short, the same command resumes it.",
)  # fmt: skip
@click.option(
    "--scheduler", metavar="ADDRESS", cls=Flag, section=RUNNING,
    help="Run on this Dask cluster, whose workers all see --work-dir. It needs the `dask` extra.",
)  # fmt: skip
def train(data: Sequence[Path], out: Path, **options: Any) -> None:
    """Train a model on a click log, or on other labelled rows.

    DATA is a file, several files or a folder. It is usually a table with the columns `text` and
    `label`, in CSV, TSV, .xlsx, Parquet or JSON Lines. To learn which ads get the clicks:

    \b
      parabel train clicks.csv --out ads.parabel --score clicks

    DATA may also be in the format of fastText, Annif, PECOS, svmlight or the Extreme Classification
    Repository, or be a matrix with --y. Text formats may be gzipped.
    """
    train_and_save(data, out, options)


def train_and_save(data: Sequence[Path], out: Path, options: dict[str, Any]) -> None:
    from model_store.model.model_file import check_destination
    from parabel.cli.progress import announce_compiling, progress_bars
    from parabel.pipeline.run import Place
    from parabel.training import train_file
    from trainer.readers.data import GivenData, refuse_overwriting

    started = time.perf_counter()
    check_destination(out)
    label_file = options.get("label_file")
    refuse_overwriting(out, [*data, *filter(None, [label_file])], take(options, ReadOptions))
    announce_compiling()
    given_data = GivenData(data, None, None, take(options, ReadOptions))
    settings = take(options, Settings) | take(options, ClickSettings)
    place = Place(options.get("work_dir"), options.get("scheduler"), out, print_notice)
    threads, holdout = options.get("threads"), options.get("holdout")
    with progress_bars() as progress:
        trained = train_file(given_data, label_file, settings, threads, progress, holdout, place)
    _summarise(trained, out, time.perf_counter() - started)


def _summarise(trained: "Trained", out: Path, seconds: float) -> None:
    for warning in trained.warnings:
        print_warning(warning)
    info = trained.file.info
    click.echo(
        f"Trained on {counted(info.n_rows, 'row')} ({trained.n_skipped:,} skipped), "
        f"{counted(info.n_labels, 'label')} and {counted(info.n_features, 'feature')} "
        f"in {seconds:.1f} s."
    )
    for omission in trained.omissions:
        click.echo(f"Skipped {omission}.")
    meaning = ", so scores are probabilities" * (info.calibrated and info.clicks is None)
    click.echo(
        f"Label text: {_used(info.settings['label_text'])}. "
        f"Re-ranker: {_used(info.settings['rerank'])}{meaning}."
    )
    click.echo(f"Sources: {', '.join(info.sources)}.{_GAINS * bool(trained.gains)}")
    for line in trained.gains:
        click.echo(f"  {line}")
    if info.clicks is not None:
        click.echo(f"Scores are {_MEANINGS[info.score]}. Half-life: {trained.half_life}.")
        click.echo(describe_memory(info))
    say_written(out, info)
    if trained.holdout_metrics is not None:
        held = "lines" if info.clicks else "rows"
        click.echo(f"\nOn the held-out {held}, which this model never saw, in percent:")
        print_metrics(trained.holdout_metrics)


def describe_memory(info: "ModelInfo") -> str:
    memory = info.clicks
    assert memory is not None
    until = f", up to {memory.latest}" if memory.latest else ""
    added = f" Labels that only the clicks know: {memory.n_added_labels:,}."
    return (
        f"It remembers {counted(memory.n_pairs, 'pair')} of a text and a label, for "
        f"{counted(memory.n_texts, 'text')}{until}.{added * (memory.n_added_labels > 0)}"
    )


def say_written(out: Path, info: "ModelInfo") -> None:
    click.echo(f"Wrote {printable(str(out))}: {megabytes(info.n_bytes)}, model id {info.model_id}.")


def _used(is_used: bool) -> str:
    return "used" if is_used else "not used"
