"""Command-line options, made from the structs that define them."""

import functools
import itertools
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec
from msgspec import inspect

from parabel.cli.sections import FIRST, Flag

Command = TypeVar("Command", bound=Callable[..., Any])

READING, RUNNING = "Reading the data", "Where it runs"  # sections that most commands have

_REPEATED = object()  # the type of an option that is given once for each string


def flags(
    kind: type[msgspec.Struct],
    *only: str,
    but: Collection[str] = (),
    section: str = FIRST,
    environment: bool = False,
    several: bool = False,
) -> Callable[[Command], Command]:
    """An option for each field, or `only` for some, or all `but` some. One not given is None.

    With `environment`, each may also be set by a `PARABEL_` variable. With `several`, each takes a
    list of values, and may be repeated.
    """
    info = inspect.type_info(kind)
    assert isinstance(info, inspect.StructType)
    fields = {field.name: field for field in info.fields}
    chosen = [fields[name] for name in only or fields if name not in but]

    def decorate(command: Command) -> Command:
        for field in reversed(chosen):
            command = _option(field, section, environment, several)(command)
        return command

    return decorate


def take(given: dict[str, Any], kind: type[msgspec.Struct]) -> dict[str, Any]:
    """The options that belong to one struct."""
    return {name: value for name, value in given.items() if name in kind.__struct_fields__}


json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
label_file_flag = click.option(
    "--label-file", type=Path, metavar="FILE",
    help="If the labels are ids, a table of their names. Each line has a label and then its name.",
)  # fmt: skip
report_flag = click.option(
    "--report", type=Path, metavar="FILE.html",
    help="Also write a page with plots. It needs the `plots` extra.",
)  # fmt: skip


def _option(
    field: inspect.Field, section: str, environment: bool, several: bool
) -> Callable[[Command], Command]:
    assert isinstance(field.type, inspect.Metadata)
    description = (field.type.extra_json_schema or {})["description"]
    default, flag, kind = field.default, field.name.replace("_", "-"), _click_type(field.type.type)
    kind = _Several(kind) if several else kind
    option = functools.partial(click.option, cls=Flag, section=section)
    if kind is click.BOOL:
        switch = f"--{flag}/--no-{flag}" if default is None else f"--{flag}"
        return option(switch, is_flag=True, default=None, help=description)
    if kind is _REPEATED:
        return option(
            f"--{flag}", multiple=True, callback=lambda _, __, values: values or None,
            help=f"{description} Repeat the option for more.",
        )  # fmt: skip
    if default is not None:
        shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
        description += f"  [default: {shown}]"
    names = [f"-{field.name}"] if len(field.name) == 1 else []
    return option(
        *names,
        f"--{flag}",
        type=kind,
        multiple=several,
        once=isinstance(kind, _Json),
        callback=(lambda _, __, lists: [*itertools.chain(*lists)] or None) if several else None,
        help=description,
        envvar=f"PARABEL_{field.name.upper()}" if environment else None,
        show_envvar=environment,
    )


def _click_type(kind: inspect.Type) -> Any:
    match kind:
        case inspect.UnionType(types=(first, _)):
            return _click_type(first)
        case inspect.BoolType():
            return click.BOOL
        case inspect.VarTupleType(item_type=inspect.StrType()):
            return _REPEATED
        case inspect.DictType(value_type=inspect.IntType()):
            return _Counts()
        case inspect.DictType():
            return _Json()
        case inspect.IntType():
            return _Whole(kind.ge, kind.le)
        case inspect.FloatType():
            least = kind.gt if kind.ge is None else kind.ge
            most = kind.lt if kind.le is None else kind.le
            return _Number(least, most, kind.ge is None, kind.le is None)
        case inspect.LiteralType():
            return click.Choice(kind.values, case_sensitive=False)
        case inspect.VarTupleType(item_type=item) | inspect.TupleType(item_types=(item, *_)):
            return _Several(_click_type(item))
    return click.STRING


class _Whole(click.IntRange):
    name = "integer"


class _Number(click.FloatRange):
    name = "number"


class _Json(click.ParamType[Any]):
    name = "json"

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        try:
            return msgspec.json.decode(value, type=dict)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            self.fail(f"it must be a JSON object, in single quotes ({error}).", param, ctx)


class _Counts(_Json):
    name = "column=n"

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if value.lstrip().startswith("{"):
            return super().convert(value, param, ctx)
        pairs = (item.rpartition("=") for item in value.split(","))
        try:
            return {name.strip(): int(count) for name, _, count in pairs}
        except ValueError:
            self.fail(f"{value!r} is not like advertiser=2.", param, ctx)


class _Several(click.ParamType[list[Any]]):
    name = "a,b"

    def __init__(self, item: Any) -> None:
        self._item = item

    def get_metavar(self, param: Any, ctx: Any) -> str | None:
        if isinstance(self._item, click.Choice):
            return ",".join(self._item.choices)
        return "yes,no" if self._item is click.BOOL else None

    def convert(self, value: Any, param: Any, ctx: Any) -> list[Any]:
        parts = [part.strip() for part in value.split(",")]
        if not all(parts):
            self.fail(f"{value!r} has an empty value.", param, ctx)
        try:
            return [self._item.convert(part, param, ctx) for part in parts]
        except click.BadParameter:
            if self._item is click.BOOL:  # whose own message lists a dozen spellings
                self.fail(f"{value!r} is not yes, no or both.", param, ctx)
            raise
