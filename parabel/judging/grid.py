"""The combinations of settings and search options that a sweep tries."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from model_store.errors import OptionError
from model_store.model.settings import Settings, choose_settings
from model_store.options import parse_options
from model_store.wording import counted
from parabel.options import MEASURED_SEARCH_OPTIONS
from service.engine.options import SearchOptions

_MOST_MODELS, _MOST_RESULTS = 100, 1000

Choice = dict[str, Any]


class Grid(NamedTuple):
    """Every model is searched in every way."""

    models: list[tuple[Choice, Settings]]
    searches: list[tuple[Choice, SearchOptions]]


def make_grid(values: Mapping[str, Sequence[Any]]) -> Grid:
    """Each name is a training setting, `beam` or `tail`. Every combination is checked."""
    if empty := [name for name, given in values.items() if len(given) == 0]:
        raise OptionError(f"`{empty[0]}`: give at least one value")
    distinct = {name: list(dict.fromkeys(given)) for name, given in values.items()}
    searching = {name: distinct.pop(name) for name in MEASURED_SEARCH_OPTIONS if name in distinct}
    n_models, n_searches = (math.prod(map(len, of.values())) for of in (distinct, searching))
    if n_models > _MOST_MODELS or n_models * n_searches > _MOST_RESULTS:
        raise OptionError(
            f"the grid has {counted(n_models, 'model')} and {n_models * n_searches:,} results, and "
            f"the most are {_MOST_MODELS:,} and {_MOST_RESULTS:,}; give fewer values, "
            "or run several sweeps"
        )
    return Grid(
        [(choice, choose_settings(choice)) for choice in _combine(distinct)],
        [(choice, parse_options(choice, SearchOptions)) for choice in _combine(searching)],
    )


def _combine(values: Mapping[str, Sequence[Any]]) -> list[Choice]:
    return [dict(zip(values, one, strict=True)) for one in itertools.product(*values.values())]
