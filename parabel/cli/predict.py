"""`parabel predict`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from model_store.errors import OptionError
from model_store.inputs.html import page_text
from model_store.options import parse_options
from parabel.bulk.fields import spell_field
from parabel.cli.flags import RUNNING, flags, json_flag, take
from parabel.cli.opening import catalogue_flag, catalogue_reading_flags, open_with_catalogue
from parabel.cli.output import print_json, print_warning, printable
from parabel.cli.predict_texts import read_input_lines, read_pages
from parabel.cli.sections import Flag, SectionedCommand
from parabel.options import Resources
from service.engine.answers import Answer
from service.engine.keywords import split_argument
from service.engine.options import LISTS, OF_CATALOGUE, SearchOptions
from service.engine.routing import Routing
from service.http.options import DEFAULT_NAME
from trainer.readers.options import ReadOptions

if TYPE_CHECKING:
    from model_store.model.model_file import ModelFile

_USUAL, _FILES = ("k", "min_score", "explain"), "Predicting for a whole file"
_REASONS = {
    "no_known_features": "the model knows none of these words",
    "below_min_score": "every label scores under --min-score",
    "filtered": "the catalogue, the filters or --candidates leave no label",
}
_PAGE_TITLE = 100  # characters of a page's text that are printed above its labels
_MOST_UNKNOWN = 20  # unknown candidates that are printed


@click.command(cls=SectionedCommand)
@click.argument("model", type=Path)
@click.argument("texts", nargs=-1, metavar="[TEXT]...")
@flags(SearchOptions, *_USUAL)
@json_flag
@click.option("--html", is_flag=True, help="Each TEXT is a web page: its file or its markup.")
@click.option(
    "--input", "inputs", type=Path, metavar="DATA", multiple=True, cls=Flag, section=_FILES,
    help="Predict for every row of a file or a folder. It needs no labels. Repeat it for more.",
)  # fmt: skip
@click.option(
    "--out", "-o", type=Path, metavar="FILE", cls=Flag, section=_FILES,
    help="The .jsonl, .csv, .tsv or .parquet file to write. Without it, JSON Lines are printed.",
)  # fmt: skip
@catalogue_flag("Targeting")
@flags(SearchOptions, *OF_CATALOGUE, section="Targeting")
@flags(SearchOptions, *LISTS, section="Filtering labels")
@flags(SearchOptions, but=(*_USUAL, *OF_CATALOGUE, *LISTS), section="Searching")
@flags(Routing, section="Searching")
@flags(ReadOptions, but=["y"], section="Reading --input")
@catalogue_reading_flags
@flags(Resources, section=RUNNING)
def predict(
    model: Path,
    texts: tuple[str, ...],
    as_json: bool,
    html: bool,
    inputs: tuple[Path, ...],
    out: Path | None,
    **given: Any,
) -> None:
    """Rank the labels for each TEXT, or for each row of --input.

    MODEL may be a store, for its current model and catalogue. With no TEXT and no --input, each
    line of standard input is a text or, with --html, all of it is one page. An option that takes a
    list of labels, keywords or columns may have commas between them.
    """
    if inputs and (texts or html):
        raise OptionError("--input takes the place of TEXT and --html; repeat it for each file")
    unused = {"out": out} | take(given, ReadOptions) | ({"encoding": None} if html else {})
    if not inputs and (name := next((n for n, v in unused.items() if v is not None), None)):
        raise OptionError(f"--{name.replace('_', '-')} does nothing without --input DATA")

    from parabel.cli.progress import announce_compiling
    from service.engine.predictor import Predictor
    from service.http.messages import make_reply

    routing = parse_options(take(given, Routing), Routing)
    announce_compiling()
    # Reading a stream may last days, so it maps a copy, which nobody can overwrite meanwhile.
    predictor = Predictor(open_with_catalogue(model, given, copy=not texts))
    lists = _split_lists(given, predictor.model)
    options = parse_options(take(given, SearchOptions) | lists, SearchOptions)
    predictor.check(options)
    if inputs:
        from parabel.cli.predict_files import write_predictions
        from service.engine.eligibility.candidates import find_unknown

        if unknown := find_unknown(predictor.model.labels, options.candidates or ()):
            print_warning(_spell_unknown(unknown, {}))
        routing.check_time(time.perf_counter())
        write_predictions(predictor, options, inputs, out, given)
        return
    ids = predictor.model.info.model_id, predictor.catalogue_id
    for row in read_pages(texts, given["encoding"]) if html else texts or read_input_lines():
        started = time.perf_counter()
        rows = predictor.text(text := page_text(row) if html else row)
        routing.check_time(started)
        answer = predictor.predict(rows, options)
        if as_json:
            print_json(make_reply(DEFAULT_NAME, *ids, answer))
        else:
            print_answer(text[:_PAGE_TITLE] if html else text, answer)


def print_answer(title: str, answer: Answer) -> None:
    click.echo(printable(title))
    for i, (label, score) in enumerate(zip(answer.labels, answer.scores, strict=True)):
        name = f"  {answer.names[i]}" if answer.names and answer.names[i] else ""
        words = (
            f"  ({', '.join(answer.because[i])})" if answer.because and answer.because[i] else ""
        )
        cells = answer.fields[i].items() if answer.fields else ()
        fields = "".join(f"  {column}={spell_field(value)}" for column, value in cells)
        sources = f"  [{', '.join(answer.found_by[i])}]" if answer.found_by else ""
        click.echo(printable(f"  {score:.4f}  {label}{name}{fields}{words}{sources}"))
    if answer.reason:
        click.echo(f"  no predictions ({answer.reason}): {_REASONS[answer.reason]}")
    if answer.filtered_by:
        click.echo(f"  filtered by: {', '.join(answer.filtered_by)}")
    if answer.unknown_candidates:
        unknown = _spell_unknown(answer.unknown_candidates, answer.did_you_mean or {})
        click.echo(printable(f"  {unknown}"))
    if answer.read_as:
        click.echo(printable(f"  read as: {', '.join(map(' → '.join, answer.read_as.items()))}"))
    if answer.unknown_words:
        click.echo(printable(f"  unknown words: {', '.join(answer.unknown_words)}"))


def _spell_unknown(candidates: list[str], meant: dict[str, str]) -> str:
    first, n_more = candidates[:_MOST_UNKNOWN], len(candidates) - _MOST_UNKNOWN
    shown = (f"{c} (did you mean {meant[c]}?)" if c in meant else c for c in first)
    rest = f" and {n_more:,} more" * (n_more > 0)
    return f"unknown candidates: {', '.join(shown)}{rest}"


def _split_lists(given: dict[str, Any], model: "ModelFile") -> dict[str, Any]:
    """A value that is one of the model's labels, in any case, is not split at its commas."""
    has_strings = model.contents.labels.strings is not None

    def split(value: str) -> list[str]:
        whole = value.strip().casefold()
        is_label = "," in value and has_strings and whole in map(str.casefold, model.labels)
        return [value] if is_label else split_argument(value)

    columns = [name for value in given["fields"] or () for name in split_argument(value)]
    return {"fields": columns or None} | {
        name: [entry for value in given[name] for entry in split(value)]
        for name in LISTS
        if given[name] is not None
    }
