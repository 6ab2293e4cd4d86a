"""Renders a plan as C99."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, assert_never

from ...circuit.controller import Controller
from ..plan.stages import OPERATORS, Array, Call, Element, Expression, Loop, Plan, Total, parts
from ..rendering import render_source
from .names import channel_macros, check_name
from .self_test import Golden
from .tune import DotLoop, UnrolledWalk, tune

_CALLS = {  # the routines of functions.c.j2 that call others
    "identity": ("clamp",),
    "round": ("shift",),
    "tanh_of_magnitude": ("part",),
    "tanh_of_rounded": ("shift", "tanh_of_magnitude"),
    "tanh": ("tanh_of_magnitude",),
    "sigmoid": ("tanh_of_magnitude",),
    "relu": ("clamp",),
    "log2": ("clamp", "part"),
    "exp2": ("clamp", "part"),
    "gaussian": ("exp2", "clamp"),
    "cosine": ("sine",),
    "learn": ("round", "clamp"),
}
_LINE_WIDTH = 96
_MAX_UNSHARED_BYTES = 256  # of scratch kept in separate arrays, which a compiler can hold in registers


def render_c_plan(
    plan: Plan, controller: Controller, name: str, optimize: str = "speed", golden: Golden | None = None
) -> dict[str, str]:
    """`plan` computes the step of `controller`, which the header describes."""
    check_name(name)
    plan = tune(plan, optimize)
    speed = optimize == "speed"
    dots = list(parts(plan.stages, DotLoop))
    called = plan.functions.union(*(walk.functions for walk in parts(plan.stages, UnrolledWalk)))
    unshared_bytes = sum(array.bytes for array in plan.places)
    apart = speed and unshared_bytes <= _MAX_UNSHARED_BYTES
    context = {
        "apart": apart,
        "scratch_bytes": unshared_bytes if apart else plan.scratch_bytes,
        "plan": plan,
        "tables": [*plan.tables, *parts(golden, Array)],
        "golden": golden,
        "optimize": optimize,
        "speed": speed,
        "widths": [_Width(size) for size in sorted({dot.columns for dot in dots})],
        "controller": controller,
        "channel_macros": channel_macros(name, controller.interface),
        "state_bytes": _state_bytes(plan),
        "functions": _with_callees(called),
        "c": _Spelling(name, tuple(dot.weights for dot in dots if speed)),
    }
    return {f"{name}.{suffix}": render_source(f"controller.{suffix}", name, **context) for suffix in "hc"}


def _with_callees(functions: Iterable[str]) -> set[str]:
    return {each for function in functions for each in (function, *_with_callees(_CALLS.get(function, ())))}


@dataclass(frozen=True)
class _Width:
    """The length of a row of weights. A long one is unrolled a block at a time."""

    BLOCK: ClassVar[int] = 8
    size: int

    @property
    def looped(self) -> int:
        return self.size - self.size % self.BLOCK if self.size > 3 * self.BLOCK else 0


def _state_bytes(plan: Plan) -> int:
    """The size of the struct, whose wide members come first so that it is padded at the end alone."""
    alignment = max((array.bits // 8 for array in plan.state), default=2)
    size = sum(array.bytes for array in plan.state) or 2
    return size + -size % alignment


@dataclass(frozen=True)
class _Spelling:
    """How the parts of a plan are written in C."""

    prefix: str
    words: tuple[Array, ...]  # weights whose width the chip chooses, as it then does for the 16-bit scratch

    def scratch_type(self, bits: int) -> str:
        return f"{self.prefix}_word_t" if self.words and bits == 16 else f"int{bits}_t"

    def type(self, array: Array) -> str:
        is_word = array.home == "scratch" or array in self.words
        return self.scratch_type(array.bits) if is_word else f"int{array.bits}_t"

    def read(self, array: Array, index: str) -> str:
        element = f"{self.array(array)}[{index}]"
        return f"{self.prefix.upper()}_READ{array.bits}({element})" if array.home == "table" else element

    def array(self, array: Array) -> str:
        return {"table": f"{self.prefix}_", "state": "state->"}.get(array.home, "") + array.name

    def expression(self, value: Expression) -> str:
        match value:
            case int():
                return str(value)
            case Total():
                return "sum"
            case Element(array, indices):
                return self.read(array, self.read(indices, "i") if indices else "i")
            case Call(function, (left, right)) if function in OPERATORS:
                # int may have 16 bits, so widen before the operator sees two narrow values.
                widen = "(int32_t)" if isinstance(left, Element) and left.array.bits == 16 else ""
                return f"{widen}{self._operand(left)} {OPERATORS[function]} {self._operand(right)}"
            case Call(function, arguments):
                return f"{self.prefix}_{function}({', '.join(map(self.expression, arguments))})"
            case _:
                assert_never(value)

    def store(self, loop: Loop) -> str:
        place = f"{self.array(loop.target)}[{f'{loop.start} + i' if loop.start else 'i'}]"
        copies_narrow = isinstance(loop.value, Element) and self.type(loop.value.array) == "int16_t"
        if loop.target.bits == 32 or copies_narrow:
            return f"{place} = {self.expression(loop.value)};"
        return f"{place} = ({self.type(loop.target)}){self._operand(loop.value)};"

    def rows(self, table: Array) -> list[str]:
        width = max(len(str(value)) for value in table.values) + 1
        cells = [f"{value},".rjust(width) for value in table.values]
        across = _LINE_WIDTH // (width + 1)
        return [" ".join(cells[start : start + across]) for start in range(0, len(cells), across)]

    def _operand(self, value: Expression) -> str:
        text = self.expression(value)
        return f"({text})" if isinstance(value, Call) and value.function in OPERATORS else text
