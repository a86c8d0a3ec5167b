"""Which of a table's columns, or of a JSON object's fields, hold what."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from model_store.errors import DataError, OptionError
from trainer.readers.reading import Reading

URIS = "subject_uris"  # the labels of Annif's CSV corpus
_MOST_SHOWN = 12
_LIKE = {  # headings that may be meant for each role
    "time": re.compile(
        r"(?:(?:click|event|search|query)[ _-]?)?(?:date|day|(?:date[ _/-]?)?time(?:stamp)?|ts)"
        r"(?:[ _]\(?utc\)?)?|(?:created|clicked)[ _]at"
    ),
    "impressions": re.compile(r"impr\.?|imps|impression|views"),
    "weight": re.compile(r"click|clicked|count|n[ _]clicks|click[ _]count|is[ _]click"),
}


class Columns(NamedTuple):
    """Where the column for each role is among the names, or None if there is none."""

    text: tuple[int, ...]
    html: int | None
    vector: int | None  # if so, there is neither text nor HTML
    label: int | None
    weight: int | None
    id: int | None
    time: int | None  # these two only where each line counts
    impressions: int | None
    label_name: str  # folded
    weight_name: str
    unused: tuple[str, ...]  # names that look as if they held times or counts of clicks
    is_weight_doubtful: bool  # beside lists of labels, a `weight` may be a product's mass
    has_unused_vector: bool
    missing: frozenset[tuple[str, str]]  # each needed column that is not there, and its flag

    @property
    def places(self) -> list[int]:
        """Those that are used, ascending."""
        others = (
            self.html,
            self.vector,
            self.label,
            self.weight,
            self.id,
            self.time,
            self.impressions,
        )
        return sorted({*self.text, *(place for place in others if place is not None)})

    def compact(self) -> "Columns":
        """These columns among the used ones alone."""
        moved: dict[int | None, int] = {old: new for new, old in enumerate(self.places)}
        return self._replace(
            text=tuple(moved[place] for place in self.text),
            html=moved.get(self.html),
            vector=moved.get(self.vector),
            label=moved.get(self.label),
            weight=moved.get(self.weight),
            id=moved.get(self.id),
            time=moved.get(self.time),
            impressions=moved.get(self.impressions),
        )


def find_columns(names: Sequence[str], reading: Reading) -> Columns:
    """Names match in any case and spacing, unless that is ambiguous."""
    options, folded = reading.options, list(map(fold_name, names))
    missing: set[tuple[str, str]] = set()
    taken: set[int | None] = set()

    def find(role: str, named: str | None, *usual: str, needed: bool = False) -> int | None:
        if named == "" and not needed:
            return None
        for wanted in usual if named is None else [named]:
            places = [i for i, name in enumerate(names) if name == wanted]
            places = places or [i for i, name in enumerate(folded) if name == fold_name(wanted)]
            if len(places) > 1:
                raise DataError(f"{len(places)} columns are named {wanted!r}; rename all but one")
            if places and (named is not None or places[0] not in taken):
                return places[0]
        if needed or named is not None:
            missing.add((usual[-1] if named is None else named, f"--{role}-column"))
        return None

    vector = find("vector", options.vector_column, "vector")
    html, named_texts = None, options.text_column or (None,)
    if options.vector_column:
        if options.text_column:
            raise OptionError("a row is text or a vector; give --text-column or --vector-column")
        named_texts = ()
    elif options.text_column is None:
        html = find("text", None, "html")
    found = [find("text", n, "text", needed=html is None and vector is None) for n in named_texts]
    text = tuple(place for place in found if place is not None)
    has_both = vector is not None and (bool(text) or html is not None)
    if has_both or options.text_column:
        vector = None
    if [folded[place] for place in text] == ["html"]:
        text, html = (), found[0]
    usual_labels = ("labels", "label") if "label" in folded else ("labels", URIS, "label")
    label = find("label", options.label_column, *usual_labels, needed=reading.labelled)
    taken = {label, *text}  # so that `--label-column id` is not the id too
    of_clicks = {"time": options.time_column, "impressions": options.impressions_column}
    time = impressions = None
    if reading.clicks is None:
        weight = find("weight", options.weight_column, "weights", "weight")
        wanted = {fold_name(role if n is None else n) for role, n in of_clicks.items() if n != ""}
        unused = [name for name, fold in zip(names, folded, strict=True) if fold in wanted]
    else:
        weight = find("weight", options.weight_column, "clicks", "weights", "weight")
        time, impressions = (find(role, name, role) for role, name in of_clicks.items())
        roles = {"time": time, "impressions": impressions, "weight": weight}
        named = of_clicks | {"weight": options.weight_column}
        unfilled = [role for role in roles if roles[role] is None and named[role] is None]
        unused = [name for name in names if _role_like(name) in unfilled]
    id = find("id", options.id_column, "id")
    label_name = "" if label is None else folded[label]
    is_usual_weight = weight is not None and folded[weight] == "weight"
    is_doubtful = is_usual_weight and options.weight_column is None and label_name != "label"
    if not reading.labelled:  # so the options that a model was trained with can be given again
        missing = {item for item in missing if item[1] not in ("--label-column", "--weight-column")}
    return Columns(
        text,
        html,
        vector,
        label,
        weight,
        id,
        time,
        impressions,
        label_name,
        "" if weight is None else folded[weight],
        tuple(unused),
        is_weight_doubtful=is_doubtful,
        has_unused_vector=has_both and options.text_column is None,
        missing=frozenset(missing),
    )


def describe_missing(missing: Iterable[tuple[str, str]], names: Sequence[str]) -> str:
    """Such as `"text" (there are 'page', 'query'); name yours with --text-column`."""
    ordered = sorted(missing, key=lambda item: (item[1] != "--text-column", item))
    wanted = " or ".join(f'"{name}"' for name, _ in ordered)
    flags = " and ".join(dict.fromkeys(flag for _, flag in ordered))
    shown = [repr(name[:40]) for name in names[:_MOST_SHOWN]] + ["..."] * (len(names) > _MOST_SHOWN)
    return f"{wanted} (there are {', '.join(shown) or 'none'}); name yours with {flags}"


def fold_name(name: str) -> str:
    return " ".join(name.casefold().split())


def flag_for(unused: str) -> str:
    """The option that would name one of `Columns.unused`, where each line counts."""
    return f"--{_role_like(unused)}-column"


def _role_like(name: str) -> str | None:
    return next((role for role, like in _LIKE.items() if like.fullmatch(fold_name(name))), None)
