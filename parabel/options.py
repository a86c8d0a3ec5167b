"""The one definition of each option that belongs to neither the trainer nor the service."""

from typing import Annotated

from msgspec import Meta, Struct

from model_store.options import parse_options
from service.engine.options import MAX_K, PROPENSITY
from trainer.runtime.allowance import count_cores

MEASURED_SEARCH_OPTIONS = "beam", "tail"  # those that `evaluate`, `compare` and `sweep` take

_Propensity = Annotated[float, Meta(ge=0.01, le=100)]  # past these, the weights can overflow


class Resources(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    threads: Annotated[
        Annotated[int, Meta(ge=1, le=1024)] | None,
        Meta(description="Threads to use; all cores by default. The result is the same."),
    ] = None


class MetricOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    k: Annotated[
        tuple[Annotated[int, Meta(ge=1, le=MAX_K)], ...],
        Meta(min_length=1, description="Measure the first k labels, for each of these k."),
    ] = (1, 3, 5)
    propensity: Annotated[
        tuple[_Propensity, _Propensity],
        Meta(description="A,B of the model by which PSP and PSnDCG give rare labels more weight."),
    ] = PROPENSITY


class ThresholdOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    min_score: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        Meta(description="Add the precision, recall and share of rows answered at this threshold."),
    ] = None


class HoldoutOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    holdout: Annotated[
        Annotated[float, Meta(gt=0, lt=1)] | None,
        Meta(
            description="Keep this share of the rows out of training, such as 0.1, and measure the "
            "model on them. With --score clicks, it takes the log's latest lines."
        ),
    ] = None


class PerClickOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    per_click: Annotated[
        bool, Meta(description="Measure on each click of a log, so that busy texts count for more.")
    ] = False


class PublishOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    canary: Annotated[
        Annotated[float, Meta(ge=0, le=100)] | None,
        Meta(
            description="Make MODEL the canary, for this percentage of the requests. Publish it "
            "again to change that."
        ),
    ] = None
    max_drop: Annotated[
        float, Meta(ge=0, le=100, description="How many points either figure may fall by.")
    ] = 0.5
    note: Annotated[
        str | None,
        Meta(description="A note to keep with the model, which `parabel inspect STORE` shows."),
    ] = None
    keep: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Meta(description="Afterwards, delete all but this many models. By default all stay."),
    ] = None


def count_threads(threads: int | None) -> int:
    return parse_options({"threads": threads}, Resources).threads or count_cores()
