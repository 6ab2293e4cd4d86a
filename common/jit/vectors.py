"""Teaches Numba a vector of 32-bit integers with ordinary operators.

The vectors are LLVM's own, so every processor gets the same bits with the best instructions it has.
These functions exist only inside compiled code.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
_I16, _I32 = ir.IntType(16), ir.IntType(32)
Emit = Callable[..., Any]


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"Vector{width}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_I32, vector.width))


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_I32, len(order)), order))


def spread(builder: Any, scalar: Any, width: int) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, width), ir.Undefined)
    return _shuffle(builder, builder.insert_element(blank, scalar, _I32(0)), [0] * width)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if isinstance(kind, Vector):
        return value
    return spread(builder, context.cast(builder, value, kind, types.int32), width)


def _define(function: Any, operands: int, emit: Emit) -> None:
    def result_type(*kinds: Any) -> Any:
        if all(isinstance(kind, Vector | types.Integer) for kind in kinds):
            return next((kind for kind in kinds if isinstance(kind, Vector)), None)
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        width = signature.return_type.width
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, value, kind, width) for value, kind in pairs))

    if operands == 1:
        type_callable(function)(lambda context: lambda a: result_type(a))
        lower_builtin(function, Vector)(lower)
    else:
        type_callable(function)(lambda context: lambda a, b: result_type(a, b))
        for kinds in ((Vector, Vector), (Vector, types.Integer), (types.Integer, Vector)):
            lower_builtin(function, *kinds)(lower)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed(">", a, b), a, b)


def _negative(builder: Any, a: Any) -> Any:
    return builder.sub(ir.Constant(a.type, None), a)


_define(operator.add, 2, ir.IRBuilder.add)
_define(operator.sub, 2, ir.IRBuilder.sub)
_define(operator.mul, 2, ir.IRBuilder.mul)
_define(operator.and_, 2, ir.IRBuilder.and_)
_define(operator.or_, 2, ir.IRBuilder.or_)
_define(operator.xor, 2, ir.IRBuilder.xor)
_define(operator.lshift, 2, ir.IRBuilder.shl)
_define(operator.rshift, 2, ir.IRBuilder.ashr)
_define(max, 2, _larger)
_define(min, 2, lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b))
_define(operator.neg, 1, _negative)
_define(abs, 1, lambda builder, a: _larger(builder, a, _negative(builder, a)))


def _vector_at(builder: Any, pointer: Any, index: Any, width: int) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), ir.VectorType(_I32, width).as_pointer())


def _loader(width: int) -> Any:
    def load(typing: Any, pointer: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_vector_at(builder, values[0], values[1], width), align=4)

        return Vector(width)(pointer, types.intp), emit

    return intrinsic(load)


load = _loader(LANES)
load_four = _loader(4)


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, pointer: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _vector_at(builder, values[0], values[1], vector.width), align=4)

    return types.void(pointer, types.intp, vector), emit


@intrinsic  # type: ignore[untyped-decorator]
def broadcast(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[0], types.int32, LANES)

    return Vector(LANES)(types.int32), emit


@intrinsic  # type: ignore[untyped-decorator]
def element(typing: Any, vector: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.int32(vector, types.int32), emit


@intrinsic  # type: ignore[untyped-decorator]
def pair_products(typing: Any, a: Any, b: Any) -> Any:
    """Each lane holds two signed 16-bit halves: low * low + high * high, one instruction on x86."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves, wide = ir.VectorType(_I16, 2 * LANES), ir.VectorType(_I32, 2 * LANES)
        products = builder.mul(*(builder.sext(builder.bitcast(value, halves), wide) for value in values))
        return builder.add(*(_shuffle(builder, products, list(range(half, 2 * LANES, 2))) for half in (0, 1)))

    return a(a, b), emit


@intrinsic  # type: ignore[untyped-decorator]
def offset(typing: Any, pointer: Any, count: Any) -> Any:
    """The pointer `count` elements further on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.gep(values[0], [values[1]])

    return pointer(pointer, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def as_float32s(typing: Any, pointer: Any) -> Any:
    """The same address, as that of 32-bit floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.FloatType().as_pointer())

    return types.CPointer(types.float32)(pointer), emit


@intrinsic  # type: ignore[untyped-decorator]
def call(typing: Any, address: Any, arguments: Any) -> Any:
    """Calls the `Native` function at an address with a tuple of pointers, 64-bit integers and floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        passed = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        function = ir.FunctionType(ir.IntType(64), [value.type for value in passed])
        return builder.call(builder.inttoptr(values[0], function.as_pointer()), passed)

    return types.int64(types.int64, arguments), emit


@intrinsic  # type: ignore[untyped-decorator]
def atomic_increment(typing: Any, pointer: Any, index: Any) -> Any:
    """Adds 1 to a 64-bit counter that threads share, and gives its value before."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", builder.gep(values[0], [values[1]]), ir.IntType(64)(1), "monotonic")

    return types.int64(pointer, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def opaque(typing: Any, value: Any) -> Any:
    """The same integer, hidden from the optimiser. On a counter, it keeps a short loop rolled up."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.asm(ir.FunctionType(values[0].type, [values[0].type]), "", "=r,0", values, False)

    return types.intp(types.intp), emit
