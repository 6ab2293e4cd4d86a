"""Measures how much of the time a model's actuators give all the force that they have."""

import copy
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from .actuators import gear_of, joint_of
from .world import World

NEARLY = 0.99  # of a limit


class StallMeter:
    """A servo pulls hardest just after a new command, so each control step is repeated in the simulator's steps."""

    def __init__(self, world: World) -> None:
        self._world, self._twin = world, copy.copy(world.data)
        self._limits = np.array([[_limits(world.model, own) for own in row] for row in world.actuators])
        self.shares: list[NDArray[np.float64]] = []  # by control step and channel; NaN without a limit

    def catch_up(self) -> None:
        """To be called after each control step."""
        model, data, twin = self._world.model, self._world.data, self._twin
        outputs, forces = model.actuator_outadr[self._world.actuators], []
        twin.ctrl[:] = data.ctrl
        for _ in range(round((data.time - twin.time) / model.opt.timestep)):
            mujoco.mj_step(model, twin)
            forces.append(twin.actuator_force[outputs])
        mujoco.mj_copyData(twin, model, data)
        if forces:  # a simulation that diverged has gone back to its start
            low, high = NEARLY * self._limits[..., 0], NEARLY * self._limits[..., 1]
            stalled = ((forces <= low) & (low < 0)) | ((forces >= high) & (high > 0))
            self.shares.append(np.where(np.isfinite(high).any(axis=0), stalled.mean(axis=(0, 1)), np.nan))


def _limits(model: Any, actuator: int) -> tuple[float, float]:
    """The tightest of its own, of its joint's, and of what a motor's control can ask for."""
    ranges, joint = [np.array([-np.inf, np.inf])], joint_of(model, actuator)
    gear, control = gear_of(model, actuator), model.actuator_ctrladr[actuator]
    if model.actuator_forcelimited[actuator]:
        ranges.append(model.actuator_forcerange[actuator])
    if joint is not None and model.jnt_actfrclimited[joint] and gear:
        ranges.append(model.jnt_actfrcrange[joint] / gear)
    is_motor = not (model.actuator_gaintype[actuator] or model.actuator_biastype[actuator])
    if is_motor and model.actuator_ctrllimited[control]:
        ranges.append(model.actuator_ctrlrange[control] * model.actuator_gainprm[actuator, 0])
    return max(own.min() for own in ranges), min(own.max() for own in ranges)
