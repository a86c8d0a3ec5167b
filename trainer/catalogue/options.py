"""The one definition of each option for reading a catalogue."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class CatalogueOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    types: Annotated[
        str | None,
        Meta(
            description="The type of each column that is not to be inferred, as in "
            "zip=string,bid=number. The types are number, boolean, string and list."
        ),
    ] = None
    label_column: Annotated[
        Annotated[str, Meta(min_length=1)] | None,
        Meta(description="The column of the labels, if not `label`."),
    ] = None
    name_column: Annotated[
        tuple[str, ...] | None, Meta(description="The column of the names, if not `name`.")
    ] = None
    format: Annotated[
        Literal["csv", "tsv", "parquet", "jsonl", "xlsx"] | None,
        Meta(description="The format of FILE, where its extension does not say."),
    ] = None
    encoding: Annotated[str, Meta(description="The text encoding of FILE.")] = "utf-8"
    sheet: Annotated[
        str | None, Meta(description="The sheet of a workbook, by its name or its number from 1.")
    ] = None
