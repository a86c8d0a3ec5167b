"""The LLVM intrinsics that the kernels use, apart from those of `references`.

`Lanes` is 16 floats in registers, with `+ - * /`; a number beside it stands for 16 copies. All of
this is portable LLVM IR, which becomes AVX, SSE or NEON as the CPU allows. Loads and stores obey
`NUMBA_BOUNDSCHECK`. Callers leave out each function's first parameter, `code`.
"""

import operator
import sys
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from model_store.kernels.emitting import (
    F32,
    I8,
    I16,
    I32,
    I64,
    Argument,
    Code,
    lowering,
    returning,
    view_at,
)
from model_store.kernels.jit import helper

N_LANES = 16
N_BYTES = 32
_MADV_HUGEPAGE = 14

Lanes: TypeAlias = Any

_FLOATS, _BYTES = ir.VectorType(F32, N_LANES), ir.VectorType(I8, N_BYTES)
_INTS, _PAIRS = ir.VectorType(I32, N_LANES), ir.VectorType(I16, N_LANES)


def whole_vectors(count: int) -> int:
    """A number of columns or features, rounded up to a multiple of `N_LANES`."""
    return (count + N_LANES - 1) & -N_LANES


padded = helper(whole_vectors)  # the same, for kernels


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _lanes(code: Code, argument: Argument) -> Any:
    if argument.kind == _LANES:
        return argument.value
    return code.repeat(code.cast(argument, types.float32), _FLOATS)


def _nibbles(code: Code, array: Argument, at: Argument, vector: Any) -> tuple[Any, Any]:
    builder, spare = code.builder, vector([vector.element.width - 4] * vector.count)
    both = builder.sext(code.load(array, at, ir.VectorType(I8, vector.count)), vector)
    low = builder.ashr(builder.shl(both, spare), spare)
    return low, builder.ashr(both, vector([4] * vector.count))


def _define_operator(functions: tuple[Any, ...], instruction: str) -> None:
    def emit(code: Code, a: Argument, b: Argument) -> Any:
        return getattr(code.builder, instruction)(
            _lanes(code, a), _lanes(code, b), flags=["contract"]
        )

    for function in functions:
        type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
        for kinds in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
            lower_builtin(function, *kinds)(lowering(emit))


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv,), "fdiv")


@returning(_LANES)
def splat(code: Code, number: Argument) -> Any:
    """The same number in every lane."""
    return _lanes(code, number)


@returning(_LANES)
def load(code: Code, floats: Argument, at: Argument) -> Any:
    """16 items of a float32 array."""
    return code.load(floats, at, _FLOATS)


@returning(types.void)
def store(code: Code, floats: Argument, at: Argument, lanes: Argument) -> None:
    """Overwrite 16 items of a float32 array."""
    code.store(floats, at, lanes.value)


@returning(_LANES)
def load_int8(code: Code, array: Argument, at: Argument) -> Any:
    """16 bytes, read as signed numbers."""
    return code.builder.sitofp(code.load(array, at, ir.VectorType(I8, N_LANES)), _FLOATS)


@returning(types.void)
def store_int8(code: Code, array: Argument, at: Argument, lanes: Argument) -> None:
    """Overwrite 16 bytes with lanes that are whole numbers from -127 to 127."""
    code.store(array, at, code.builder.fptosi(lanes.value, ir.VectorType(I8, N_LANES)))


@returning(types.UniTuple(_LANES, 2))
def load_nibbles(code: Code, array: Argument, at: Argument) -> Any:
    """The low halves of 16 bytes, and the high halves, each read as a signed number."""
    halves = _nibbles(code, array, at, _INTS)
    return cgutils.pack_array(code.builder, [code.builder.sitofp(h, _FLOATS) for h in halves])


@returning(types.int64)
def dot_nibbles(code: Code, array: Argument, at: Argument, shorts: Argument) -> Any:
    """The dot product of 128 int16 with the low halves of 64 bytes and then the high halves."""
    builder, narrow, wide = code.builder, ir.VectorType(I16, 64), ir.VectorType(I32, 64)
    total = I32(0)
    for i, half in enumerate(_nibbles(code, array, at, narrow)):
        large = code.load(shorts, Argument(I64(64 * i), types.int64), narrow)
        products = builder.mul(builder.sext(half, wide), builder.sext(large, wide))
        total = builder.add(total, code.call("llvm.vector.reduce.add.v64i32", I32, products))
    return builder.sext(total, I64)


