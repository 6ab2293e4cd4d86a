"""Renders a plan as one MicroPython module, in bytecode form or for the viper emitter."""

import textwrap
from dataclasses import dataclass
from typing import assert_never

import numpy as np

from ...circuit import arithmetic
from ...circuit.controller import Controller
from ..plan.stages import OPERATORS, Array, Call, Element, Expression, Plan, Stage, Total, parts
from ..rendering import render_source
from .names import check_module_name

_CALLS = {"gaussian": ("exp2",), "cosine": ("sine",)}  # the activations that call others
_MAX_LISTED_VALUES = 64  # a longer table is written as bytes, which a board compiles in far less memory
_BYTES_PER_LINE = 24


def render_plan(plan: Plan, controller: Controller, name: str, viper: bool = False) -> dict[str, str]:
    """`plan` computes the step of `controller`, which the module's opening comment describes."""
    check_module_name(name)
    called = plan.functions
    text = render_source(
        "controller.py",
        name,
        plan=plan,
        controller=controller,
        viper=viper,
        owned=list(dict.fromkeys([*plan.state, *plan.places])),
        functions=called.union(*(_CALLS.get(function, ()) for function in called)),
        py=_Spelling(viper),
    )
    return {f"{name}.py": text}


@dataclass(frozen=True)
class _Spelling:
    """How the parts of a plan are written in MicroPython. A method reaches each array by a local name."""

    viper: bool

    def local(self, array: Array) -> str:
        if array.home == "argument":
            return f"{array.name}puts"
        return f"state_{array.name}" if array.home == "state" else array.name

    def home(self, array: Array) -> str:
        """Where the array lives between steps."""
        if array.home == "argument":
            return f"{array.name}_array" if self.viper else self.local(array)
        return f"_{array.name.upper()}" if array.home == "table" else f"self._{self.local(array)}"

    def arguments(self, stage: Stage) -> list[Array]:
        return [array for array in dict.fromkeys(parts(stage, Array)) if array.home == "argument"]

    def bind(self, *wholes: object) -> str:
        """The statements that give local names to all the arrays in `wholes`."""
        arrays = list(dict.fromkeys(parts(wholes, Array)))
        if not self.viper:
            return "\n".join(f"{self.local(a)} = {self.home(a)}" for a in arrays if a.home != "argument")
        lines = [f"{self.local(array)} = ptr{array.bits}({self.home(array)})" for array in arrays]
        if any(array.bits == 32 for array in arrays):
            lines += ["spare = int(_SPARE_BITS)"]
        return "\n".join(lines)

    def load(self, array: Array, index: str) -> str:
        """Reads an element, and sign-extends it where viper's unsigned load would lose the sign."""
        raw = f"{self.local(array)}[{index}]"
        if not self.viper or (array.home == "table" and min(array.values) >= 0):
            return raw
        return f"(({raw} ^ 32768) - 32768)" if array.bits == 16 else f"({raw} << spare >> spare)"

    def call(self, function: str, argument: str) -> str:
        return f"int({function}({argument}))" if self.viper else f"{function}({argument})"

    def rounded(self, variable: str, shift: int) -> str:
        """Halves go away from zero: below 2^30, `>> 30` gives -1 for a negative value and else 0."""
        return f"({variable} + {1 << shift - 1} + ({variable} >> 30)) >> {shift}"

    def clamp(self, variable: str, low: object, high: object) -> str:
        return (
            f"if {variable} < {low}:\n    {variable} = {low}\n"
            f"elif {variable} > {high}:\n    {variable} = {high}"
        )

    def leaf(self, value: int | Element | Total) -> str:
        match value:
            case int():
                return str(value)
            case Total():
                return "x"
            case Element(array, indices):
                return self.load(array, self.leaf(Element(indices)) if indices else "i")
            case _:
                assert_never(value)

    def assign(self, place: str, value: Expression) -> str:
        if isinstance(value, Call):
            return "\n".join([*self._into_x(value), f"{place} = x"])
        return f"{place} = {self.leaf(value)}"

    def table(self, table: Array) -> str:
        if table.size <= _MAX_LISTED_VALUES:
            lines = textwrap.wrap(" ".join(f"{value}," for value in table.values), 4 * _BYTES_PER_LINE)
        else:
            data = np.array(table.values, f"<i{table.bits // 8}").tobytes()
            rows = (data[start : start + _BYTES_PER_LINE] for start in range(0, len(data), _BYTES_PER_LINE))
            lines = ['b"' + "".join(f"\\x{byte:02x}" for byte in row) + '"' for row in rows]
        return "\n".join(lines)

    def typecode(self, array: Array) -> str:
        return "h" if array.bits == 16 else "i"

    def _into_x(self, call: Call) -> list[str]:
        """Statements that leave the result in x, inline since calls are slow. A plan nests calls in a single chain."""
        nested = [argument for argument in call.arguments if isinstance(argument, Call)]
        assert len(nested) <= 1
        lines = self._into_x(nested[0]) if nested else []
        first, *rest = ("x" if isinstance(value, Call) else self.leaf(value) for value in call.arguments)
        if call.function in OPERATORS:
            return [*lines, f"x = {first} {OPERATORS[call.function]} {rest[0]}"]
        if call.function in arithmetic.ACTIVATIONS:
            return [*lines, f"x = {self.call(f'_{call.function}', first)}"]
        if rest[0] == "x":  # of min or max, whose operands commute
            first, rest = "x", [first]
        if first != "x":
            lines.append(f"x = {first}")
        match call:
            case Call("clamp"):
                return [*lines, self.clamp("x", *rest)]
            case Call("round", (_, int(shift))):
                return [*lines, f"x = {self.rounded('x', shift)}"]
            case Call("round"):
                return [*lines, f"y = {rest[0]}", "if y > 0:\n    x = (x + (1 << y - 1) + (x >> 30)) >> y"]
            case _:
                comparison = {"min": "<", "max": ">"}[call.function]
                return [*lines, f"y = {rest[0]}", f"if y {comparison} x:\n    x = y"]
