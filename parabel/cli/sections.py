"""`--help` in sections, with what most people need first."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

FIRST = "Options"


class Flag(click.Option):
    """An option that says under which heading `--help` lists it."""

    def __init__(self, *arguments: Any, section: str = FIRST, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.section = section


class SectionedCommand(click.Command):
    """The sections come in the order in which the command declares their options."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {FIRST: []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                title = option.section if isinstance(option, Flag) else FIRST
                sections.setdefault(title, []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


class SectionedGroup(click.Group):
    """It lists its commands under headings, in the order given."""

    def __init__(
        self, *arguments: Any, sections: Mapping[str, Sequence[click.Command]], **named: Any
    ) -> None:
        commands = [command for section in sections.values() for command in section]
        super().__init__(*arguments, commands=commands, **named)
        self._sections = sections

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in self._sections.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{c.name:{width}}", c.get_short_help_str(formatter.width)) for c in commands]
                )
