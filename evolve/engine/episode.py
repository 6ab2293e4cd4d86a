"""One episode, stepped from outside: by boards, or for an animation."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...circuit.channels import Interface
from .disturbance import clear_outputs, disturbance_of
from .layout import GOING, RAISED, STRIDE, deliver_messages, score, verdict
from .physics.base import Physics, lane_rows


class Episode:
    """Runs the same physics as the engine, so the same outputs earn the same score."""

    def __init__(
        self, physics: Physics, interface: Interface, key: float = 0.0, noise_key: float = 0.0
    ) -> None:
        self.modules = physics.robot.modules
        self._physics, self._channels = physics, len(interface.outputs)
        self._message_layout = (
            len(interface.sensors), len(interface.actuators), interface.message_width, interface.has_link_flags
        )  # fmt: skip
        self._world = lane_rows(physics.rows, np.float64)
        self._inputs = inputs = lane_rows(len(interface.inputs), np.int32)
        settings, self._rows, on_inputs, on_outputs = disturbance_of(
            physics.reality, interface, physics.robot.period
        )
        self._outputs = outputs = lane_rows(self._rows, np.int32)
        self._where = {"world": self._world, "params": physics.params}
        self._sense_lanes = physics.sense.bind(**self._where, inputs=inputs, lanes=self.modules)
        self._step_lanes = physics.step.bind(**self._where, outputs=outputs, lanes=self.modules)
        disturbed = {"settings": settings, "outputs": outputs, "lanes": self.modules}
        self._disturb_inputs = on_inputs.bind(**disturbed, inputs=inputs) if on_inputs else lambda: 0
        self._disturb_outputs = on_outputs.bind(**disturbed) if on_outputs else lambda: 0
        self.restart(key, noise_key)

    def restart(self, key: float, noise_key: float = 0.0) -> None:
        """A robot with a simulator of its own gets the same simulation again."""
        self.steps = 0
        self.done = False
        clear_outputs(self._outputs, self._channels, self._rows, 0, self.modules, noise_key)
        start = partial(self._physics.start.bind, **self._where, first=0, modules=self.modules, alive=1)
        self._check(start(key=key, noise_key=noise_key)())
        self._sense()

    @property
    def inputs(self) -> NDArray[np.int32]:
        """This step's raw inputs as (module, channel), with the neighbours' messages."""
        return self._by_module(self._inputs).copy()

    @property
    def fitness(self) -> float:
        return float(score(self._world, 0, self.modules))

    @property
    def states(self) -> list[Any]:
        return self._physics.states(self._world)

    @property
    def readings(self) -> NDArray[np.float64]:
        """This step's sensors as (module, sensor), in physical units, neither clamped nor disturbed."""
        return self._physics.readings(self._world)

    @property
    def state_values(self) -> NDArray[np.float64]:
        """Every number of the state, as (module, number)."""
        return self._world[
            np.array([self._physics.state_words(lane) for lane in range(self.modules)], np.intp)
        ]

    def advance(self, outputs: ArrayLike) -> None:
        """Takes the raw outputs as (module, channel)."""
        self._by_module(self._outputs)[:, : self._channels] = outputs
        self._disturb_outputs()
        self._check(self._step_lanes())
        self.steps += 1
        self.done = self.steps >= self._physics.robot.steps or bool(
            verdict(self._world, 0, self.modules) != GOING
        )
        if not self.done:
            self._sense()

    def _sense(self) -> None:
        self._check(self._sense_lanes())
        deliver_messages(self._world, self._inputs, self._outputs, self.modules, *self._message_layout)
        self._disturb_inputs()

    def _by_module(self, rows: NDArray[np.int32]) -> NDArray[np.int32]:
        return rows.reshape(-1, STRIDE)[:, : self.modules].T

    def _check(self, status: int) -> None:
        if status == RAISED:
            raise self._physics.failure()
