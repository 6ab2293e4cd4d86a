"""Wraps a robot's functions in loops over lanes, compiled or as plain Python."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path, PurePath
from textwrap import shorten
from types import CodeType
from typing import Any, NamedTuple

import jinja2
import numpy as np
from numba import carray
from numpy.typing import NDArray

from ....common.errors import EvoflashError, InputError
from ....common.jit.compile import Floats, Int32s, Native, check_indices_in, compile_native
from ....common.jit.fingerprint import fingerprint
from ....common.jit.vectors import call, offset
from ....common.templates import jinja_environment
from ...robot.dry_run import sample_step
from ...robot.lint import is_built_in, looks_at_neighbours, place_of, place_of_name
from ...robot.maths import varied
from ...robot.reality import Reality, for_each
from ...robot.task import Robot
from .. import layout
from ..layout import CAPACITY, STATE, STRIDE
from .base import PLAIN_PYTHON, Physics
from .callbacks import as_native

_LOOPS = ("start", "sense", "step")
_MOST_UNROLLED = 128  # channels; a line for each of more would take minutes to compile
_PLAIN_POINTERS = {
    "offset": lambda view, count: view[count:],
    "carray": lambda view, size: np.asarray(view[:size]),
}
# What to do about the refusals that are common, by a phrase of Numba's message.
_CURES = {
    "'view' can only": "Rename the field `view`",
    "Can't unify return type": "Return the same types everywhere, such as 0.0 and not 0",
    "'_replace'": "Make a new state from all of its fields",
    "reflected list": "Use a tuple for constants and the state for what changes",
    "<class 'dict'>": "Use constants, a tuple or the params",
    "<class 'method'>": "Use a function outside the class, and pass the task's fields as params",
    "'shape' of type": "For a single number use clip from evoflash.task, min, max or math",
    "is not defined": "Correct the name",
}


class _Field(NamedTuple):
    """Where one field of the state lies in the world: a number in a row, or an array with the lane's others."""

    now: int
    later: int
    length: int  # 0 for a number
    spread: int | None  # where in the parameters its start's spread is, if it varies


