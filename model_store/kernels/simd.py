"""The LLVM intrinsics that the kernels use, apart from those of `references`.

`Lanes` is 16 floats in registers, with `+ - * /`; a number beside it stands for 16 copies. All of
this is portable LLVM IR, which becomes AVX, SSE or NEON as the CPU allows. Loads and stores obey
`NUMBA_BOUNDSCHECK`. Callers leave out each function's first parameter, `code`.
"""

import functools
import operator
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from model_store.kernels.jit import helper

N_LANES = 16
N_BYTES = 32

Lanes: TypeAlias = Any

(_I8, _I16, _I32, _I64), _F32 = map(ir.IntType, (8, 16, 32, 64)), ir.FloatType()
_FLOATS, _BYTES = ir.VectorType(_F32, N_LANES), ir.VectorType(_I8, N_BYTES)
_INTS, _PAIRS = ir.VectorType(_I32, N_LANES), ir.VectorType(_I16, N_LANES)


def whole_vectors(count: int) -> int:
    """A number of columns or features, rounded up."""
    return (count + N_LANES - 1) & -N_LANES


padded = helper(whole_vectors)  # for kernels


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


class _Argument(NamedTuple):
    value: Any
    kind: Any


class _Code(NamedTuple):
    """The function being compiled, and the steps that several intrinsics share."""

    context: Any
    builder: Any

    def cast(self, argument: _Argument, kind: Any) -> Any:
        return self.context.cast(self.builder, argument.value, argument.kind, kind)

    def repeat(self, scalar: Any, vector: Any) -> Any:
        first = self.builder.insert_element(vector(ir.Undefined), scalar, _I32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_I32, vector.count)(None))

    def lanes(self, argument: _Argument) -> Any:
        if argument.kind == _LANES:
            return argument.value
        return self.repeat(self.cast(argument, types.float32), _FLOATS)

    def address(self, array: _Argument, at: _Argument, count: int) -> Any:
        """A pointer to `count` items of a contiguous one-dimensional array."""
        fields = self.context.make_array(array.kind)(self.context, self.builder, array.value)
        first = self.cast(at, types.int64)
        if numba.config.BOUNDSCHECK and count:
            for index in (first, self.builder.add(first, _I64(count - 1))):
                cgutils.do_boundscheck(self.context, self.builder, index, fields.nitems)
        return self.builder.gep(fields.data, [first])

    def load(self, array: _Argument, at: _Argument, kind: Any) -> Any:
        count = self.context.get_abi_sizeof(kind) * 8 // array.kind.dtype.bitwidth
        pointer = self.builder.bitcast(self.address(array, at, count), kind.as_pointer())
        return self.builder.load(pointer, align=1, typ=kind)

    def nibbles(self, array: _Argument, at: _Argument, vector: Any) -> tuple[Any, Any]:
        builder, spare = self.builder, vector([vector.element.width - 4] * vector.count)
        both = builder.sext(self.load(array, at, ir.VectorType(_I8, vector.count)), vector)
        low = builder.ashr(builder.shl(both, spare), spare)
        return low, builder.ashr(both, vector([4] * vector.count))

    def store(self, array: _Argument, at: _Argument, value: Any) -> None:
        pointer = self.address(array, at, value.type.count)
        self.builder.store(value, self.builder.bitcast(pointer, value.type.as_pointer()), align=1)

    def call(self, name: str, result: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, values)

    def bits(self, flags: Any) -> Any:
        """One bit for each flag of a vector, lowest first."""
        return self.builder.zext(self.builder.bitcast(flags, ir.IntType(flags.type.count)), _I64)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = emit(_Code(context, builder), *map(_Argument, values, signature.args))
        return context.get_dummy_value() if result is None else result

    return lower


