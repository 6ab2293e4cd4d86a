"""What is allowed in a model, but is more often a mistake, and would spoil a run with no other sign."""

import math
from collections.abc import Iterator
from typing import Any

import mujoco

from .actuators import actuator_name, control_range, control_unit, joint_name, joint_of
from .anatomy import HINGE, SLIDE, carrying_joints, touched_geoms
from .central import CentralRig
from .feedback import joint_range

_ANGLE = int(mujoco.mjtSensor.mjSENS_JOINTPOS)


def doubts_about(rig: CentralRig, settled: Any) -> Iterator[str]:
    """`settled` holds the robot after it has come to rest."""
    model = rig.model
    if rig.rules.goal != "forward" and not _can_turn(model, settled, rig.root):
        yield (
            f'the joints that carry the trunk do not let it turn, as goal = "{rig.rules.goal}" asks; '
            "give it a <freejoint/> in their place"
        )
    if not (touched_geoms(model, settled, rig.root).size or model.opt.density or model.opt.viscosity):
        yield "the robot does not touch the floor at rest, so it may have nothing to push against"
    if names := [actuator_name(model, own) for own in range(model.nactuator) if _is_in_degrees(model, own)]:
        yield (
            f"the ctrlrange of {names[0]!r} spans over two turns, far past its joint's range; "
            "a ctrlrange is in radians, even where the joint's range is in degrees"
        )
    for sensor in (own for own in rig.sensors if model.sensor_type[own] == _ANGLE):
        joint = int(model.sensor_objid[sensor])
        if model.jnt_type[joint] == HINGE and not (joint_range(model, joint) or model.sensor_cutoff[sensor]):
            yield (
                f"the joint {joint_name(model, joint)!r} has no range, and its jointpos sensor reads no further "
                "than half a turn; give a wheel a jointvel sensor instead"
            )


def _can_turn(model: Any, data: Any, trunk: int) -> bool:
    return any(
        model.jnt_type[joint] != SLIDE
        and (model.jnt_type[joint] != HINGE or abs(data.xaxis[joint, 2]) > 1e-6)
        for joint in carrying_joints(model, trunk)
    )


def _is_in_degrees(model: Any, actuator: int) -> bool:
    if control_unit(model, actuator) != "rad":
        return False
    low, high = control_range(model, actuator)
    own_low, own_high = model.jnt_range[joint_of(model, actuator)]
    return bool(high - low > 4 * math.pi and 0 < own_high - own_low <= 2 * math.pi)