@returning(_LANES)
def where_less(code: Code, a: Argument, b: Argument, yes: Argument, no: Argument) -> Any:
    """In each lane, `yes if a < b else no`."""
    less = code.builder.fcmp_ordered("<", _lanes(code, a), _lanes(code, b))
    return code.builder.select(less, _lanes(code, yes), _lanes(code, no))


@returning(types.int64)
def bits_less(code: Code, a: Argument, b: Argument) -> Any:
    """Bit `i` is set where `a < b` in lane `i`."""
    return code.bits(code.builder.fcmp_ordered("<", _lanes(code, a), _lanes(code, b)))


@returning(_LANES)
def absolute(code: Code, lanes: Argument) -> Any:
    """Each lane without its sign."""
    return code.call("llvm.fabs.v16f32", _FLOATS, lanes.value)


@returning(types.float32)
def sum_lanes(code: Code, lanes: Argument) -> Any:
    """The sum of the lanes, in a fixed order."""
    total = lanes.value
    for half in (8, 4, 2, 1):
        swapped = ir.VectorType(I32, N_LANES)([lane ^ half for lane in range(N_LANES)])
        total = code.builder.fadd(total, code.builder.shuffle_vector(total, total, swapped))
    return code.builder.extract_element(total, I32(0))


@returning(types.int64)
def bytes_less(code: Code, array: Argument, at: Argument, limit: Argument) -> Any:
    """Bit `i` is set where the unsigned byte at `at + i` is under `limit`, for 32 bytes."""
    limits = code.repeat(code.cast(limit, types.uint8), _BYTES)
    return code.bits(code.builder.icmp_unsigned("<", code.load(array, at, _BYTES), limits))


@returning(types.int64)
def indices_less(code: Code, array: Argument, at: Argument, limit: Argument) -> Any:
    """Bit `i` is set where the uint32 at `at + i` is under `limit`, for 16 of them."""
    limits = code.repeat(code.cast(limit, types.uint32), _INTS)
    return code.bits(code.builder.icmp_unsigned("<", code.load(array, at, _INTS), limits))


