"""How kernels are compiled."""

import functools
import gc
import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import overload

from model_store.errors import ParabelError
from model_store.kernels.cache import SavedKernel
from model_store.kernels.linking import LinkAll, LinkOnly

if numba.config.DISABLE_JIT:
    raise ParabelError("Parabel runs only as compiled code; unset NUMBA_DISABLE_JIT")

Function = TypeVar("Function", bound=Callable[..., Any])

_COMMON = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER = {"no_cpython_wrapper": True, "pipeline_class": LinkOnly, "forceinline": True}
_HELPER = _INNER | {"_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(**_COMMON, pipeline_class=LinkAll)(function)
    compiled._cache = SavedKernel(function)  # where `cache=True` would put numba's own
    return cast(Function, compiled)


def is_compiled(compiled: Any) -> bool:
    """Whether this process or the cache has had a kernel's present source, for any types."""
    return bool(compiled.signatures or compiled._cache.folder().exists())


def specialise(compiled: Function, *examples: Any) -> Function:
    """A kernel's code for arguments of exactly these types, compiled now if it is not cached.

    Calling it can never compile, and skips numba's look at each argument, which costs as much as a
    fifth of a search. So callers must convert first: an array of another type is misread in
    silence. With PARABEL_CHECK_TYPES=1, as in `make checked`, it raises a `TypeError` instead.
    """
    signature = tuple(map(numba.typeof, examples))
    code = cast(Any, compiled).compile(signature)
    if os.environ.get("PARABEL_CHECK_TYPES") != "1":
        return cast(Function, code)

    def checked(*arguments: Any) -> Any:
        for place, (wanted, argument) in enumerate(zip(signature, arguments, strict=True)):
            if (given := numba.typeof(argument)) != wanted:
                raise TypeError(f"argument {place} of {compiled.__name__} is {given}, not {wanted}")
        return code(*arguments)

    return cast(Function, checked)


def allocator(function: Function) -> Function:
    """Compile a function that only kernels call, and that may make and return arrays."""
    return _inner(function, _INNER)


def lender(function: Function) -> Function:
    """Compile a function that returns an array that counts no references. Helpers may call it."""
    return _inner(function, _INNER | {"_nrt": True})


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and that neither makes nor returns an array.

    Without numba's runtime it counts no references, which are atomic operations in a hot loop. So
    a tuple that it returns may hold arrays from the arena, but none that it was given.
    """
    return _inner(function, _HELPER)


def routine(function: Function) -> Function:
    """A long helper, or a stage. Copying it into its callers would slow compiling down."""
    return _inner(function, _HELPER | {"forceinline": False})


def _inner(function: Function, options: Mapping[str, Any]) -> Function:
    """numba would compile it once more for each constant that it is given, to no use."""
    compiled = numba.njit(**options, **_COMMON)(function)
    find_template = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: find_template(
        tuple(map(numba.types.unliteral, kinds)), named
    )
    return cast(Function, compiled)


def by_kind(versions: Mapping[type, Callable[..., Any]]) -> Callable[..., Any]:
    """One name for several helpers, or several allocators, that differ in one argument.

    It is a named tuple, whose class picks the version as the caller is compiled.
    """

    def chosen(*arguments: Any) -> Any:
        raise TypeError("only kernels call this")

    compiled: dict[Any, Any] = dict(versions)
    counts_references = next(iter(compiled.values())).targetoptions.get("_nrt", True)
    options = _COMMON | _HELPER | {"_nrt": counts_references}

    @overload(chosen, jit_options=options, strict=False)  # type: ignore[untyped-decorator]
    def choose(*kinds: Any) -> Any:
        (kind,) = {getattr(kind, "instance_class", None) for kind in kinds} & compiled.keys()
        return compiled[kind].py_func

    return chosen


def announce_first_compile(say: Callable[[str], None]) -> None:
    """Say so, once, if a kernel turns out not to be in the cache."""
    say_once = functools.cache(say)

    class Notice(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            say_once("Compiling for this CPU. Later runs skip this.")

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Notice())


class _PauseCollections(event.Listener):  # type: ignore[misc]
    """Compiling makes millions of objects, and looking for cycles takes a tenth of its time."""

    _depth, _was_on = 0, False

    def on_start(self, _: Any) -> None:
        if self._depth == 0:
            self._was_on = gc.isenabled()
            gc.disable()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if self._depth == 0 and self._was_on:
            gc.enable()


event.register("numba:compile", _PauseCollections())  # numba compiles under one lock
