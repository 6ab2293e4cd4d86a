"""A model's joints and what drives them, in the terms of a data sheet."""

from dataclasses import dataclass
from typing import Any, Literal

import mujoco

from .actuators import drivers_of, gear_of, joint_name, moved_joints, servo_kind
from .anatomy import HINGE, SLIDE


@dataclass(frozen=True)
class JointSummary:
    name: str
    unit: Literal["rad", "m"]
    drive: str  # position, velocity, force, tendon, coupled or passive
    range: tuple[float, float] | None
    stall: float | None  # N m, or N on a slide
    free_speed: float | None  # at which damping takes all of that


def joints_of(model: Any) -> list[JointSummary]:
    """Its hinges and slides."""
    moved = {joint for actuator in range(model.nactuator) for joint in moved_joints(model, actuator)}
    coupled = model.eq_obj1id[model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)]
    joints = []
    for joint in (own for own in range(model.njnt) if model.jnt_type[own] in (HINGE, SLIDE)):
        drive = "tendon" if joint in moved else "coupled" if joint in coupled else "passive"
        stall = free_speed = None
        if drivers := drivers_of(model, joint):
            drive = servo_kind(model, drivers[0]) or "force"
            stall, free_speed = _data_sheet(model, joint, drivers[0])
        low, high = model.jnt_range[joint].tolist()
        joints.append(
            JointSummary(
                joint_name(model, joint),
                "rad" if model.jnt_type[joint] == HINGE else "m",
                drive,
                (low, high) if model.jnt_limited[joint] else None,
                stall,
                free_speed,
            )
        )
    return joints


def _data_sheet(model: Any, joint: int, actuator: int) -> tuple[float | None, float | None]:
    gear, control, limits = abs(gear_of(model, actuator)), model.actuator_ctrladr[actuator], []
    if model.actuator_forcelimited[actuator]:
        limits.append(gear * abs(model.actuator_forcerange[actuator]).max())
    if model.jnt_actfrclimited[joint]:
        limits.append(abs(model.jnt_actfrcrange[joint]).max())
    is_plain = not (model.actuator_biastype[actuator] or model.actuator_gaintype[actuator])
    if is_plain and model.actuator_ctrllimited[control]:
        limits.append(
            gear * abs(model.actuator_gainprm[actuator, 0] * model.actuator_ctrlrange[control]).max()
        )
    if not limits:
        return None, None
    damping = model.dof_damping[model.jnt_dofadr[joint]]
    if servo_kind(model, actuator) == "velocity":
        damping -= gear**2 * model.actuator_biasprm[actuator, 2]
    return float(min(limits)), float(min(limits) / damping) if damping > 0 else None
