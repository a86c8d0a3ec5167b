"""The models and the store that the fuzz targets damage: those that releases wrote."""

import functools
from pathlib import Path

import parabel

_RELEASED = Path(__file__).parents[1] / "released"
_OLDER = sorted((_RELEASED / "v1").rglob("*.parabel"))
NEWEST = len(_OLDER)  # the place of the first model in the newest format
STORE = _RELEASED / "v2" / "store"


@functools.cache
def models():
    return [*_OLDER, *sorted(STORE.parent.glob("*.parabel"))]


def pick(data):
    return models()[sum(data[:1]) % len(models())]


@functools.cache
def stored_model():
    return parabel.load(STORE)
