"""The one definition of each request option. Python, the commands and OpenAPI derive from it."""

from typing import Annotated

from msgspec import Meta, Struct

MAX_K = 1000


class SearchOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    k: Annotated[int, Meta(ge=1, le=MAX_K, description="How many labels to give.")] = 10
    beam: Annotated[
        int,
        Meta(ge=1, le=200, description="Nodes kept at each level; widened where k needs it."),
    ] = 10
    min_score: Annotated[float, Meta(ge=0, le=1, description="Drop labels that score less.")] = 0.0
