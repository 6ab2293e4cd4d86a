"""Wraps a robot's functions in loops over lanes, compiled or as plain Python."""

import re
from functools import cache
from importlib import resources
from pathlib import PurePath
from textwrap import shorten
from typing import Any, NamedTuple

import jinja2
import numpy as np
from numba import carray
from numpy.typing import NDArray

from ...errors import EvoflashError, InputError
from ..circuit.fingerprint import reach
from ..circuit.lanes import offset
from ..circuit.native import compile_native
from ..tasks.maths import clip, varied
from ..tasks.reality import Reality, for_each
from ..tasks.sample import sample_state
from ..tasks.source import place_of, place_of_name
from ..tasks.task import Robot
from . import layout
from .callbacks import as_native
from .layout import STATE, STRIDE
from .physics import PLAIN_PYTHON, SENSE_ARGUMENTS, START_ARGUMENTS, Physics

_LOOPS = {"start_lanes": START_ARGUMENTS, "sense_lanes": SENSE_ARGUMENTS, "step_lanes": SENSE_ARGUMENTS}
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


class LoopPhysics(Physics):
    def __init__(self, robot: Robot, reality: Reality | None, compiled: bool) -> None:
        super().__init__(robot, reality)
        self.is_compiled = compiled
        sample = sample_state(robot)
        self._state_type, count = type(sample), len(sample)
        lengths = [len(value) if isinstance(value, np.ndarray) else 0 for value in sample]
        numbers = [name for name, length in zip(sample._fields, lengths, strict=True) if not length]
        for_each(self.reality.vary_start, numbers, 0.0, "vary_start")
        # Each parameter that varies has a row, between the states and the next states.
        names = getattr(robot.params, "_fields", ())
        varying = [index for index, name in enumerate(names) if name in self.reality.vary_params]
        self.kept_rows = STATE // STRIDE + count + len(varying)
        self.arrays_start, self.array_words = (self.kept_rows + count) * STRIDE, sum(lengths)
        self.rows = self.kept_rows + count + self.array_words
        self._fields = [
            _Field(
                self.arrays_start + sum(lengths[:index]) if length else STATE + index * STRIDE,
                (self.kept_rows + index) * STRIDE,
                length,
                len(self.params) + index if name in self.reality.vary_start else None,
            )
            for index, (name, length) in enumerate(zip(sample._fields, lengths, strict=True))
        ]
        self.params = np.append(
            self.params, [self.reality.vary_start.get(name, 0.0) for name in sample._fields]
        )
        loops = self._write_loops(
            robot, {index: STATE + (count + row) * STRIDE for row, index in enumerate(varying)}
        )
        try:
            self.start, self.sense, self.step = (
                compile_native(loops[name], kinds)
                if compiled
                else as_native(loops[name], kinds, self.failures)
                for name, kinds in _LOOPS.items()
            )
        except EvoflashError:
            raise
        except Exception as error:  # Numba's refusals have no common class
            raise InputError(_explain(error, robot)) from error

    def _write_loops(self, robot: Robot, param_rows: dict[int, int]) -> dict[str, Any]:
        source = _template().render(
            layout=layout,
            fields=self._fields,
            array_words=self.array_words,
            params=range(len(robot.params)),
            param_rows=param_rows,
            sensors=robot.sensors,
            actuators=robot.actuators,
            can_break=robot.broken is not None,
        )
        names: dict[str, Any] = {"__name__": __name__, "np": np, "clip": clip, "varied": varied}
        names |= {"carray": carray, "offset": offset} if self.is_compiled else _PLAIN_POINTERS
        names |= {"State": self._state_type, "Params": type(robot.params)}
        names |= {"reset": robot.reset, "sense": robot.sense, "step": robot.step, "broken": robot.broken}
        exec(compile(source, "<evoflash loops>", "exec"), names)
        return names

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
    files = [function.__code__.co_filename for function in reach(*functions).functions]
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


@cache
def _template() -> jinja2.Template:
    text = resources.files(__package__).joinpath("loops.py.j2").read_text(encoding="utf-8")
    return jinja2.Environment(undefined=jinja2.StrictUndefined).from_string(text)
