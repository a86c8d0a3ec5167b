"""`parabel demo`."""

import contextlib
import json
import shlex
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click

from model_store.errors import OptionError
from model_store.options import parse_options
from parabel.cli import demo_shop
from parabel.cli.catalogue import change_ads
from parabel.cli.flags import flags
from parabel.cli.output import printable
from parabel.cli.predict import print_answer
from parabel.cli.publish import publish_model
from parabel.cli.train import train_and_save
from service.engine.options import SearchOptions
from service.http.options import DEFAULT_NAME, ServerOptions

_K = 3
_EXAMPLES: dict[str, dict[str, Any]] = {
    "A misspelt query": {"text": "cordles hedgetrimer"},
    "Only ads that are in stock in Mexico, by score times bid": {
        "text": "waterproof hiking boots", **demo_shop.TARGETING, "fields": ["bid", "markets"],
    },
}  # fmt: skip
_FOR_NEW_AD = {"text": "snowthrower"}


@click.command()
@flags(ServerOptions, "host", "port", environment=True)
@click.option(
    "--publish", "store", type=Path, metavar="STORE",
    help="Do not serve; publish the model and its ads to STORE, unless that has a model already.",
)  # fmt: skip
@click.option(
    "--write", "folder", type=Path, metavar="DIR",
    help="Do not train; write the shop's click logs and ads to this folder, as CSV files.",
)  # fmt: skip
def demo(store: Path | None, folder: Path | None, **given: Any) -> None:
    """Train on a synthetic shop's clicks, and serve its ads until Ctrl-C."""
    from model_store.store.ledger import find_ledger
    from model_store.store.storage.places import storage_at
    from service.workers.dispatcher import bind
    from service.workers.supervisor import serve

    options = parse_options(given | {"drain_seconds": 0}, ServerOptions)
    if folder is not None:
        if store is not None:
            raise OptionError("--write and --publish are two jobs; give one at a time")
        _write_files(folder)
    elif store is None:
        with bind(options) as listener, _open_shop() as shop:
            _publish(shop, store := shop / "store")
            _show_answers(store)
            serve({DEFAULT_NAME: store}, listener, options, partial(_say_what_to_try, store))
    elif ledger := find_ledger(storage := storage_at(store)):
        click.echo(f"{printable(str(storage))} holds model {ledger.current} already.")
    else:
        with _open_shop() as shop:
            _publish(shop, store)


def _write_files(folder: Path) -> None:
    from model_store.disk.urls import refuse_url

    refuse_url(folder)
    shown = printable(str(folder))
    try:
        if taken := [name for name in demo_shop.FILES if (folder / name).exists()]:
            raise OptionError(f"{shown}: it has {taken[0]} already; name another folder")
        folder.mkdir(parents=True, exist_ok=True)
        demo_shop.write_shop(folder)
    except OSError as error:
        raise OptionError(f"{shown}: cannot write the files there: {error.strerror}") from None
    click.echo(f"Wrote a synthetic shop to {shown}: {', '.join(demo_shop.FILES)}.")


@contextlib.contextmanager
def _open_shop() -> Iterator[Path]:
    from trainer.runtime.scratch import scratch_folder, writing_scratch

    with scratch_folder() as folder:
        with writing_scratch(folder):
            demo_shop.write_shop(folder)
        n_clicks = demo_shop.N_DAYS * demo_shop.CLICKS_A_DAY
        click.echo(f"A synthetic shop, with {demo_shop.N_ADS:,} ads and {n_clicks:,} clicks.")
        yield folder


def _publish(shop: Path, store: Path) -> None:
    from model_store.store.storage.places import storage_at

    model, ads = shop / "ads.parabel", shop / demo_shop.ADS
    train_and_save([shop / demo_shop.CLICKS], model, {"score": "clicks", "label_file": ads})
    publish_model(model, store, [], {"note": "the synthetic demo"})
    outcome = change_ads(storage_at(store), "set", ads, {})
    click.echo(f"Its catalogue has {outcome.n_added:,} ads.")


def _show_answers(store: Path) -> None:
    from model_store.store.opening import open_model_or_store
    from service.engine.predictor import Predictor

    predictor = Predictor(open_model_or_store(store))
    for title, request in _EXAMPLES.items():
        given = {name: value for name, value in request.items() if name != "text"}
        options = parse_options(given | {"k": _K}, SearchOptions)
        click.echo(f"\n{title}:")
        print_answer(request["text"], predictor.predict(predictor.text(request["text"]), options))


def _say_what_to_try(store: Path, address: str) -> None:
    def curl(request: dict[str, Any]) -> str:
        return shlex.join(["curl", f"{address}/predict", "-d", json.dumps(request | {"k": _K})])

    # `make demo` does not put the command on the PATH.
    own = Path(sys.executable).with_name("parabel")
    command = ["parabel"] if shutil.which("parabel") == str(own) else [str(own)]
    command = command if own.exists() else [sys.executable, "-m", "parabel"]
    upsert = [*command, "catalogue", str(store), "--upsert", str(store.parent / demo_shop.NEW_ADS)]
    lines = [f"\nServing until Ctrl-C. Open {address}/ in a browser, or use another terminal."]
    lines += [f"\n# {title}\n{curl(request)}" for title, request in _EXAMPLES.items()]
    lines += ["\n# Add an ad, which is served two seconds later without training"]
    click.echo("\n".join([*lines, shlex.join(upsert), curl(_FOR_NEW_AD), ""]))
