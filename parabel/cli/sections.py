"""`--help` in sections, with the options that most people need first."""

from collections.abc import Callable
from typing import Any

import click

from model_store.model.click_settings import ClickSettings
from model_store.model.settings import Settings
from parabel.cli.opening import READING_NAMES
from parabel.options import MetricOptions
from service.engine.options import OF_CATALOGUE, SearchOptions
from service.engine.routing import Routing
from service.http.options import ServerOptions
from trainer.readers.options import ReadOptions

# An option goes in the first that names it.
_SECTIONS = {
    "Training": (*ClickSettings.__struct_fields__, *Settings.__struct_fields__),
    "Targeting": OF_CATALOGUE,
    "Searching": (*SearchOptions.__struct_fields__, *Routing.__struct_fields__),
    "Measuring": MetricOptions.__struct_fields__,
    "The prediction log": ("prediction_log", "prediction_log_share"),
    "Limits and timeouts": ServerOptions.__struct_fields__,
    "Reading the data": (*ReadOptions.__struct_fields__, "test_y"),
    "Reading the catalogue": READING_NAMES,
    "Where it runs": ("threads", "work_dir", "scheduler"),
}


class _Sectioned(click.Command):
    def __init__(self, *arguments: Any, usual: tuple[str, ...], **named: Any) -> None:
        super().__init__(*arguments, **named)
        self._usual = usual

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {name: [] for name in ("Options", *_SECTIONS)}
        for option in self.get_params(ctx):
            names = (name for name, own in _SECTIONS.items() if option.name in own)
            section = "Options" if option.name in self._usual else next(names, "Options")
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections[section].append(record)
        for name, records in sections.items():
            if records:
                with formatter.section(name):
                    formatter.write_dl(records)


def sectioned_command(*usual: str) -> Callable[[Callable[..., Any]], click.Command]:
    """As `click.command`. The `usual` options come first, with those that are in no section."""
    return click.command(cls=_Sectioned, usual=usual)
