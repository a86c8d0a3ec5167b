"""The one definition of each reading option, the same for everything that takes DATA."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class ReadOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: Annotated[
        Literal["jsonl", "xc"] | None,
        Meta(description="The format of DATA, where its extension does not say."),
    ] = None
    encoding: Annotated[str, Meta(description="The text encoding of DATA.")] = "utf-8"
