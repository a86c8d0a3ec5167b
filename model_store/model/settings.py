"""The one definition of each training setting. The command and the header derive from it."""

import re
from collections.abc import Collection
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from model_store.errors import OptionError
from model_store.options import parse_options

Source = Literal["trees", "words", "embeddings"]
SOURCES: tuple[Source, ...] = get_args(Source)
Finder = Literal["trees", "words", "embeddings", "clicks"]  # the last with `--score clicks`
FINDERS: tuple[Finder, ...] = get_args(Finder)


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    trees: Annotated[
        int,
        Meta(
            ge=1,
            le=100,
            description="Trees in the forest. Unless this is given, a model of over 2,000 labels "
            "gets 1 where its other sources make up for the rest.",
        ),
    ] = 3
    max_leaf: Annotated[int, Meta(ge=1, le=2**31, description="Most labels in a leaf.")] = 100
    arity: Annotated[int, Meta(ge=2, le=2**16, description="Most children of a node.")] = 16
    split: Annotated[
        Literal["kmeans", "random"],
        Meta(description="How labels are halved. `random` shows what clustering buys."),
    ] = "kmeans"
    loss: Annotated[
        Literal["hinge", "log"],
        Meta(description="Squared hinge loss, or log loss, which changes two defaults."),
    ] = "hinge"
    cost: Annotated[
        float,
        Meta(ge=1e-4, le=1e4, description="C: more fits the rows more closely. 10 for log loss."),
    ] = 1.0
    prune: Annotated[
        float,
        Meta(
            ge=0,
            le=100,
            description="Drop weights smaller than this, and some larger ones of rare features. "
            "0.5 for log loss. Dense rows keep all.",
        ),
    ] = 0.1
    hinge_power: Annotated[
        int,
        Meta(ge=2, le=3, description="The power of the hinge that scores an edge in search."),
    ] = 3
    ngrams: Annotated[
        int,
        Meta(
            ge=0,
            le=3,
            description="Most words in a feature of text. 0 gives pairs for short rows and "
            "single words for long ones.",
        ),
    ] = 0
    label_text: Annotated[
        bool | None,
        Meta(
            description="Learn from each label's name or own words. By default it does for text, "
            "unless the labels are ids with no names."
        ),
    ] = None
    rerank: Annotated[
        bool | None,
        Meta(
            description="Fit a re-ranker, which also makes scores probabilities. By default it "
            "does for text."
        ),
    ] = None
    sources: Annotated[
        str | None,
        Meta(
            description="What finds labels: `trees`, and any of `words` and `embeddings`, with "
            "commas between. By default, each that helps a model of text with a re-ranker."
        ),
    ] = None
    min_label_count: Annotated[
        int,
        Meta(ge=1, le=2**32, description="Above 1, leave out the labels that fewer rows have."),
    ] = 1
    fold_labels: Annotated[
        bool, Meta(description="Merge labels that differ only in case or spacing.")
    ] = False
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1, description="Seed of all random choices.")] = 0
    preset: Annotated[
        Literal["default", "paper"],
        Meta(
            description="`paper` has binary trees and the squared hinge on edges, and neither "
            "label text nor a re-ranker."
        ),
    ] = "default"


class FixedTrees(Settings, frozen=True):
    """Settings in which the user gave `trees`, so that training must not choose fewer."""


_PAPER = {"arity": 2, "hinge_power": 2, "label_text": False, "rerank": False}
_LOG_LOSS = {"cost": 10.0, "prune": 0.5}


def choose_settings(given: dict[str, Any]) -> Settings:
    """Check the given settings, and fill in the rest from the preset and the loss."""
    given = {name: value for name, value in given.items() if value is not None}
    if "sources" in given:
        given["sources"] = _spell_sources(given["sources"])
    asked = parse_options(given, Settings)
    implied = (_PAPER if asked.preset == "paper" else {}) | (
        _LOG_LOSS if asked.loss == "log" else {}
    )
    settings = parse_options(implied | given, FixedTrees if "trees" in given else Settings)
    if settings.rerank is False and settings.sources not in (None, "trees"):
        raise OptionError("`sources` other than trees need the re-ranker, which is switched off")
    return settings


def _spell_sources(given: Any) -> str:
    """One spelling for names given in any order and case, as a list or with commas between."""
    parts = re.findall(r"[^\s,+]+", given) if isinstance(given, str) else given
    if not isinstance(parts, Collection) or not all(isinstance(part, str) for part in parts):
        raise OptionError(f"`sources`: expected names, got {type(given).__name__}")
    names = {part.lower() for part in parts}
    if unknown := sorted(names - set(SOURCES)):
        raise OptionError(f"`sources`: {unknown[0][:40]!r} is none of {', '.join(SOURCES)}")
    if "trees" not in names:
        raise OptionError("`sources`: trees must be among them")
    return ",".join(name for name in SOURCES if name in names)
