"""A vector of 32-bit floats for traced code, with the same bits on every processor.

A product that is added to something becomes a fused multiply-add. That is decided here, from the source
alone, and never by LLVM. Known zeros and ones drop out, so a sparse matrix can be written as a full one.
"""

from collections.abc import Iterator
from typing import Any, Self, cast

from llvmlite import ir
from numba.core.cgutils import get_or_insert_function

from ..vectors import spread
from .flow import Condition, Int, builder, stack_slot, trace

type Number = Real | float


def vector_type() -> Any:
    return ir.VectorType(ir.FloatType(), trace.get().width)


class Mask:
    """A truth for each lane."""

    def __init__(self, code: Any) -> None:
        self.code = code

    @staticmethod
    def nowhere() -> Mask:
        return Mask(ir.Constant(ir.VectorType(ir.IntType(1), trace.get().width), None))

    def __and__(self, other: Mask) -> Mask:
        return Mask(builder().and_(self.code, other.code))

    def __or__(self, other: Mask) -> Mask:
        return Mask(builder().or_(self.code, other.code))

    def __invert__(self) -> Mask:
        return Mask(builder().not_(self.code))

    def __bool__(self) -> bool:
        raise TypeError("this is known only at run time, so use `where`")

    def any(self) -> Condition:
        bits = ir.IntType(self.code.type.count)
        return Condition(builder().icmp_unsigned("!=", builder().bitcast(self.code, bits), bits(0)))

    def none(self) -> Condition:
        return ~self.any()

    def where(self, then: Number, otherwise: Number = 0) -> Real:
        return Real(builder().select(self.code, real(then).code, real(otherwise).code))

    def choose[T: (Real | Reals)](self, then: T, otherwise: T) -> T:
        parts = list(map(self.where, parts_of(then), parts_of(otherwise), strict=True))
        return cast(T, type(then)(*parts) if isinstance(then, Reals) else parts[0])


class Real:
    """A float for each lane. Every comparison with NaN is false."""

    def __init__(self, code: Any, factors: tuple[Real, Real] | None = None) -> None:
        self._code, self._factors = code, factors
        self._known = code if isinstance(code, float) else None

    @staticmethod
    def broadcast(scalar: Any) -> Real:
        return Real(spread(builder(), scalar, trace.get().width))

    @property
    def code(self) -> Any:
        if self._known is None:
            return self._code
        return ir.Constant(vector_type(), [self._known] * trace.get().width)

    def __add__(self, number: Number) -> Real:
        other = real(number)
        if self._known == 0 or other._known == 0:
            return other if self._known == 0 else self
        for product, rest in ((other, self), (self, other)):
            if product._factors:
                return _call("fma", *product._factors, rest)
        return Real(builder().fadd(self.code, other.code))

    def __mul__(self, number: Number) -> Real:
        other = real(number)
        for factor, rest in ((other, self), (self, other)):
            if factor._known in (0, 1):
                return rest if factor._known else factor
        return Real(builder().fmul(self.code, other.code), (self, other))

    def __neg__(self) -> Real:
        if self._known is not None:
            return Real(-self._known)
        return Real(builder().fneg(self.code), self._factors and (-self._factors[0], self._factors[1]))

    def __sub__(self, other: Number) -> Real:
        return self + -other

    def __truediv__(self, other: Number) -> Real:
        return Real(builder().fdiv(self.code, real(other).code))

    def __radd__(self, other: float) -> Real:
        return self + other

    def __rmul__(self, other: float) -> Real:
        return self * other

    def __rsub__(self, other: float) -> Real:
        return -self + other

    def __rtruediv__(self, other: float) -> Real:
        return real(other) / self

    def __abs__(self) -> Real:
        return _call("fabs", self)

    def __lt__(self, other: Number) -> Mask:
        return Mask(builder().fcmp_ordered("<", self.code, real(other).code))

    def __gt__(self, other: Number) -> Mask:
        return real(other) < self

    def differs(self, other: Number) -> Mask:
        return Mask(builder().fcmp_ordered("!=", self.code, real(other).code))

    def sqrt(self) -> Real:
        return _call("sqrt", self)

    def rounded(self) -> Real:
        return _call("rint", self)

    def floor(self) -> Real:
        return _call("floor", self)

    def at_least(self, low: Number) -> Real:
        return (self < low).where(low, self)

    def at_most(self, high: Number) -> Real:
        return (self > high).where(high, self)

    def clamped(self, low: Number, high: Number) -> Real:
        return self.at_least(low).at_most(high)


def real(number: Number) -> Real:
    return number if isinstance(number, Real) else Real(float(number))


def _call(name: str, *arguments: Real) -> Real:
    kind = vector_type()
    signature = ir.FunctionType(kind, [kind] * len(arguments))
    function = get_or_insert_function(builder().module, signature, f"llvm.{name}.v{kind.count}f32")
    return Real(builder().call(function, [argument.code for argument in arguments]))


class Reals:
    """A fixed number of them, which add and scale together."""

    size: int

    def __init__(self, *parts: Number) -> None:
        self._parts = tuple(map(real, parts or [0] * self.size))

    def __iter__(self) -> Iterator[Real]:
        return iter(self._parts)

    def __getitem__(self, index: int) -> Real:
        return self._parts[index]

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(self, other, strict=True)))

    def __sub__(self, other: Self) -> Self:
        return self + -other

    def __neg__(self) -> Self:
        return type(self)(*(-part for part in self))

    def __mul__(self, factor: Number) -> Self:
        return type(self)(*(part * factor for part in self))

    def dot(self, other: Self, start: Number = 0) -> Real:
        return sum((a * b for a, b in zip(self, other, strict=True)), real(start))


class Variable[T: (Int | Mask | Real | Reals)]:
    """A value that changes inside a loop or a branch."""

    def __init__(self, first: T) -> None:
        self._kind: Any = type(first)
        self._slots = [stack_slot(part.code.type) for part in parts_of(first)]
        self.value = first

    @property
    def value(self) -> T:
        loaded = [builder().load(slot) for slot in self._slots]
        found: T = self._kind(*(map(Real, loaded) if issubclass(self._kind, Reals) else loaded))
        return found

    @value.setter
    def value(self, new: T) -> None:
        for part, slot in zip(parts_of(new), self._slots, strict=True):
            builder().store(part.code, slot)


def parts_of(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Reals) else [value]
