"""Chooses the physics for a kind of robot."""

from typing import Any

from ...robot.lane_robot import LaneRobot
from ...robot.reality import Reality
from ...robot.task import Body, Robot
from .base import Physics
lazy from .compiled import CompiledPhysics
lazy from .external import ExternalPhysics
lazy from .lanes import LanePhysics


def physics_of(
    robot: Body, reality: Reality | None = None, *, compiled: bool = True, **options: Any
) -> Physics:
    if isinstance(robot, Robot):
        return CompiledPhysics(robot, reality, compiled, **options)
    if isinstance(robot, LaneRobot):
        return LanePhysics(robot, reality)
    return ExternalPhysics(robot, reality)  # type: ignore[arg-type]
