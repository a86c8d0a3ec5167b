"""Giving a kernel the many arrays of a model as if they were one.

numba takes each array of each call apart and counts references to it, which for a model's arrays
would cost a twentieth of a search. A *bundle* is their addresses and lengths, written down once.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np

from model_store.kernels.arrays import Longs
from model_store.kernels.jit import specialise


def bind(compiled: Callable[..., Any], constant: Any, *examples: Any) -> Callable[..., Any]:
    """`specialise` a kernel whose first two arguments are those of `unbundle`, and give them.

    `constant` is whole numbers and flat arrays, in named tuples to any depth. The kernel sees the
    arrays as read-only, and must not return one. `examples` are for its other arguments.
    """
    bundle = kind_of(constant), make_bundle(constant)
    bound = functools.partial(specialise(compiled, *bundle, *examples), *bundle)
    vars(bound)["constant"] = constant  # so that the arrays last as long as their addresses
    return bound


def kind_of(constant: Any) -> Any:
    """The first argument of `unbundle`. A kernel may also read it from a global."""
    return numba.typeof(_read_only(constant))


def make_bundle(constant: Any) -> Longs:
    """It does not keep the arrays alive."""
    return np.fromiter(_words(constant), np.int64)


def _read_only(value: Any) -> Any:
    """So that one compiled kernel serves arrays that are mapped and those that are not."""
    if isinstance(value, tuple):
        return type(value)(*map(_read_only, value))
    if isinstance(value, np.ndarray):
        if value.ndim != 1 or not value.flags.c_contiguous:
            raise TypeError("the arrays of a bundle must be flat and contiguous")
        value = value.view()
        value.flags.writeable = False
    elif type(value) is not int:
        raise TypeError(f"a bundle cannot hold a {type(value).__name__}")
    return value


def _words(value: Any) -> Iterator[int]:
    if isinstance(value, tuple):
        for part in value:
            yield from _words(part)
    else:
        yield from (value.ctypes.data, len(value)) if isinstance(value, np.ndarray) else [value]