def _returning(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def define(emit: Callable[..., Any]) -> Any:
        @functools.wraps(emit)
        def typer(_: Any, *kinds: Any) -> Any:
            return result(*kinds), _lowering(emit)

        return intrinsic(typer)

    return define


def _define_operator(functions: tuple[Any, ...], instruction: str) -> None:
    def emit(code: _Code, a: _Argument, b: _Argument) -> Any:
        return getattr(code.builder, instruction)(code.lanes(a), code.lanes(b), flags=["contract"])

    for function in functions:
        type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
        for kinds in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
            lower_builtin(function, *kinds)(_lowering(emit))


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv,), "fdiv")


@_returning(_LANES)
def splat(code: _Code, number: _Argument) -> Any:
    """The same number in every lane."""
    return code.lanes(number)


@_returning(_LANES)
def load(code: _Code, floats: _Argument, at: _Argument) -> Any:
    """16 items of a float32 array."""
    return code.load(floats, at, _FLOATS)


@_returning(types.void)
def store(code: _Code, floats: _Argument, at: _Argument, lanes: _Argument) -> None:
    """Overwrite 16 items of a float32 array."""
    code.store(floats, at, lanes.value)


@_returning(_LANES)
def load_int8(code: _Code, array: _Argument, at: _Argument) -> Any:
    """16 bytes, read as signed numbers."""
    return code.builder.sitofp(code.load(array, at, ir.VectorType(_I8, N_LANES)), _FLOATS)


@_returning(types.void)
def store_int8(code: _Code, array: _Argument, at: _Argument, lanes: _Argument) -> None:
    """Overwrite 16 bytes with lanes that are whole numbers from -127 to 127."""
    code.store(array, at, code.builder.fptosi(lanes.value, ir.VectorType(_I8, N_LANES)))


@_returning(types.UniTuple(_LANES, 2))
def load_nibbles(code: _Code, array: _Argument, at: _Argument) -> Any:
    """The low halves of 16 bytes, and the high halves, each read as a signed number."""
    halves = code.nibbles(array, at, _INTS)
    return cgutils.pack_array(code.builder, [code.builder.sitofp(h, _FLOATS) for h in halves])


@_returning(types.int64)
def dot_nibbles(code: _Code, array: _Argument, at: _Argument, shorts: _Argument) -> Any:
    """The dot product of 128 int16 with the low halves of 64 bytes and then the high halves."""
    builder, narrow, wide = code.builder, ir.VectorType(_I16, 64), ir.VectorType(_I32, 64)
    total = _I32(0)
    for i, half in enumerate(code.nibbles(array, at, narrow)):
        large = code.load(shorts, _Argument(_I64(64 * i), types.int64), narrow)
        products = builder.mul(builder.sext(half, wide), builder.sext(large, wide))
        total = builder.add(total, code.call("llvm.vector.reduce.add.v64i32", _I32, products))
    return builder.sext(total, _I64)


@_returning(_LANES)
def where_less(code: _Code, a: _Argument, b: _Argument, yes: _Argument, no: _Argument) -> Any:
    """In each lane, `yes if a < b else no`."""
    less = code.builder.fcmp_ordered("<", code.lanes(a), code.lanes(b))
    return code.builder.select(less, code.lanes(yes), code.lanes(no))


@_returning(types.int64)
def bits_less(code: _Code, a: _Argument, b: _Argument) -> Any:
    """Bit `i` is set where `a < b` in lane `i`."""
    return code.bits(code.builder.fcmp_ordered("<", code.lanes(a), code.lanes(b)))


@_returning(_LANES)
def absolute(code: _Code, lanes: _Argument) -> Any:
    """Each lane without its sign."""
    return code.call("llvm.fabs.v16f32", _FLOATS, lanes.value)


@_returning(types.float32)
def sum_lanes(code: _Code, lanes: _Argument) -> Any:
    """The sum of the lanes, in a fixed order."""
    total = lanes.value
    for half in (8, 4, 2, 1):
        swapped = ir.VectorType(_I32, N_LANES)([lane ^ half for lane in range(N_LANES)])
        total = code.builder.fadd(total, code.builder.shuffle_vector(total, total, swapped))
    return code.builder.extract_element(total, _I32(0))


