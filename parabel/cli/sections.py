"""`--help` in sections, with what most people need first."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import click

FIRST = "Options"


class Flag(click.Option):
    """An option that says under which heading `--help` lists it.

    Of an option that is given twice, click keeps only the last value. `once` refuses that instead,
    for the options where a user would expect both values to count.
    """

    def __init__(
        self, *arguments: Any, section: str = FIRST, once: bool = False, **named: Any
    ) -> None:
        super().__init__(*arguments, **named)
        self.section, self.once = section, once


class SectionedCommand(click.Command):
    """The sections come in the order in which the command declares their options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if isinstance(option, Flag) and option.once and count > 1:
                ctx.fail(f"{option.opts[0]} is given {count} times; combine them into one.")
        return super().parse_args(ctx, args)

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

    def __init__(self, *, sections: Mapping[str, Sequence[click.Command]], **named: Any) -> None:
        commands = [command for section in sections.values() for command in section]
        super().__init__(commands=commands, **named)
        self._sections = sections

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in self._sections.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{c.name:{width}}", c.get_short_help_str(formatter.width)) for c in commands]
                )
