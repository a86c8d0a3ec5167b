"""The models that the fuzz targets damage."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

from tests.shop import train_shop

_RELEASED = sorted((Path(__file__).parents[1] / "released").rglob("*.parabel"))
NEWEST = len(_RELEASED)


@functools.cache
def models():
    """The released ones, and then one of the newest format."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    train_shop(folder).save(folder / "model")
    return [*_RELEASED, folder / "model"]


def pick(data):
    return models()[sum(data[:1]) % len(models())]