@_returning(types.int64)
def bytes_less(code: _Code, array: _Argument, at: _Argument, limit: _Argument) -> Any:
    """Bit `i` is set where the unsigned byte at `at + i` is under `limit`, for 32 bytes."""
    limits = code.repeat(code.cast(limit, types.uint8), _BYTES)
    return code.bits(code.builder.icmp_unsigned("<", code.load(array, at, _BYTES), limits))


@_returning(types.int64)
def indices_less(code: _Code, array: _Argument, at: _Argument, limit: _Argument) -> Any:
    """Bit `i` is set where the uint32 at `at + i` is under `limit`, for 16 of them."""
    limits = code.repeat(code.cast(limit, types.uint32), _INTS)
    return code.bits(code.builder.icmp_unsigned("<", code.load(array, at, _INTS), limits))


@_returning(types.UniTuple(types.int64, 2))
def count_and_sum_below(
    code: _Code, array: _Argument, at: _Argument, n: _Argument, limit: _Argument
) -> Any:
    """Of `n` key bytes and then `n` value bytes: how many keys are under a limit, and their sum.

    `n` is at most 32, and 32 of each are read.
    """
    builder = code.builder
    counts, limits = (code.repeat(code.cast(x, types.uint8), _BYTES) for x in (n, limit))
    chosen = builder.and_(
        builder.icmp_signed("<", _BYTES(list(range(N_BYTES))), counts),
        builder.icmp_unsigned("<", code.load(array, at, _BYTES), limits),
    )
    after = builder.add(code.cast(at, types.int64), code.cast(n, types.int64))
    values = code.load(array, _Argument(after, types.int64), _BYTES)
    wide = builder.zext(builder.select(chosen, values, _BYTES(None)), ir.VectorType(_I32, N_BYTES))
    total = builder.zext(code.call("llvm.vector.reduce.add.v32i32", _I32, wide), _I64)
    return cgutils.pack_array(builder, [builder.ctpop(code.bits(chosen)), total])


@_returning(types.int64)
def load_uint16(code: _Code, array: _Argument, at: _Argument) -> Any:
    """Two bytes as one number, at any alignment."""
    return code.builder.zext(code.load(array, at, _I16), _I64)


@_returning(types.int64)
def load_int64(code: _Code, array: _Argument, at: _Argument) -> Any:
    """Eight bytes as one number, at any alignment."""
    return code.load(array, at, _I64)


@_returning(_LANES)
def load_odd_int8(code: _Code, array: _Argument, at: _Argument) -> Any:
    """The second byte of each of 16 pairs, read as a signed number."""
    pairs = code.load(array, at, _PAIRS)
    return code.builder.sitofp(code.builder.ashr(pairs, _PAIRS([8] * N_LANES)), _FLOATS)


@_returning(types.void)
def copy_even_bytes(
    code: _Code, array: _Argument, at: _Argument, plus: _Argument, indices: _Argument, to: _Argument
) -> None:
    """Overwrite 16 uint32 with the first byte of each of 16 pairs, plus a number."""
    firsts = code.builder.and_(code.load(array, at, _PAIRS), _PAIRS([255] * N_LANES))
    added = code.repeat(code.cast(plus, types.uint32), _INTS)
    code.store(indices, to, code.builder.add(code.builder.zext(firsts, _INTS), added))


@_returning(_LANES)
def nearest_whole(code: _Code, lanes: _Argument) -> Any:
    """Each lane rounded, halves to even."""
    return code.call("llvm.rint.v16f32", _FLOATS, lanes.value)


@_returning(_LANES)
def power_of_two(code: _Code, exponents: _Argument) -> Any:
    """For whole exponents from -126 to 127. At -127 it gives 0."""
    biased = code.builder.add(code.builder.fptosi(exponents.value, _INTS), _INTS([127] * N_LANES))
    return code.builder.bitcast(code.builder.shl(biased, _INTS([23] * N_LANES)), _FLOATS)


