"""What intrinsics are written with: a function that emits LLVM IR becomes one for numba."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

I8, I16, I32, I64 = map(ir.IntType, (8, 16, 32, 64))
F32 = ir.FloatType()


class Argument(NamedTuple):
    value: Any  # in LLVM
    kind: Any  # its numba type


class Code(NamedTuple):
    """The function being compiled, and the steps that several intrinsics share."""

    context: Any
    builder: Any

    def cast(self, argument: Argument, kind: Any) -> Any:
        return self.context.cast(self.builder, argument.value, argument.kind, kind)

    def repeat(self, scalar: Any, vector: Any) -> Any:
        first = self.builder.insert_element(vector(ir.Undefined), scalar, I32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(I32, vector.count)(None))

    def address(self, array: Argument, at: Argument, count: int) -> Any:
        """A pointer to `count` items of a contiguous one-dimensional array."""
        fields = self.context.make_array(array.kind)(self.context, self.builder, array.value)
        first = self.cast(at, types.int64)
        if numba.config.BOUNDSCHECK and count:
            for index in (first, self.builder.add(first, I64(count - 1))):
                cgutils.do_boundscheck(self.context, self.builder, index, fields.nitems)
        return self.builder.gep(fields.data, [first])

    def load(self, array: Argument, at: Argument, kind: Any) -> Any:
        count = self.context.get_abi_sizeof(kind) * 8 // array.kind.dtype.bitwidth
        pointer = self.builder.bitcast(self.address(array, at, count), kind.as_pointer())
        return self.builder.load(pointer, align=1, typ=kind)

    def store(self, array: Argument, at: Argument, value: Any) -> None:
        pointer = self.address(array, at, value.type.count)
        self.builder.store(value, self.builder.bitcast(pointer, value.type.as_pointer()), align=1)

    def call(self, name: str, result: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, values)

    def bits(self, flags: Any) -> Any:
        """One bit for each flag of a vector, lowest first."""
        return self.builder.zext(self.builder.bitcast(flags, ir.IntType(flags.type.count)), I64)


def lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """`emit(code, *arguments)`, in the form that numba calls to generate code."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = emit(Code(context, builder), *map(Argument, values, signature.args))
        return context.get_dummy_value() if result is None else result

    return lower


def returning(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make an intrinsic of this result type from `emit(code, *arguments)`."""

    def define(emit: Callable[..., Any]) -> Any:
        @functools.wraps(emit)
        def typer(_: Any, *kinds: Any) -> Any:
            return result(*kinds), lowering(emit)

        return intrinsic(typer)

    return define


def view_at(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    """A contiguous array that counts no references."""
    array = context.make_array(kind)(context, builder)
    strides = [I64(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.inttoptr(address, array.data.type)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()