class CompiledPhysics(Physics):
    robot: Robot

    def __init__(
        self,
        robot: Robot,
        reality: Reality | None,
        compiled: bool,
        sources: str = "",
        arrays_as_in_0_2: bool = False,
    ) -> None:
        """`sources` joins the key of the cache, since Numba can reach code that a fingerprint misses."""
        super().__init__(robot, reality)
        self.is_compiled, self._arrays_as_in_0_2 = compiled, arrays_as_in_0_2
        check_indices_in(fingerprint(robot.reset, robot.sense, robot.step, robot.broken).jitted)
        sample = sample_step(robot)
        self._state_type = type(sample.state)
        param_rows = self._lay_out(sample.state)
        source = self._loops_source(param_rows, isinstance(sample.readings, np.ndarray))
        plain = self._loops(source, _PLAIN_POINTERS)
        self._plain = [as_native(plain[f"{name}_lanes"], self.failures) for name in _LOOPS]
        self._add_params(function.address for function in self._plain)
        self.start, self.sense, self.step = self._compiled(source, sources) if compiled else self._plain

    def _lay_out(self, state: Any) -> dict[int, int]:
        """Gives the row of each parameter that varies. Those lie between the states and the next states."""
        count = len(state)
        lengths = [len(value) if isinstance(value, np.ndarray) else 0 for value in state]
        numbers = [name for name, length in zip(state._fields, lengths, strict=True) if not length]
        for_each(self.reality.vary_start, numbers, 0.0, "vary_start")
        names = getattr(self.robot.params, "_fields", ())
        varying = [index for index, name in enumerate(names) if name in self.reality.vary_params]
        self.kept_rows = STATE // STRIDE + count + len(varying)
        self.arrays_start, self.array_words = (self.kept_rows + count) * STRIDE, sum(lengths)
        self.rows = self.kept_rows + count + 2 * self.array_words  # the arrays, and their copies
        spreads = self._add_params(self.reality.vary_start.get(name, 0.0) for name in state._fields)
        self._fields = [
            _Field(
                self.arrays_start + sum(lengths[:index]) if length else STATE + index * STRIDE,
                (self.kept_rows + index) * STRIDE,
                length,
                spreads + index if name in self.reality.vary_start else None,
            )
            for index, (name, length) in enumerate(zip(state._fields, lengths, strict=True))
        ]
        return {index: STATE + (count + row) * STRIDE for row, index in enumerate(varying)}

    def _add_params(self, values: Iterable[Any]) -> int:
        """Gives the place of the first."""
        first, self.params = len(self.params), np.append(self.params, list(values))
        return first

    def _loops_source(self, param_rows: dict[int, int], senses_an_array: bool) -> str:
        robot, sensor_table, actuator_table = self.robot, None, None
        if senses_an_array and len(robot.sensors) > _MOST_UNROLLED:
            sensor_table = self._add_params((c.offset, 1 / c.scale, c.low, c.high) for c in robot.sensors)
        if len(robot.actuators) > _MOST_UNROLLED:
            actuator_table = self._add_params((c.scale, c.offset) for c in robot.actuators)
        functions = {"sense": robot.sense, "step": robot.step, "broken": robot.broken}
        sees_arrays = [name for name, function in functions.items() if looks_at_neighbours(function)]
        return _template().render(
            layout=layout,
            fields=self._fields,
            arrays_start=self.arrays_start,
            array_words=self.array_words,
            aside_start=self.arrays_start + CAPACITY * self.array_words,  # in the rows' margins
            copies_start=self.arrays_start + STRIDE * self.array_words,
            sees_arrays=[] if self._arrays_as_in_0_2 else sees_arrays,
            writes_at_once=self._arrays_as_in_0_2,
            scans_arrays=not is_built_in(robot.step),  # those fill their arrays from numbers that are checked
            params=range(len(robot.params)),
            param_rows=param_rows,
            sensors=robot.sensors,
            sensor_table=sensor_table,
            actuators=robot.actuators,
            actuator_table=actuator_table,
            plain_table=len(self.params),
            can_break=robot.broken is not None,
        )

    def _loops(self, source: str, pointers: Mapping[str, Any]) -> dict[str, Any]:
        robot = self.robot
        names: dict[str, Any] = {"__name__": __name__, "np": np, "varied": varied, **pointers}
        names |= {"Floats": Floats, "Int32s": Int32s, "State": self._state_type, "Params": type(robot.params)}
        names |= {"reset": robot.reset, "sense": robot.sense, "step": robot.step, "broken": robot.broken}
        exec(_code_of(source), names)
        return names

    def _compiled(self, source: str, sources: str) -> list[Native]:
        loops = self._loops(source, {"carray": carray, "offset": offset, "call": call})
        try:
            return [compile_native(loops[f"{name}_guarded"], sources) for name in _LOOPS]
        except EvoflashError:
            raise
        except Exception as error:  # Numba's refusals have no common class
            raise InputError(_explain(error, self.robot)) from error

    def readings(self, world: NDArray[np.float64]) -> NDArray[np.float64]:
        states, rows = self.states(world), np.full((self.robot.modules, len(self.robot.sensors)), np.nan)
        for index, state in enumerate(states):
            left, right = states[max(index - 1, 0)], states[min(index + 1, len(states) - 1)]
            with suppress(ArithmeticError, ValueError), np.errstate(all="ignore"):  # compiled code goes on
                rows[index] = self.robot.sense(state, left, right, self.robot.params)
        return rows

    def state_words(self, lane: int) -> list[int]:
        return [
            word
            for now, _, length, _ in self._fields
            for word in (
                range(now + lane * self.array_words, now + lane * self.array_words + length) or [now + lane]
            )
        ]

    def states(self, world: NDArray[np.float64]) -> list[Any]:
        def value(field: _Field, lane: int) -> Any:
            if field.length:
                return world[field.now + lane * self.array_words :][: field.length].copy()
            return float(world[field.now + lane])

        lanes = range(self.robot.modules)
        return [self._state_type(*(value(field, lane) for field in self._fields)) for lane in lanes]


def _explain(error: Exception, robot: Robot) -> str:
    """Numba's report nests one failure in another; the first place in the task's own files is the cause."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    functions = (robot.reset, robot.sense, robot.step, robot.broken)
    files = [function.__code__.co_filename for function in fingerprint(*functions).functions]
    own = {PurePath(file).name: file for file in files}
    places = re.finditer(r'([^"/\\\n]+?)(?:", line | \()(\d+)', text)
    place = next((found for found in places if found[1] in own), None)
    before = text[: place.start()] if place else text
    detail = before.rpartition("(step: ")[2].partition("\n")[2] or before
    reason = next((line.strip() for line in detail.splitlines() if line.strip()), type(error).__name__)
    reason = reason.partition(" Raised from")[0].rstrip(".")
    name = next(iter(re.findall(r"name '(\w+)'", reason)), "")
    where = f"{own[place[1]]}, line {place[2]}" if place else place_of_name(name, *functions)
    where = where or place_of(getattr(robot, name, robot.step))
    cure = next((cure for phrase, cure in _CURES.items() if phrase in reason), "Change that code")
    return (
        f"Numba cannot compile {where}: {shorten(reason, 180, placeholder='..')}. {cure}, or {PLAIN_PYTHON}"
    )


@lru_cache(maxsize=8)
def _code_of(source: str) -> CodeType:
    return compile(source, "<evoflash loops>", "exec")


@cache
def _template() -> jinja2.Template:
    templates = jinja_environment(Path(__file__).parent, trim_blocks=False, lstrip_blocks=False)
    return templates.get_template("compiled.py.j2")
