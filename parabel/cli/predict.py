"""`parabel predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from model_store.errors import DataError
from model_store.options import parse_options
from parabel.cli.flags import flags, json_flag
from parabel.cli.output import print_json, printable
from service.http.options import DEFAULT_NAME
from service.options import SearchOptions

_REASONS = {
    "no_known_features": "the model knows none of these words",
    "below_min_score": "every label scores under --min-score",
}


@click.command()
@click.argument("model", type=Path)
@click.argument("texts", nargs=-1, metavar="[TEXT]...")
@json_flag
@flags(SearchOptions)
def predict(model: Path, texts: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Rank the labels for each TEXT.

    With no TEXT, each line of standard input is one.
    """
    from model_store.store.ledger import open_model_or_store
    from parabel.cli.progress import announce_compiling
    from service.http.messages import make_reply
    from service.predictor import Predictor

    options = parse_options(given, SearchOptions)
    announce_compiling()
    predictor = Predictor(open_model_or_store(model, copy=not texts))  # a pipe may last days
    for text in texts or _input_lines():
        answer = predictor.predict(predictor.text(text), options)
        if as_json:
            print_json(make_reply(DEFAULT_NAME, predictor.model.info.model_id, answer))
        else:
            print_answer(text, answer.labels, answer.scores, answer.reason)


def print_answer(title: str, labels: list[str], scores: list[float], reason: str | None) -> None:
    click.echo(printable(title))
    for label, score in zip(labels, scores, strict=True):
        click.echo(f"  {score:.4f}  {printable(label)}")
    if reason:
        click.echo(f"  no predictions ({reason}): {_REASONS[reason]}")


def _input_lines() -> Iterator[str]:
    if not sys.stdin:
        raise DataError("standard input is closed; give the texts as arguments")
    if sys.stdin.isatty():
        click.echo("Type one text a line, and Ctrl-D to end.", err=True)
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            yield line.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeError:
            raise DataError(f"standard input, line {number}: it is not UTF-8; convert it") from None
