"""Named tuples that kernels pass to each other as one address.

numba passes a named tuple field by field, and an array as seven fields. A search has some two
hundred arrays, and copying them from helper to helper would be most of its compiled code. A
*reference* reads like the named tuple that it stands for, but points to a *bundle*: a word for each
number, and an address and a shape for each array. It counts no references and keeps nothing alive.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import xxhash
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_getattr_generic
from numba.extending import intrinsic, lower_builtin, models, register_model

from model_store.kernels.emitting import view_at

_WORD = ir.IntType(64)
_ADDRESS = _WORD.as_pointer()
_MOST_COPIED = 8  # words. A part that is no larger is read whole, and stays a plain named tuple.


class _Reference(types.NamedTuple):  # type: ignore[misc]
    def __init__(self, plain: Any) -> None:
        self.plain = plain
        super().__init__([_as_read(part) for part in plain], plain.instance_class)
        # The full name has every array's type, and numba puts it in that of each function.
        digest = xxhash.xxh3_64_hexdigest(plain.name.encode())
        self.name = f"{plain.instance_class.__name__}_{digest}"

    @property
    def key(self) -> Any:
        return self.plain


register_model(_Reference)(lambda manager, kind: models.PrimitiveModel(manager, kind, _ADDRESS))


@intrinsic  # type: ignore[untyped-decorator]
def unbundle(_: Any, kind: Any, words: Any) -> Any:
    """A reference to the named tuple that `bundles` wrote down as its type and an array."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return context.make_array(words)(context, builder, values[1]).data

    return _Reference(kind.instance_type)(kind, words), emit


@intrinsic  # type: ignore[untyped-decorator]
def refer(_: Any, owner: Any) -> Any:
    """A reference to a named tuple, for this function and those that it calls.

    numba frees arrays after their last mention, so `hold` the tuple after the reference's last use.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        bundle = cgutils.alloca_once(builder, _WORD, _count_words(owner))
        for place, word in enumerate(_write(context, builder, owner, values[0])):
            builder.store(word, builder.gep(bundle, [_WORD(place)]))
        # Reads are marked as never changing. This empty barrier keeps them after the writes.
        return builder.asm(
            ir.FunctionType(_ADDRESS, [_ADDRESS]), "", "=r,0,~{memory}", [bundle], True
        )

    return _Reference(owner)(owner), emit


@intrinsic  # type: ignore[untyped-decorator]
def hold(_: Any, owner: Any) -> Any:
    """Keep a named tuple's arrays alive up to here."""
    return types.void(owner), lambda context, *_: context.get_dummy_value()


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _by_name(context: Any, builder: Any, kind: _Reference, bundle: Any, name: str) -> Any:
    return _field(context, builder, kind.plain, bundle, kind.fields.index(name))


@lower_builtin("static_getitem", _Reference, types.IntegerLiteral)  # type: ignore[untyped-decorator]
def _by_place(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _field(context, builder, signature.args[0].plain, *values)


def _as_read(kind: Any) -> Any:
    is_large = isinstance(kind, types.BaseNamedTuple) and _count_words(kind) > _MOST_COPIED
    return _Reference(kind) if is_large else kind


def _count_words(kind: Any) -> int:
    if _has_parts(kind):
        return sum(map(_count_words, kind))
    return 1 + kind.ndim if isinstance(kind, types.Array) else 1


def _has_parts(kind: Any) -> bool:
    return isinstance(kind, types.BaseTuple) and not isinstance(kind, _Reference)


def _field(context: Any, builder: Any, plain: Any, bundle: Any, place: int) -> Any:
    kind, first = plain[place], sum(map(_count_words, plain.types[:place]))
    if _as_read(kind) != kind:
        return builder.gep(bundle, [_WORD(first)])

    def load(at: int) -> Any:
        word = builder.load(builder.gep(bundle, [_WORD(at)]))
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word

    return _read(context, builder, kind, map(load, itertools.count(first)))


def _read(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if _has_parts(kind):
        parts = [_read(context, builder, part, words) for part in kind]
        return context.make_tuple(builder, kind, parts)
    if isinstance(kind, types.Array):
        address, *shape = itertools.islice(words, 1 + kind.ndim)
        return view_at(context, builder, kind, address, shape)
    if isinstance(kind, _Reference):
        return builder.inttoptr(next(words), _ADDRESS)
    return context.cast(builder, next(words), types.int64, kind)


def _write(context: Any, builder: Any, kind: Any, value: Any) -> Iterator[Any]:
    if _has_parts(kind):
        for place, part in enumerate(kind):
            yield from _write(context, builder, part, builder.extract_value(value, place))
    elif isinstance(kind, types.Array) and kind.layout == "C":
        array = context.make_array(kind)(context, builder, value)
        yield builder.ptrtoint(array.data, _WORD)
        yield from cgutils.unpack_tuple(builder, array.shape)
    elif isinstance(kind, _Reference):
        yield builder.ptrtoint(value, _WORD)
    elif isinstance(kind, types.Integer | types.Boolean):
        yield context.cast(builder, value, kind, types.int64)
    else:
        raise TypeError(f"a bundle cannot hold a {kind}")
