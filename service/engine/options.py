"""The one definition of each request option. Python, the commands and OpenAPI derive from it."""

from typing import Annotated, Any

from msgspec import Meta, Struct

MAX_K = 1000
MAX_BEAM = 200
MAX_CAPS, MAX_FIELDS = 8, 64
PROPENSITY = 0.55, 1.5  # the usual A and B of Jain et al. 2016
LISTS = "exclude_labels", "negative_keywords", "candidates"
OF_CATALOGUE = "where", "boost_by", "max_per", "fields"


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
        bool,
        Meta(
            description="Say why: the words and sources behind each label, how typos were read, "
            "and which words are unknown."
        ),
    ] = False
    where: Annotated[
        dict[str, Any] | None,
        Meta(
            description="Only the catalogue's ads that match, in MongoDB's form: "
            '{"markets": "mx", "bid": {"$gte": 0.2}}.'
        ),
    ] = None
    boost_by: Annotated[
        str | None, Meta(description="Order by score times this number column of the catalogue.")
    ] = None
    max_per: Annotated[
        Annotated[dict[str, Annotated[int, Meta(ge=1)]], Meta(max_length=MAX_CAPS)] | None,
        Meta(description='The most ads that may share a value of a column: {"advertiser": 2}.'),
    ] = None
    fields: Annotated[
        Annotated[tuple[str, ...], Meta(max_length=MAX_FIELDS)] | None,
        Meta(description="Columns of the catalogue to give with each prediction."),
    ] = None
