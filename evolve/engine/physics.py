"""Compiles a robot's functions into loops over lanes."""

from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import jinja2
import numpy as np
from numba import carray
from numpy.typing import NDArray

from ..circuit.fingerprint import reach
from ..circuit.lanes import offset
from ..circuit.native import aligned_zeros, compile_native
from ..tasks.maths import clip
from ..tasks.task import Robot
from . import layout
from .layout import MARGIN, STATE, STRIDE

# What the loops return. A function that raised an exception gives 0.
OK, SOME_ENDED = 1, 2


class _Field(NamedTuple):
    """Where one field of the state lies in the world: a number in a row, or an array with the lane's others."""

    now: int
    later: int
    length: int  # 0 for a number


class Physics:
    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self.params = np.array(robot.params, np.float64)
        sample = robot.reset(0, robot.modules, 0.0, robot.params)
        self.state_type = type(sample)
        lengths = [len(value) if isinstance(value, np.ndarray) else 0 for value in sample]
        self.kept_rows = STATE // STRIDE + len(sample)
        self.arrays_start, self.array_words = (self.kept_rows + len(sample)) * STRIDE, sum(lengths)
        self.rows = self.kept_rows + len(sample) + self.array_words
        self._fields = [
            _Field(self.arrays_start + sum(lengths[:index]), 0, length)
            if length
            else _Field(STATE + index * STRIDE, (self.kept_rows + index) * STRIDE, 0)
            for index, length in enumerate(lengths)
        ]
        source = _template().render(
            layout=layout,
            OK=OK,
            fields=self._fields,
            array_words=self.array_words,
            params=robot.params,
            sensors=robot.sensors,
            actuators=robot.actuators,
            can_break=robot.broken is not None,
        )
        names: dict[str, Any] = {
            "__name__": __name__,
            "np": np,
            "clip": clip,
            "carray": carray,
            "offset": offset,
        }
        names |= {"State": self.state_type, "Params": type(robot.params)}
        names |= {"reset": robot.reset, "sense": robot.sense, "step": robot.step, "broken": robot.broken}
        exec(compile(source, "<evoflash loops>", "exec"), names)
        self.start = compile_native(names["start_lanes"], "FFiifi")
        self.sense = compile_native(names["sense_lanes"], "FFIi")
        self.step = compile_native(names["step_lanes"], "FFIi")

    def states(self, world: NDArray[np.float64]) -> list[Any]:
        """The states of the first episode's modules."""

        def value(field: _Field, lane: int) -> Any:
            if field.length:
                return world[field.now + lane * self.array_words :][: field.length].copy()
            return float(world[field.now + lane])

        lanes = range(self.robot.modules)
        return [self.state_type(*(value(field, lane) for field in self._fields)) for lane in lanes]


def robot_digest(robot: Robot) -> str:
    """Changes whenever the robot's behaviour may have."""
    channels = repr([channel.model_dump() for channel in (*robot.sensors, *robot.actuators, *robot.messages)])
    functions = (robot.reset, robot.sense, robot.step, robot.broken)
    return reach(
        channels, robot.modules, robot.period, robot.steps, robot.trials, robot.params, functions
    ).digest


def lane_rows(rows: int, dtype: type) -> NDArray[Any]:
    """Rows of lanes, flat, with a margin before the first."""
    return aligned_zeros(MARGIN + rows * STRIDE, dtype)[MARGIN:]


@cache
def _template() -> jinja2.Template:
    text = resources.files(__package__).joinpath("loops.py.j2").read_text(encoding="utf-8")
    return jinja2.Environment(undefined=jinja2.StrictUndefined).from_string(text)
