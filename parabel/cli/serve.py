"""`parabel serve`."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import click

from model_store.disk.files import is_store
from model_store.disk.urls import is_s3, refuse_url
from model_store.errors import OptionError
from model_store.options import parse_options
from parabel.cli.flags import flags, take
from parabel.cli.opening import (
    catalogue_flag,
    catalogue_reading,
    catalogue_reading_flags,
    prefixing_flags,
)
from parabel.cli.sections import SectionedCommand
from service.http.options import DEFAULT_NAME, ServerOptions

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_VARIABLE = "PARABEL_MODEL"
_USUAL = "host", "port", "workers", "blocklist"
_LOGGING = "prediction_log", "prediction_log_share"


@click.command(cls=SectionedCommand)
@click.argument("models", metavar="[NAME=]MODEL|STORE ...", nargs=-1)
@flags(ServerOptions, *_USUAL, environment=True)
@catalogue_flag(envvar="PARABEL_CATALOGUE")
@flags(ServerOptions, *_LOGGING, section="The prediction log", environment=True)
@flags(ServerOptions, but=_USUAL + _LOGGING, section="Limits and timeouts", environment=True)
@catalogue_reading_flags
def serve(models: tuple[str, ...], **given: Any) -> None:
    """Answer requests over HTTP, such as POST /predict, until Ctrl-C or SIGTERM.

    A STORE is a folder or s3://BUCKET/PREFIX. The server follows each change to its model, canary
    and catalogue. NAME is what requests, replies and metrics call a model. The first model answers
    the requests that name none.

    PARABEL_MODEL may replace the arguments. If PARABEL_API_KEY is set, requests need that key.
    """
    from model_store.store.storage.places import storage_at
    from parabel.cli.precompile import precompile
    from service.workers import supervisor
    from service.workers.dispatcher import bind

    options = parse_options(take(given, ServerOptions), ServerOptions)
    reading = catalogue_reading(given)
    paths, ads = name_models(models or _from_environment()), given["catalogue"]
    if given["prediction_log_share"] is not None and options.prediction_log is None:
        raise OptionError("--prediction-log-share does nothing without --prediction-log DIR")
    if ads is not None and (path := next(filter(is_store, paths.values()), None)):
        store = storage_at(path)
        cure = f"`parabel catalogue {store} --set {ads}` gives it one, which the server follows"
        raise OptionError(f"--catalogue is for a model's file, and {store} is a store; {cure}")

    def compile_catalogue(model: Path, out: BinaryIO) -> None:
        with prefixing_flags():
            precompile(model, ads, reading, out)

    with bind(options) as listener:
        supervisor.serve(paths, listener, options, compile_catalogue=ads and compile_catalogue)


def name_models(arguments: Sequence[str]) -> dict[str, Path]:
    """The first model without a NAME is called `default`, and any others after their files."""
    paths: dict[str, Path] = {}
    for name, path in map(_split, arguments):
        if not is_s3(Path(path)):
            refuse_url(Path(path))
        name = name or (Path(path).stem if DEFAULT_NAME in paths else DEFAULT_NAME)
        if name in paths or not _NAME.fullmatch(name):
            shown = "s3://..." if is_s3(Path(path)) else path  # a URL may hold a password
            raise OptionError(f"{shown}: give it a name of its own, as in NAME={shown}")
        paths[name] = Path(path)
    return paths


def _split(argument: str) -> tuple[str | None, str]:
    name, _, path = argument.partition("=")
    is_named = path and _NAME.fullmatch(name) and not os.path.exists(argument)  # noqa: PTH110
    return (name, path) if is_named else (None, argument)


def _from_environment() -> list[str]:
    """One path as it stands, or several as a shell would split them."""
    value = os.environ.get(_VARIABLE, "")
    if not value.strip():
        raise click.UsageError(f"Missing a MODEL or a STORE, as an argument or in {_VARIABLE}.")
    try:
        return [value] if os.path.exists(_split(value)[1]) else shlex.split(value)  # noqa: PTH110
    except ValueError as error:
        raise OptionError(f"{_VARIABLE}: {str(error).lower()}") from None
