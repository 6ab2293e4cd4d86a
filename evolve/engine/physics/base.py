"""What the rollout needs of a robot: three functions over lanes, and the shape of their world."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....common.errors import EvoflashError, InputError
from ....common.jit.compile import Native, aligned_zeros
from ...robot.reality import Reality, for_each
from ...robot.task import Body, Simulation, describe_exception
from ..layout import MARGIN, STRIDE

PLAIN_PYTHON = 'set task.engine = "python" to run it as plain Python'


class Physics(ABC):
    start: Native  # of world, params, first, modules, key, noise_key, alive
    sense: Native  # of world, params, inputs, lanes
    step: Native  # of world, params, outputs, lanes
    kept_rows: int  # these carry a lane from step to step
    rows: int
    arrays_start = array_words = 0
    is_compiled = False
    simulations: Sequence[Simulation] = ()  # of a robot that has a simulator of its own
    void_cause = ""  # why the last episode without a score had none, where that is known

    def __init__(self, robot: Body, reality: Reality | None) -> None:
        self.robot, self.reality = robot, reality or Reality()
        self._disturbed_robot: Any = robot.under(self.reality)
        spreads = for_each(self.reality.vary_params, getattr(robot.params, "_fields", ()), 0.0, "vary_params")
        self.params = np.array([*robot.params, *spreads], np.float64)
        self.failures: list[BaseException] = []

    @abstractmethod
    def states(self, world: NDArray[np.float64]) -> list[Any]:
        """The states of the first episode's modules."""

    @abstractmethod
    def readings(self, world: NDArray[np.float64]) -> NDArray[np.float64]:
        """What their sensors read, as (module, sensor), before any clamping or rounding."""

    def state_words(self, lane: int) -> list[int]:
        """Where a lane's state lies in the world, if it lies there."""
        return []

    @property
    def is_vectorised(self) -> bool:
        return self.is_compiled and not self.array_words

    def failure(self) -> BaseException:
        """What to raise after one of the functions returned 0."""
        if not self.failures:
            return InputError(
                f"the task raised an exception, perhaps for an index; to see where, {PLAIN_PYTHON}"
            )
        error = self.failures[0]  # other threads may have failed too
        self.failures.clear()
        if isinstance(error, EvoflashError) or not isinstance(error, Exception):
            return error
        return InputError(f"the task raised {describe_exception(error)}")


def lane_rows(rows: int, dtype: type) -> NDArray[Any]:
    """Rows of lanes, flat, with a margin before the first."""
    return aligned_zeros(MARGIN + rows * STRIDE, dtype)[MARGIN:]
