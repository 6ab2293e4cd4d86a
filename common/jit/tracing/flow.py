"""Turns a Python function into a Numba intrinsic by running it once, on values that emit instructions.

Numba types and optimises every small helper apart, which takes minutes for thousands of operations.
In a traced function, Python's own loops, classes and conditions cost nothing, since they run at compilation.
What must be decided at run time uses `when`, `repeat` and `counting`.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core.extending import intrinsic

from ..vectors import LANES

I32, I64 = ir.IntType(32), ir.IntType(64)


class Trace(NamedTuple):
    builder: Any
    width: int  # of a vector of floats: as many of the lanes as fit one register


trace: ContextVar[Trace] = ContextVar("trace")


def builder() -> Any:
    return trace.get().builder


class Condition:
    """One truth for all lanes."""

    def __init__(self, code: Any) -> None:
        self.code = code

    def __and__(self, other: Condition) -> Condition:
        return Condition(builder().and_(self.code, other.code))

    def __invert__(self) -> Condition:
        return Condition(builder().not_(self.code))

    def __bool__(self) -> bool:
        raise TypeError("this is known only at run time, so use `when`")


class Int:
    """One integer for all lanes."""

    def __init__(self, code: Any) -> None:
        self.code = I64(int(code)) if isinstance(code, int) else code

    @staticmethod
    def of(value: Int | int | Condition) -> Int:
        if isinstance(value, Condition):
            return Int(builder().zext(value.code, I64))
        return value if isinstance(value, Int) else Int(value)

    def __add__(self, other: Int | int) -> Int:
        return Int(builder().add(self.code, Int.of(other).code))

    def __sub__(self, other: Int | int) -> Int:
        return Int(builder().sub(self.code, Int.of(other).code))

    def __mul__(self, other: Int | int) -> Int:
        return Int(builder().mul(self.code, Int.of(other).code))

    def __or__(self, other: Int) -> Int:
        return Int(builder().or_(self.code, other.code))

    def __lt__(self, other: Int | int) -> Condition:
        return Condition(builder().icmp_signed("<", self.code, Int.of(other).code))

    def __gt__(self, other: Int | int) -> Condition:
        return Int.of(other) < self

    def equals(self, other: Int | int) -> Condition:
        return Condition(builder().icmp_signed("==", self.code, Int.of(other).code))


@contextmanager
def when(condition: Condition | Int) -> Iterator[None]:
    truth = ~condition.equals(0) if isinstance(condition, Int) else condition
    with builder().if_then(truth.code):
        yield


@contextmanager
def _block(*, repeats: bool) -> Iterator[Callable[[Condition], None]]:
    emit = builder()
    start, end = emit.append_basic_block(), emit.append_basic_block()

    def leave_if(condition: Condition) -> None:
        rest = emit.append_basic_block()
        emit.cbranch(condition.code, end, rest)
        emit.position_at_end(rest)

    emit.branch(start)
    emit.position_at_end(start)
    yield leave_if
    emit.branch(start if repeats else end)
    emit.position_at_end(end)


def repeat() -> Any:
    """An endless loop. It gives a function that leaves it on a condition."""
    return _block(repeats=True)


def once() -> Any:
    """As `repeat`, for a block that may be left early."""
    return _block(repeats=False)


def stack_slot(kind: Any) -> Any:
    with builder().goto_entry_block():
        return builder().alloca(kind)


def counting(start: Int | int, stop: Int | int, step: int = 1) -> Iterator[Int]:
    """As `range` at run time. The steps must land on `stop`."""
    slot = stack_slot(I64)
    builder().store(Int.of(start).code, slot)
    with repeat() as leave_if:
        index = Int(builder().load(slot))
        leave_if(index.equals(stop))
        yield index
        builder().store((index + step).code, slot)


def traced(function: Callable[..., Int]) -> Any:
    """Compiled code calls the result with one tuple of pointers and integers.

    Its fingerprint covers the files beside the function, so all that it uses must lie there.
    """

    def define(typing: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            given = [builder.extract_value(values[0], index) for index in range(len(arguments))]
            _, _, features = context.codegen().magic_tuple()
            with trace.set(Trace(builder, LANES if "+avx512f" in features else LANES // 2)):
                return function(*(Int(value) if value.type == I64 else value for value in given)).code

        return types.int64(arguments), emit

    folders = Path(__file__).parents[1], Path(inspect.getfile(function)).parent
    vars(define)["sources"] = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    return intrinsic(define)
