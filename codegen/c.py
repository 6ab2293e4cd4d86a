"""Renders a plan as C99."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import assert_never

import jinja2

from ..evolve.circuit import arithmetic, network
from ..evolve.circuit.channels import Channel
from ..evolve.circuit.controller import Controller
from .c_text import check_name, comment
from .plan import Array, Call, Element, Expression, Loop, Plan, Total
from .stamp import stamped

COMMENT_FORM = "/* {} */"

_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*"}
_CALLS = {  # the routines of functions.c.j2 that call others
    "identity": ("clamp",),
    "tanh": ("tanh_of_magnitude",),
    "sigmoid": ("tanh_of_magnitude",),
    "relu": ("clamp",),
    "log2": ("clamp",),
    "exp2": ("clamp",),
    "gaussian": ("exp2", "clamp"),
    "cosine": ("sine",),
    "learn": ("round", "clamp"),
}
_LINE_WIDTH = 96

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates/c"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["comment"] = comment


def render_plan(plan: Plan, controller: Controller, name: str) -> dict[str, str]:
    """`plan` computes the step of `controller`, which the header describes."""
    check_name(name)
    called = plan.functions
    context = {
        "name": name,
        "NAME": name.upper(),
        "plan": plan,
        "controller": controller,
        "period_us": round(controller.period * 1e6),
        "state_bytes": _state_bytes(plan),
        "functions": called.union(*(_CALLS.get(function, ()) for function in called)),
        "c": _Spelling(name),
        "arithmetic": arithmetic,
        "network": network,
    }
    return {
        f"{name}.{suffix}": stamped(
            _TEMPLATES.get_template(f"controller.{suffix}.j2").render(context), COMMENT_FORM
        )
        for suffix in ("h", "c")
    }


def _state_bytes(plan: Plan) -> int:
    """The size of the struct, whose wide members come first so that it is padded at the end alone."""
    alignment = max((array.bits // 8 for array in plan.state), default=2)
    size = sum(array.bytes for array in plan.state) or 2
    return size + -size % alignment


@dataclass(frozen=True)
class _Spelling:
    """How the parts of a plan are written in C."""

    prefix: str

    def array(self, array: Array) -> str:
        return {"table": f"{self.prefix}_", "state": "state->"}.get(array.home, "") + array.name

    def expression(self, value: Expression) -> str:
        match value:
            case int():
                return str(value)
            case Total():
                return "sum"
            case Element(array, indices):
                return f"{self.array(array)}[{self.expression(Element(indices)) if indices else 'i'}]"
            case Call(function, (left, right)) if function in _OPERATORS:
                # int may have 16 bits, so widen before the operator sees two narrow values.
                widen = "(int32_t)" if isinstance(left, Element) and left.array.bits == 16 else ""
                return f"{widen}{self._operand(left)} {_OPERATORS[function]} {self._operand(right)}"
            case Call(function, arguments):
                return f"{self.prefix}_{function}({', '.join(map(self.expression, arguments))})"
            case _:
                assert_never(value)

    def store(self, loop: Loop) -> str:
        place = f"{self.array(loop.target)}[{f'{loop.start} + i' if loop.start else 'i'}]"
        copies_narrow = isinstance(loop.value, Element) and loop.value.array.bits == 16
        if loop.target.bits == 32 or copies_narrow:
            return f"{place} = {self.expression(loop.value)};"
        return f"{place} = (int16_t){self._operand(loop.value)};"

    def rows(self, table: Array) -> list[str]:
        width = max(len(str(value)) for value in table.values) + 1
        cells = [f"{value},".rjust(width) for value in table.values]
        across = _LINE_WIDTH // (width + 1)
        return [" ".join(cells[start : start + across]) for start in range(0, len(cells), across)]

    def channel_rows(self, channels: Sequence[Channel]) -> list[str]:
        rows: list[tuple[str, ...]] = [("", "name", "raw range", "safe", "scale", "offset", "unit")]
        for index, channel in enumerate(channels):
            numbers = (f"{channel.low}..{channel.high}", channel.safe, channel.scale, channel.offset)
            rows.append((str(index), comment(channel.name), *map(str, numbers), comment(channel.unit)))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]

    def _operand(self, value: Expression) -> str:
        text = self.expression(value)
        return f"({text})" if isinstance(value, Call) and value.function in _OPERATORS else text
