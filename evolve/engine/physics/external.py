"""Lanes for a robot that has a simulator of its own. A lane's state is the number of its simulation."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....common.jit.compile import Floats, Int32s
from ...robot.maths import varied
from ...robot.reality import Reality, for_each
from ...robot.task import SimulatedRobot, Simulation
from .. import layout
from ..layout import ALIVE, CAPACITY, OK, SOME_ENDED, STATE, STRIDE
from .base import Physics
from .callbacks import as_native


class ExternalPhysics(Physics):
    def __init__(self, robot: SimulatedRobot, reality: Reality | None = None) -> None:
        super().__init__(robot, reality)
        for_each(self.reality.vary_start, [], 0.0, "vary_start")
        self._open = self._disturbed_robot.simulation
        self.kept_rows = self.rows = STATE // STRIDE + 1
        self.simulations: list[Simulation] = []
        self._last_readings: dict[int, NDArray[np.float64]] = {}  # by the number of the simulation
        self._owned: dict[int, list[int]] = defaultdict(list)  # by the address of a world
        self._sensors = np.array([(c.offset, 1 / c.scale, c.low, c.high) for c in robot.sensors]).T
        self._actuators = np.array([(c.offset, c.scale) for c in robot.actuators]).T
        self.start = as_native(self._start, self.failures)
        self.sense = as_native(self._sense, self.failures)
        self.step = as_native(self._step, self.failures)

    def states(self, world: NDArray[np.float64]) -> list[Any]:
        return list(self.simulations[int(world[STATE])].states())

    def readings(self, world: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._last_readings[int(world[STATE])]

    def _start(
        self,
        world: Floats,
        params: Floats,
        first: int,
        modules: int,
        key: float,
        noise_key: float,
        alive: int,
    ) -> int:
        rows = _rows(world, self.rows)
        rows[:, first : first + modules] = 0
        if alive:
            busy = set(rows[STATE // STRIDE, rows[ALIVE // STRIDE] != 0].tolist())
            number = self._idle_simulation(self._owned[rows.ctypes.data], busy)
            nominal, spreads = self.robot.params, self.params[len(self.robot.params) :]
            values = [
                varied(value, spreads[index] * value, noise_key, index) for index, value in enumerate(nominal)
            ]
            self.simulations[number].reset(int(key), getattr(nominal, "_make", tuple)(values))
            rows[layout.HAS_LEFT // STRIDE, first + 1 : first + modules] = 1
            rows[layout.HAS_RIGHT // STRIDE, first : first + modules - 1] = 1
            rows[[ALIVE // STRIDE, STATE // STRIDE], first : first + modules] = [[1], [number]]
        return OK

    def _idle_simulation(self, owned: list[int], busy: set[float]) -> int:
        if set(owned) <= busy:
            self.simulations.append(self._open())
            owned.append(len(self.simulations) - 1)
        return next(number for number in owned if number not in busy)

    def _sense(self, world: Floats, params: Floats, inputs: Int32s, lanes: int) -> int:
        shift, gain, low, high = self._sensors
        numbers = [int(world[STATE + first]) for first in range(0, lanes, self.robot.modules)]
        sensed = np.array([self.simulations[number].sense() for number in numbers], np.float64)
        self._last_readings |= zip(numbers, sensed.reshape(len(numbers), -1, len(shift)), strict=True)
        raw = (sensed.reshape(lanes, len(shift)) - shift) * gain
        if not (is_finite := np.isfinite(raw)).all():  # the readings are all that is seen of the state
            for lane, sensor in np.argwhere(~is_finite).tolist():
                world[layout.SCORE + lane - lane % self.robot.modules] = math.nan
                self.void_cause = f"the sensor {self.robot.sensors[sensor].name!r} read NaN or an infinity"
        _rows(inputs, len(shift))[:, :lanes] = np.rint(np.fmin(np.fmax(raw, low), high)).T
        return OK

    def _step(self, world: Floats, params: Floats, outputs: Int32s, lanes: int) -> int:
        (shift, scale), modules, outcome = self._actuators, self.robot.modules, OK
        actuators = _rows(outputs, len(shift))[:, :lanes].T * scale + shift
        for first in range(0, lanes, modules):
            reward, done = self.simulations[int(world[STATE + first])].step(
                actuators[first : first + modules]
            )
            world[layout.SCORE + first] += float(reward)
            if not math.isfinite(reward):
                self.void_cause = f"the reward was {reward}"
            if done or not math.isfinite(world[layout.SCORE + first]):
                world[layout.VERDICT + first], outcome = layout.DONE, SOME_ENDED
        return outcome


def _rows(buffer: Floats | Int32s, count: int) -> NDArray[Any]:
    return np.asarray(buffer[: count * STRIDE]).reshape(count, STRIDE)[:, :CAPACITY]