@returning(types.UniTuple(types.int64, 2))
def count_and_sum_below(
    code: Code, array: Argument, at: Argument, n: Argument, limit: Argument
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
    values = code.load(array, Argument(after, types.int64), _BYTES)
    wide = builder.zext(builder.select(chosen, values, _BYTES(None)), ir.VectorType(I32, N_BYTES))
    total = builder.zext(code.call("llvm.vector.reduce.add.v32i32", I32, wide), I64)
    return cgutils.pack_array(builder, [builder.ctpop(code.bits(chosen)), total])


@returning(types.int64)
def load_uint16(code: Code, array: Argument, at: Argument) -> Any:
    """Two bytes as one number, at any alignment."""
    return code.builder.zext(code.load(array, at, I16), I64)


@returning(types.int64)
def load_int64(code: Code, array: Argument, at: Argument) -> Any:
    """Eight bytes as one number, at any alignment."""
    return code.load(array, at, I64)


@returning(_LANES)
def load_odd_int8(code: Code, array: Argument, at: Argument) -> Any:
    """The second byte of each of 16 pairs, read as a signed number."""
    pairs = code.load(array, at, _PAIRS)
    return code.builder.sitofp(code.builder.ashr(pairs, _PAIRS([8] * N_LANES)), _FLOATS)


@returning(types.void)
def copy_even_bytes(
    code: Code, array: Argument, at: Argument, plus: Argument, indices: Argument, to: Argument
) -> None:
    """Overwrite 16 uint32 with the first byte of each of 16 pairs, plus a number."""
    firsts = code.builder.and_(code.load(array, at, _PAIRS), _PAIRS([255] * N_LANES))
    added = code.repeat(code.cast(plus, types.uint32), _INTS)
    code.store(indices, to, code.builder.add(code.builder.zext(firsts, _INTS), added))


@returning(_LANES)
def nearest_whole(code: Code, lanes: Argument) -> Any:
    """Each lane rounded, halves to even."""
    return code.call("llvm.rint.v16f32", _FLOATS, lanes.value)


@returning(_LANES)
def power_of_two(code: Code, exponents: Argument) -> Any:
    """For whole exponents from -126 to 127. At -127 it gives 0."""
    biased = code.builder.add(code.builder.fptosi(exponents.value, _INTS), _INTS([127] * N_LANES))
    return code.builder.bitcast(code.builder.shl(biased, _INTS([23] * N_LANES)), _FLOATS)


@returning(types.int64)
def trailing_zeros(code: Code, bits: Argument) -> Any:
    """The place of the lowest set bit, or 64."""
    return code.builder.cttz(code.cast(bits, types.int64), cgutils.false_bit)


@returning(types.int64)
def count_ones(code: Code, bits: Argument) -> Any:
    """How many bits are set."""
    return code.builder.ctpop(code.cast(bits, types.int64))


@returning(types.int64)
def float_bits(code: Code, number: Argument) -> Any:
    """A float32's bits, as a signed integer. For numbers from zero up, they sort as it does."""
    return code.builder.sext(code.builder.bitcast(code.cast(number, types.float32), I32), I64)


@returning(types.float32)
def bits_float(code: Code, bits: Argument) -> Any:
    """The inverse of `float_bits`."""
    return code.builder.bitcast(code.cast(bits, types.int32), F32)


@returning(types.void)
def prefetch(code: Code, array: Argument, at: Argument) -> None:
    """Start to bring an item into cache. Any index is safe."""
    pointer = code.builder.bitcast(code.address(array, at, 0), I8.as_pointer())
    code.call("llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(3), I32(1))


@returning(types.void)
def ask_for_huge_pages(code: Code, array: Argument, n_bytes: Argument) -> None:
    """For an array that is not yet written. numpy asks Linux for them too, but numba does not."""
    if sys.platform == "linux":
        builder, zero = code.builder, Argument(I64(0), types.int64)
        start = builder.and_(builder.ptrtoint(code.address(array, zero, 0), I64), I64(-4096))
        size = code.cast(n_bytes, types.int64)
        code.call(
            "madvise", I32, builder.inttoptr(start, I8.as_pointer()), size, I32(_MADV_HUGEPAGE)
        )


@returning(types.uint64)
def unsigned(code: Code, index: Argument) -> Any:
    """An index that is not negative, so that numba leaves out its test for one that is."""
    return code.cast(index, types.int64)


@returning(types.int64)
def allocate(code: Code, n_bytes: Argument) -> Any:
    """The address of new memory, or 0."""
    pointer = code.call("malloc", I8.as_pointer(), code.cast(n_bytes, types.int64))
    return code.builder.ptrtoint(pointer, I64)


@returning(types.void)
def free(code: Code, address: Argument) -> None:
    """Give back what `allocate` gave."""
    code.call("free", ir.VoidType(), code.builder.inttoptr(address.value, I8.as_pointer()))


@intrinsic  # type: ignore[untyped-decorator]
def array_at(_: Any, address: Any, count: Any, dtype: Any) -> Any:
    """`count` items of any dtype. It keeps nothing alive."""
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(code: Code, address: Argument, count: Argument, _: Argument) -> Any:
        start, length = (code.cast(number, types.int64) for number in (address, count))
        return view_at(*code, kind, start, [length])

    return kind(address, count, dtype), lowering(emit)


@intrinsic  # type: ignore[untyped-decorator]
def borrow(_: Any, array: Any, at: Any, count: Any, dtype: Any) -> Any:
    """As `array_at`, in another array's memory from `at` on."""
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(code: Code, array: Argument, at: Argument, count: Argument, _: Argument) -> Any:
        address = code.builder.ptrtoint(code.address(array, at, 0), I64)
        return view_at(*code, kind, address, [code.cast(count, types.int64)])

    return kind(array, at, count, dtype), lowering(emit)