@_returning(types.int64)
def trailing_zeros(code: _Code, bits: _Argument) -> Any:
    """The place of the lowest set bit, or 64."""
    return code.builder.cttz(code.cast(bits, types.int64), cgutils.false_bit)


@_returning(types.int64)
def count_ones(code: _Code, bits: _Argument) -> Any:
    """How many bits are set."""
    return code.builder.ctpop(code.cast(bits, types.int64))


@_returning(types.int64)
def float_bits(code: _Code, number: _Argument) -> Any:
    """A float32's bits, as a signed integer. For numbers from zero up, they sort as it does."""
    return code.builder.sext(code.builder.bitcast(code.cast(number, types.float32), _I32), _I64)


@_returning(types.float32)
def bits_float(code: _Code, bits: _Argument) -> Any:
    """The inverse of `float_bits`."""
    return code.builder.bitcast(code.cast(bits, types.int32), _F32)


@_returning(types.void)
def prefetch(code: _Code, array: _Argument, at: _Argument) -> None:
    """Start to bring an item into cache. Any index is safe."""
    pointer = code.builder.bitcast(code.address(array, at, 0), _I8.as_pointer())
    code.call("llvm.prefetch.p0", ir.VoidType(), pointer, _I32(0), _I32(3), _I32(1))


@_returning(types.void)
def ask_for_huge_pages(code: _Code, array: _Argument, n_bytes: _Argument) -> None:
    """For an array that is not yet written. numpy asks Linux for them too, but numba does not."""
    if sys.platform == "linux":
        builder, zero = code.builder, _Argument(_I64(0), types.int64)
        start = builder.and_(builder.ptrtoint(code.address(array, zero, 0), _I64), _I64(-4096))
        size = code.cast(n_bytes, types.int64)
        code.call("madvise", _I32, builder.inttoptr(start, _I8.as_pointer()), size, _I32(14))


@_returning(types.uint64)
def unsigned(code: _Code, index: _Argument) -> Any:
    """An index that is not negative, so that numba leaves out its test for one that is."""
    return code.cast(index, types.int64)


@_returning(types.int64)
def allocate(code: _Code, n_bytes: _Argument) -> Any:
    """The address of new memory, or 0."""
    pointer = code.call("malloc", _I8.as_pointer(), code.cast(n_bytes, types.int64))
    return code.builder.ptrtoint(pointer, _I64)


@_returning(types.void)
def free(code: _Code, address: _Argument) -> None:
    """Give back what `allocate` gave."""
    code.call("free", ir.VoidType(), code.builder.inttoptr(address.value, _I8.as_pointer()))


@intrinsic  # type: ignore[untyped-decorator]
def array_at(_: Any, address: Any, count: Any, dtype: Any) -> Any:
    """`count` items of any dtype. It keeps nothing alive."""
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(code: _Code, address: _Argument, count: _Argument, _: _Argument) -> Any:
        start, length = (code.cast(number, types.int64) for number in (address, count))
        return view_at(*code, kind, start, [length])

    return kind(address, count, dtype), _lowering(emit)


@intrinsic  # type: ignore[untyped-decorator]
def borrow(_: Any, array: Any, at: Any, count: Any, dtype: Any) -> Any:
    """As `array_at`, in another array's memory from `at` on."""
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(code: _Code, array: _Argument, at: _Argument, count: _Argument, _: _Argument) -> Any:
        address = code.builder.ptrtoint(code.address(array, at, 0), _I64)
        return view_at(*code, kind, address, [code.cast(count, types.int64)])

    return kind(array, at, count, dtype), _lowering(emit)


def view_at(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    """For intrinsics: a contiguous array that counts no references."""
    array = context.make_array(kind)(context, builder)
    strides = [_I64(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.inttoptr(address, array.data.type)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()
