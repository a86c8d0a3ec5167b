"""`parabel serve`."""

import re
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from model_store.options import parse_options
from parabel.cli.flags import flags
from service.http.options import ServerOptions

_NAMED = re.compile(r"(?s)([A-Za-z0-9][A-Za-z0-9_.-]*)=(.+)")


@click.command()
@click.argument("model", metavar="[NAME=]MODEL", envvar="PARABEL_MODEL")
@flags(ServerOptions, environment=True)
def serve(model: str, **given: Any) -> None:
    """Answer POST /predict until Ctrl-C.

    NAME is what replies and metrics call the model. PARABEL_MODEL may stand for the argument.
    """
    from parabel.cli.progress import announce_compiling
    from service.http.messages import DEFAULT_NAME
    from service.http.server import bind

    options = parse_options(given, ServerOptions)
    named = None if Path(model).is_file() else _NAMED.fullmatch(model)
    name, path = named.groups() if named else (DEFAULT_NAME, model)
    announce_compiling()
    with bind(options) as listener:
        serve_model(name, Path(path), listener, options, _say_ready)


def serve_model(
    name: str,
    path: Path,
    listener: socket.socket,
    options: ServerOptions,
    on_ready: Callable[[str], None],
) -> None:
    from model_store.model_file import open_model
    from service.http import server
    from service.http.app import App
    from service.predictor import Predictor

    predictor = Predictor(open_model(path, copy=True))
    server.serve(App(name, predictor, options.max_body), listener, on_ready)


def _say_ready(address: str) -> None:
    click.echo(f"Ready on {address}", err=True)
