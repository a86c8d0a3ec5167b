"""The one definition of each option of the server."""

from typing import Annotated

from msgspec import Meta, Struct


class ServerOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: Annotated[str, Meta(min_length=1, description="The address to listen on.")] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535, description="The port; 0 takes a free one.")] = 8000
    max_body: Annotated[int, Meta(ge=1, description="The largest request, in bytes.")] = 4 * 2**20
