"""The one definition of each request option. Python, the commands and OpenAPI derive from it."""

from typing import Annotated

from msgspec import Meta, Struct

MAX_K = 1000
MAX_BEAM = 200
PROPENSITY = 0.55, 1.5  # the usual A and B of Jain et al. 2016
LISTS = "exclude_labels", "negative_keywords", "candidates"


class SearchOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    k: Annotated[int, Meta(ge=1, le=MAX_K, description="How many labels to give.")] = 10
    beam: Annotated[
        int,
        Meta(ge=1, le=MAX_BEAM, description="Nodes kept at each level; widened where k needs it."),
    ] = 10
    min_score: Annotated[float, Meta(ge=0, le=1, description="Drop labels that score less.")] = 0.0
    tail: Annotated[
        float, Meta(ge=0, le=1, description="Move rare labels up. Their scores stay the same.")
    ] = 0.0
    exclude_labels: Annotated[
        tuple[str, ...] | None, Meta(description="Labels to leave out, in any case.")
    ] = None
    negative_keywords: Annotated[
        tuple[str, ...] | None,
        Meta(description="Leave out labels that contain one of these whole words or phrases."),
    ] = None
    candidates: Annotated[
        tuple[str, ...] | None, Meta(description="Rank these labels and no others.")
    ] = None
    explain: Annotated[
        bool, Meta(description="Give the words that raised each label, and the unknown words.")
    ] = False
