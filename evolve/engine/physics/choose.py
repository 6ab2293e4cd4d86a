"""Chooses the physics for a kind of robot."""

from ...robot.reality import Reality
from ...robot.task import Body, Robot
from .base import Physics
lazy from .compiled import CompiledPhysics
lazy from .external import ExternalPhysics


def physics_of(
    robot: Body, reality: Reality | None = None, *, compiled: bool = True, sources: str = ""
) -> Physics:
    if isinstance(robot, Robot):
        return CompiledPhysics(robot, reality, compiled, sources)
    return ExternalPhysics(robot, reality)  # type: ignore[arg-type]
