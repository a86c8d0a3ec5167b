"""The facts in a model's header: what is stored beside its arrays."""

import sys
from typing import Annotated, Any, Literal

import msgspec

from model_store.kernels.arrays import MAX_WIDTH
from model_store.model.clicks import ClickFacts
from model_store.model.container import Container, LaterFormatError, damaged
from model_store.model.reranker import FORMAT_1_INPUTS, Input
from model_store.model.settings import SOURCES, Settings


class Facts(msgspec.Struct):
    """Those that every model has."""

    settings: dict[str, Any]
    input: Literal["text", "vector"]
    dense: bool
    label_strings: bool
    label_names: bool
    n_rows: Annotated[int, msgspec.Meta(ge=1, le=2**32)]
    n_features: Annotated[int, msgspec.Meta(ge=1, le=MAX_WIDTH)]
    n_labels: Annotated[int, msgspec.Meta(ge=1, le=MAX_WIDTH)]


class Format2Facts(msgspec.Struct, omit_defaults=True):
    sources: list[str]
    inputs: list[str]  # of the re-ranker
    clicks: ClickFacts | None = None
    n_added_labels: Annotated[int, msgspec.Meta(ge=0, lt=MAX_WIDTH)] = 0


class _Decisive(msgspec.Struct):
    """The settings that answers depend on. Their ranges are the format's, not the trainer's."""

    trees: Annotated[int, msgspec.Meta(ge=1, le=100)]
    loss: Literal["hinge", "log"]
    hinge_power: Literal[2, 3]
    ngrams: Literal[0, 1, 2, 3]
    rerank: bool


# Any setting's value. It is safe to print, and to write as JSON.
_Recorded = (
    bool
    | int
    | Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
    | Annotated[str, msgspec.Meta(pattern=r"\A[ -~]*\Z")]
    | None
)


def read_facts(container: Container) -> tuple[Facts, Format2Facts, Settings]:
    """Unknown facts and settings are passed over."""
    try:
        facts = msgspec.convert(container.facts, Facts)
        msgspec.convert(facts.settings, _Decisive)
        return facts, _read_format_2(container), Settings(**recorded_settings(container))
    except msgspec.ValidationError:
        raise damaged("its header does not describe a model") from None


def recorded_settings(container: Container) -> dict[str, Any]:
    """Those that this release knows. The writer may have had fewer, or other ranges."""
    written = dict(container.facts["settings"])
    if container.version > 1:
        written["sources"] = ",".join(_read_format_2(container).sources)
    known = {name: written[name] for name in Settings.__struct_fields__ if name in written}
    return msgspec.convert(known, dict[str, _Recorded])


def _read_format_2(container: Container) -> Format2Facts:
    """A model of format 1 does not store them, since they are the same for all."""
    if container.version == 1:
        return Format2Facts(["trees"], [member.name.lower() for member in FORMAT_1_INPUTS])
    facts = msgspec.convert(container.facts, Format2Facts)
    inputs = {name.upper() for name in facts.inputs}
    if not (set(facts.sources) <= set(SOURCES) and inputs <= Input.__members__.keys()):
        raise LaterFormatError(
            "the model has a source or a re-ranker input that this Parabel does not know; "
            "upgrade Parabel"
        )
    facts.sources = [name for name in SOURCES if name in ("trees", *facts.sources)]
    return facts
